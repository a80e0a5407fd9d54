"""One story with each engine and each API, and then what only one engine does."""

import pyarrow.parquet as pq
import pytest
from harness import points, portolan, write

PARKS = "SELECT id, name, geometry FROM city.portolake.parks"


def through(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def publish(catalog, *flags):
    columns = {"id": range(50), "name": [f"park {i}" for i in range(50)], "geometry": points(50)}
    catalog.run("publish", "parks", write(catalog.root.parent / "parks.parquet", columns), *flags)
    return list(zip(*columns.values(), strict=True))


def edited(rows, add, rename, delete):
    kept = [(id_, "renamed" if id_ == rename else name, shape) for id_, name, shape in rows if id_ != delete]
    return [*kept, (add, "added", rows[0][2])]


def read(engine, ref, version=""):
    query = f"{PARKS} {engine.at_version.format(version)}" if version else PARKS
    return sorted((id_, name, bytes(shape)) for id_, name, shape in engine.sql(ref, query))


def pulled(server, folder, version, collection="parks"):
    portolan("pull", server.url, f"{collection}@{version}", "--output", folder / version)
    files = (folder / version / collection).glob("*.parquet")
    return sorted(tuple(row.values()) for path in files for row in pq.read_table(path).to_pylist())


@pytest.mark.parametrize(
    "engine, incremental",
    [
        ("spark-v1", False),
        ("spark-v2", True),
        ("spark-rest", False),
        ("flink-rest", False),
        ("flink-rest", True),
        ("flink-v2", True),
        ("trino-rest", False),
        ("trino-rest", True),
        ("trino-v2", True),
    ],
    indirect=["engine"],
)
def test_story(engine, incremental, branched, tmp_path):
    first = publish(branched, *(["--incremental", "--key", "id"] if incremental else []))
    earlier = engine.unguarded.head("main")
    engine.branch("dev")
    engine.edit("dev", add=100, rename=2, delete=3)
    second = edited(first, add=100, rename=2, delete=3)
    assert (read(engine, "dev"), read(engine, "main")) == (second, first)

    engine.merge("dev")
    assert (read(engine, "main"), read(engine, f"main@{earlier}")) == (second, first)
    engine.sql("main", f"ALTER TABLE city.portolake.parks {engine.release.format('Survey')}")
    assert [branched.run("info", "parks")[field] for field in ("version", "message")] == ["1.1.0", "Survey"]

    # These edits meet the rows that the release has stored, and in an incremental collection its own deletes.
    engine.edit("main", add=101, rename=4, delete=2)
    third = edited(second, add=101, rename=4, delete=2)
    assert read(engine, "main") == third
    assert branched.run("release", "parks")["version"] == "1.2.0"
    branched.run("gc", "--older-than", "0s")
    branched.run("verify", "parks")
    for version, rows in {"1.0.0": first, "1.1.0": second, "1.2.0": third}.items():
        assert read(engine, "main", version) == rows
        assert pulled(engine.unguarded, tmp_path, version) == rows


@through("spark-v1", "spark-v2", "spark-rest")
def test_statements_of_the_extensions(engine, branched):
    rows = publish(branched)

    def sql(*statements):
        return engine.sql("main", *statements)

    sql("CREATE BRANCH dev IN city FROM main", "CREATE TAG before IN city FROM main", "USE REFERENCE dev IN city")
    sql("DELETE FROM city.portolake.parks WHERE id = 2")
    assert sql("SHOW REFERENCE IN city") == [("Branch", "dev", engine.unguarded.head("dev"))]
    assert [entry[2] for entry in sql("SHOW LOG dev IN city")] == [engine.unguarded.head(r) for r in ("dev", "main")]
    assert len(sql("USE REFERENCE main IN city", PARKS)) == len(rows)
    assert len(sql("MERGE BRANCH dev INTO main IN city", PARKS)) == len(rows) - 1
    sql("ASSIGN BRANCH dev TO before IN city")
    assert engine.unguarded.head("dev") == engine.unguarded.head("before")
    sql("DROP BRANCH dev IN city", "DROP TAG before IN city")
    assert [name for _, name, _ in sql("LIST REFERENCES IN city")] == ["main"]


@through("spark-v1", "flink-rest", "flink-v2")
def test_own_table(engine):
    assert engine.sql(
        "main",
        "CREATE DATABASE city.shop",
        "CREATE TABLE city.shop.books (id BIGINT, title STRING)",
        "INSERT INTO city.shop.books VALUES (1, 'Atlas')",
        "SELECT * FROM city.shop.books",
    ) == [(1, "Atlas")]
    assert engine.sql("main", "SHOW DATABASES IN city") == [("shop",)]


def clean_up(engine, collection):
    statement = f"ALTER TABLE city.portolake.{collection} EXECUTE {{}}(retention_threshold => '0s')"
    with pytest.raises(Exception, match="GC is disabled"):
        engine.sql("main", statement.format("expire_snapshots"))
    engine.sql("main", statement.format("remove_orphan_files"))


@through("trino-rest", "trino-v2")
def test_own_tables(engine, branched, tmp_path):
    publish(branched)
    assert engine.sql(
        "main",
        "CREATE SCHEMA city.shop",
        "CREATE TABLE city.shop.books (id BIGINT, title VARCHAR) WITH (partitioning = ARRAY['title'])",
        "INSERT INTO city.shop.books VALUES (1, 'Atlas'), (2, 'Atlas'), (3, 'Gazetteer')",
        "DELETE FROM city.shop.books WHERE id = 2",
        "CREATE TABLE city.shop.copy AS SELECT * FROM city.shop.books",
        "CREATE OR REPLACE TABLE city.shop.copy AS SELECT id + 10 AS id, title FROM city.shop.books",
        "ALTER TABLE city.shop.copy RENAME TO city.shop.kept",
        "ALTER TABLE city.shop.kept ADD COLUMN price DOUBLE",
        "ANALYZE city.shop.kept",
        "DROP TABLE city.shop.books",
        "SELECT * FROM city.shop.kept ORDER BY id",
    ) == [(11, "Atlas", None), (13, "Gazetteer", None)]
    if engine.api == "rest":
        view = "CREATE VIEW city.shop.ids AS SELECT max(id) AS id FROM city.shop.kept"
        assert engine.sql("main", view, "SELECT * FROM city.shop.ids") == [(13,)]

    engine.sql("main", "CREATE TABLE city.portolake.counts AS SELECT count(*) AS parks FROM city.portolake.parks")
    assert branched.run("release", "counts")["version"] == "1.0.0"
    engine.sql("main", "INSERT INTO city.portolake.counts VALUES (7)")
    branched.run("gc", "--older-than", "0s")
    assert branched.run("release", "counts")["version"] == "1.1.0"
    clean_up(engine, "counts")
    branched.run("verify", "counts")
    assert pulled(engine.unguarded, tmp_path, "1.1.0", "counts") == [(7,), (50,)]


@pytest.mark.parametrize("engine, incremental", [("trino-rest", False), ("trino-v2", True)], indirect=["engine"])
def test_clean_ups_lose_no_version(engine, incremental, branched, tmp_path):
    first = publish(branched, *(["--incremental", "--key", "id"] if incremental else []))
    engine.edit("main", add=100, rename=2, delete=3)
    branched.run("release", "parks")
    second = edited(first, add=100, rename=2, delete=3)
    engine.branch("dev")
    engine.edit("dev", add=101, rename=4, delete=5)
    branched.run("release", "parks", "--ref", "dev")
    engine.edit("dev", add=102, rename=6, delete=7)
    on_branch = edited(edited(second, add=101, rename=4, delete=5), add=102, rename=6, delete=7)
    engine.edit("main", add=103, rename=8, delete=9)
    stray = branched.root / ".portolan/warehouse/portolake/parks/engine.d/data/stray"
    stray.write_text("an orphan")

    engine.sql("main", "ALTER TABLE city.portolake.parks EXECUTE optimize")
    clean_up(engine, "parks")
    assert not stray.exists()

    third = edited(second, add=103, rename=8, delete=9)
    assert (read(engine, "main"), read(engine, "dev")) == (third, on_branch)
    branched.run("release", "parks")
    for ref in ("main", "dev"):
        branched.run("verify", "parks", "--ref", ref)
    for version, rows in {"1.0.0": first, "1.1.0": second, "1.2.0": third}.items():
        assert read(engine, "main", version) == rows
        assert pulled(engine.unguarded, tmp_path, version) == rows
