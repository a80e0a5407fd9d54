"""PyIceberg and DuckDB as clients of 'portolan serve', and 'release' of what they write."""

import datetime
import decimal
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Catalog, Server, duck, points, portolan, write
from pyiceberg import exceptions
from pyiceberg.types import DoubleType, LongType, StringType


@pytest.fixture(params=["iceberg", "nessie"])
def either(request, catalog):
    portolan("init", catalog.root, "--backend", request.param, "--remote", catalog.root.parent / "remote")
    return catalog


def pulled(source, folder, collection="parks"):
    """Pull a collection, and return its files by name."""
    portolan("pull", source, collection, "--output", folder)
    return {path.name: pq.read_table(path) for path in (folder / collection).glob("*.parquet")}


def rows_of(files):
    return sorted(pa.concat_tables(files.values(), promote_options="permissive").to_pylist(), key=lambda r: r["id"])


def test_pyiceberg_on_a_branch(branched, serve):
    branched.run("branch", "team/dev")
    server = serve(branched)
    dev = server.rest("team/dev")
    dev.create_namespace("shop", {"owner": "gis"})
    table = dev.create_table("shop.books", pa.schema([("id", pa.int64())]))
    table.append(pa.table({"id": [1]}))
    first, commit = table.current_snapshot().snapshot_id, branched.run("log", "team/dev")["commits"][0]["hash"]
    table.update_schema().add_column("title", StringType()).commit()
    table.update_spec().add_identity("title").commit()
    table.append(pa.table({"id": [2], "title": ["Atlas"]}))

    table = dev.load_table("shop.books")
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [1, 2]
    assert table.scan(snapshot_id=first).to_arrow().to_pydict() == {"id": [1]}
    main = server.rest()
    assert main.load_table(("shop", f"books#{commit}")).scan().count() == 1
    assert main.list_namespaces() == []

    branched.run("merge", "team/dev")
    assert len(main.load_table("shop.books").snapshots()) == 2
    branched.run("gc", "--older-than", "0s")
    assert main.load_table(("shop", f"books#{commit}")).scan().to_arrow().num_rows == 1


def test_pyiceberg_catalog_operations(either, serve, tmp_path):
    rest = serve(either).rest(**{"rest-page-size": "2"})
    schema = pa.schema([("id", pa.int64())])
    for name in ("a", "a.b", "c", "d"):
        rest.create_namespace(name)
    assert rest.list_namespaces() == [("a",), ("c",), ("d",)]
    assert rest.list_namespaces("a") == [("a", "b")]
    with rest.create_table_transaction("a.staged", schema) as staged:
        staged.append(pa.table({"id": [1]}))
        assert not rest.table_exists("a.staged")
    rest.rename_table("a.staged", "c.moved")
    rest.register_table("c.again", rest.load_table("c.moved").metadata_location)
    stale, fresh = rest.load_table("c.moved"), rest.load_table("c.moved")
    fresh.update_schema().add_column("x", StringType()).commit()

    for error, action in [
        (exceptions.CommitFailedException, lambda: stale.update_schema().add_column("y", StringType()).commit()),
        (exceptions.TableAlreadyExistsError, lambda: rest.create_table("c.moved", schema)),
        (exceptions.NoSuchTableError, lambda: rest.load_table("a.staged")),
        (exceptions.NoSuchNamespaceError, lambda: rest.list_tables("nope")),
        (exceptions.NamespaceNotEmptyError, lambda: rest.drop_namespace("c")),
        (exceptions.BadRequestError, lambda: rest.create_table("c.out", schema, location=str(tmp_path / "out"))),
    ]:
        with pytest.raises(error):
            action()
    rest.drop_table("c.again")
    assert rest.update_namespace_properties("c", {"no"}, {"k": "v"}).missing == ["no"]

    # Other people's tables survive a move of the folder, and a migration.
    moved = Catalog(tmp_path / "moved")
    shutil.copytree(either.root, moved.root)
    shutil.rmtree(either.root / ".portolan/warehouse")
    moved.run("migrate")
    server = serve(moved)
    rest = server.rest()
    rest.load_table("c.moved").append(pa.table({"id": [2]}))
    assert rest.load_table("c.moved").scan().to_arrow().num_rows == 2
    assert rest.load_namespace_properties("c") == {"k": "v", "location": f"{server.warehouse}/c"}


def test_duckdb_attaches_a_branch(branched, serve, tmp_path):
    branched.publish("parks", id=[1], geometry=points(1))
    branched.run("branch", "dev")
    branched.run("publish", "parks", write(tmp_path / "b.parquet", {"id": [2], "geometry": points(1)}), "--ref", "dev")
    (tmp_path / "tokens").write_text("read reader\n")
    url = serve(branched, "--token-file", str(tmp_path / "tokens")).url
    db = duck()
    db.execute("SET enable_geoparquet_conversion = false")
    db.execute(f"ATTACH '' AS by_path (TYPE iceberg, ENDPOINT '{url}/iceberg/dev', TOKEN 'reader')")
    db.execute(f"ATTACH 'main' AS by_name (TYPE iceberg, ENDPOINT '{url}/iceberg', TOKEN 'reader')")

    open_url = serve(branched).url
    db.execute(f"ATTACH 'dev' AS no_token (TYPE iceberg, ENDPOINT '{open_url}/iceberg', AUTHORIZATION_TYPE 'none')")

    assert db.sql("SELECT count(ST_GeomFromWKB(geometry)) FROM no_token.portolake.parks").fetchall() == [(2,)]
    assert db.sql("SELECT id FROM by_path.portolake.parks ORDER BY id").fetchall() == [(1,), (2,)]
    assert db.sql("SELECT id, geometry FROM by_name.portolake.parks").fetchall() == [(1, points(1)[0])]


def test_append_is_released_as_the_next_minor(either, serve, tmp_path):
    crs = {"crs": {"type": "ProjectedCRS", "name": "RD New", "id": {"authority": "EPSG", "code": 28992}}}
    first = write(tmp_path / "parks.parquet", {"id": [1], "geometry": points(1)}, crs)
    (tmp_path / "notes.txt").write_text("notes")
    either.run("publish", "parks", first, tmp_path / "notes.txt")
    server = serve(either)
    server.rest().load_table("portolake.parks").append(pa.table({"id": [2, 3], "geometry": points(2, 1)}))

    assert either.run("list", "parks")["unreleased"] and either.run("list")["collections"][0]["unreleased"]
    assert either.run("status")["collections"][0]["unreleased"]
    assert "portolan release parks" in either.run("publish", "parks", first, ok=False)["message"]
    assert len(rows_of(pulled(server.url, tmp_path / "before"))) == 1
    assert either.run("release", "parks", "--dry-run")["version"] == "1.1.0"
    released = either.run("release", "parks", "-m", "Two more")
    assert (released["version"], released["rows"], released["assets"]) == ("1.1.0", 3, 3)
    assert not either.run("release", "parks")["published"]
    either.run("prune", "parks", "--keep", "1")
    either.run("gc", "--older-than", "0s")

    for source, folder in [(server.url, tmp_path / "served"), (tmp_path / "remote", tmp_path / "mirrored")]:
        files = pulled(source, folder)
        assert rows_of(files) == [{"id": i + 1, "geometry": point} for i, point in enumerate(points(3))]
        assert (folder / "parks/parks.parquet").read_bytes() == first.read_bytes()
        for path in (folder / "parks").glob("*.parquet"):
            assert json.loads(pq.read_metadata(path).metadata[b"geo"])["columns"]["geometry"]["crs"] == crs["crs"]
    assert either.query("parks", "SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,)]
    assert len(server.rest().load_table("portolake.parks").snapshots()) == 1


def test_release_follows_the_table_s_columns(either, serve, tmp_path):
    kept = {
        "tags": [["a"], None],
        "size": [{"w": 1.5}, None],
        "price": [decimal.Decimal("1.50"), None],
        "seen": pa.array([datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), None], pa.timestamp("us", "UTC")),
    }
    either.publish(
        "parks", id=pa.array([1, 2], pa.int32()), name=["a", "b"], owner=["x", "y"], geometry=points(2), **kept
    )
    rest = serve(either).rest()

    rest.load_table("portolake.parks").update_schema().add_column("area", DoubleType()).commit()
    assert either.run("release", "parks")["version"] == "1.1.0"
    with rest.load_table("portolake.parks").update_schema() as update:
        update.rename_column("name", "title").rename_column("geometry", "geom").delete_column("owner")
        update.update_column("id", LongType())
    released = either.run("release", "parks")
    assert (released["version"], released["changes"]) == ("2.0.0", ["data.parquet"])
    assert either.run("info", "parks")["geometry_column"] == "geom"

    want = pa.table({"id": [1, 2], "title": ["a", "b"], "geom": points(2), **kept, "area": [None, None]}).to_pylist()
    assert rows_of(pulled(tmp_path / "remote", tmp_path / "out")) == want
    assert either.scan("parks").to_pylist() == want
    assert either.scan("parks", "1.0.0")["owner"].to_pylist() == ["x", "y"]

    rest.load_table("portolake.parks").delete()
    assert (either.run("release", "parks")["version"], either.run("info", "parks")["rows"]) == ("2.1.0", 0)


def test_engine_s_own_table_is_released_as_a_copy(either, serve, tmp_path):
    rest = serve(either).rest()
    rest.create_namespace("portolake")
    table = rest.create_table("portolake.counts", pa.schema([("id", pa.int64())]))
    table.append(pa.table({"id": [7]}))
    (written,) = table.scan().plan_files()

    assert either.run("release", "counts")["version"] == "1.0.0"
    table.io.delete(written.file.file_path)
    assert either.run("verify", "counts")
    assert either.query("counts", "FROM t") == [(7,)]
    assert rows_of(pulled(tmp_path / "remote", tmp_path / "out", "counts")) == [{"id": 7}]


def test_partitioned_files_are_listed_as_deleted_and_only_in_the_catalog(either, serve, tmp_path):
    def row(n):
        seen, price = datetime.datetime(2020, n, 2, 3), pa.array([decimal.Decimal(n)], pa.decimal128(9, 2))
        return {"id": [n], "owner": [f"Smith {n}"], "seen": [seen], "day": [seen.date()], "price": price}

    either.publish("parks", **row(1))
    rest = serve(either).rest()
    with rest.load_table("portolake.parks").update_spec() as spec:
        spec.add_identity("owner").add_identity("seen").add_identity("day").add_identity("price")
    table = rest.load_table("portolake.parks")
    table.append(pa.table(row(2)))
    written = {task.file.file_path: task.file.partition for task in table.scan("id = 2").plan_files()}
    either.run("release", "parks")

    table = rest.load_table("portolake.parks")
    entries = [e for m in table.current_snapshot().manifests(table.io) for e in m.fetch_manifest_entry(table.io, False)]
    assert {e.data_file.file_path: e.data_file.partition for e in entries if e.status.name == "DELETED"} == written
    assert either.scan("parks", where="owner = 'Smith 2'")["id"].to_pylist() == [2]
    assert either.query("parks", "SELECT id FROM t WHERE owner = 'Smith 2'") == [(2,)]
    assert not list((tmp_path / "remote").rglob("*-left*"))


def test_unreleased_writes_across_branches(branched, serve, tmp_path):
    branched.publish("parks", id=[1], geometry=points(1))
    for name in ("a", "b"):
        branched.run("branch", name)
    server = serve(branched)
    branched.run("publish", "parks", write(tmp_path / "a.parquet", {"id": [2], "height": [20]}), "--ref", "a")
    with server.rest("a").load_table("portolake.parks").transaction() as change:
        change.update_spec().add_identity("id").commit()
        change.set_properties(comment="from a")
    server.rest("a").load_table("portolake.parks").append(pa.table({"id": [3]}))
    table = server.rest("b").load_table("portolake.parks")
    table.update_schema().add_column("width", LongType()).commit()
    table.append(pa.table({"id": [4], "width": [40]}))

    before = server.head("main")
    assert branched.run("merge", "a")["versions"] == [{"collection": "parks", "version": "1.1.0"}]
    main = server.rest().load_table("portolake.parks")
    assert (main.scan().count(), main.properties["comment"], len(main.spec().fields)) == (3, "from a", 1)
    assert "release those first" in branched.run("merge", "b", ok=False)["message"]
    merged = server.head("main")
    for to, rows in [(before, 1), (merged, 3)]:
        branched.run("branch", "main", "--reset", to)
        assert server.rest().load_table("portolake.parks").scan().to_arrow().num_rows == rows

    assert branched.run("release", "parks")["version"] == "1.2.0"
    assert branched.run("release", "parks", "--ref", "b")["version"] == "1.3.0-b.1"
    assert server.merge("b")["wasApplied"]
    want = [(1, None, None), (2, 20, None), (3, None, None), (4, None, 40)]
    assert branched.query("parks", "SELECT id, height, width FROM t ORDER BY id") == want


def test_engine_cannot_harm_a_version(either, serve):
    either.publish("parks", id=[1])
    either.publish("parks", id=[2])
    rest = serve(either).rest()
    table = rest.load_table("portolake.parks")
    old, new = (table.refs()[tag].snapshot_id for tag in ("v1.0.0", "v1.1.0"))
    for action in [
        lambda: table.manage_snapshots().remove_tag("v1.0.0").commit(),
        lambda: table.manage_snapshots().create_tag(new, "v1.0.0").commit(),
        lambda: table.manage_snapshots().create_tag(new, "v9.0.0").commit(),
        lambda: table.manage_snapshots().set_current_snapshot(old).commit(),
        lambda: table.transaction().set_properties({"gc.enabled": "true"}).commit_transaction(),
        lambda: table.transaction().remove_properties("portolake.ledger").commit_transaction(),
        lambda: rest.rename_table("portolake.parks", "portolake.lakes"),
        lambda: rest.register_table("portolake.alias", table.metadata_location),
        lambda: rest.purge_table("portolake.parks"),
    ]:
        with pytest.raises(exceptions.BadRequestError, match="released versions"):
            action()
    assert rest.load_table("portolake.parks").metadata_location == table.metadata_location


def test_killed_server_loses_no_acknowledged_commit(branched, serve):
    server, acknowledged = Server(branched), []
    origin = server.head("main")

    def commit(n):
        operation = {"type": "PUT", "key": {"elements": [f"n{n}"]}, "content": {"type": "NAMESPACE"}}
        server.nessie("POST", f"trees/main@{origin}/history/commit", {"operations": [operation]})
        acknowledged.append(f"n{n}")
        if len(acknowledged) >= 100:
            server.process.kill()

    with ThreadPoolExecutor(8) as pool:
        for n in range(300):
            pool.submit(commit, n)
    server.process.kill()
    server.process.wait()

    assert 100 <= len(acknowledged) < 300
    assert set(acknowledged) <= {name for (name,) in serve(branched).rest().list_namespaces()}


def test_duckdb_writes(either, serve, tmp_path):
    either.publish("parks", id=[1], name=["a"])
    server, db = serve(either), duck()
    db.execute(f"ATTACH '' AS city (TYPE iceberg, ENDPOINT '{server.url}/iceberg', AUTHORIZATION_TYPE 'none')")
    db.execute("CREATE SCHEMA city.z")
    db.execute("CREATE TABLE city.z.bare (a INT)")
    db.execute("INSERT INTO city.z.bare VALUES (1)")
    db.execute("CREATE TABLE city.z.filled AS SELECT 2 AS a")
    assert db.sql("FROM city.z.bare UNION ALL FROM city.z.filled ORDER BY a").fetchall() == [(1,), (2,)]

    db.execute("INSERT INTO city.portolake.parks VALUES (5, 'z')")
    server.rest().load_table("portolake.parks").update_schema().rename_column("name", "title").commit()
    either.run("release", "parks")
    assert rows_of(pulled(server.url, tmp_path / "out")) == [{"id": 1, "title": "a"}, {"id": 5, "title": "z"}]


def test_duckdb_updates_and_deletes_are_released(either, serve, tmp_path):
    count = 20_000
    columns = {
        "id": range(count),
        "name": [f"park {i}" for i in range(count)],
        "tags": [[str(i)] * (i % 3) if i % 5 else None for i in range(count)],
        "size": [{"w": i / 2} if i % 7 else None for i in range(count)],
        "geometry": points(count),
    }
    either.publish("parks", "big.parquet", **columns)
    either.publish("parks", "gone.parquet", id=[-1], geometry=points(1))
    either.publish("parks", "spared.parquet", id=[-2], geometry=points(1))
    server, db = serve(either), duck()
    db.execute("SET enable_geoparquet_conversion = false")
    db.execute(f"ATTACH '' AS city (TYPE iceberg, ENDPOINT '{server.url}/iceberg', AUTHORIZATION_TYPE 'none')")
    db.execute("UPDATE city.portolake.parks SET name = 'renamed' WHERE id % 1000 = 1")
    db.execute("DELETE FROM city.portolake.parks WHERE id % 2000 = 1 OR id BETWEEN 8000 AND 17000 OR id = -1")
    want = db.sql("FROM city.portolake.parks ORDER BY id").to_arrow_table().to_pylist()
    assert (len(want), sum(row["name"] == "renamed" for row in want)) == (10_995, 6)

    either.run("sync")
    either.run("gc", "--older-than", "0s")
    released = either.run("release", "parks")
    assert (released["rows"], released["removed"]) == (len(want), ["gone.parquet"])
    assert "big.parquet" in released["changes"] and "spared.parquet" not in released["changes"]
    either.run("gc", "--older-than", "0s")
    either.run("verify", "parks")

    assert not any(task.delete_files for task in either.table("parks").scan().plan_files())
    assert either.scan("parks").sort_by("id").to_pylist() == want
    assert db.sql("FROM city.portolake.parks ORDER BY id").to_arrow_table().to_pylist() == want
    assert rows_of(pulled(tmp_path / "remote", tmp_path / "out")) == want
    assert either.scan("parks", "1.2.0").num_rows == count + 2


def test_release_keeps_edges_and_names_a_replaced_column(either, serve, tmp_path):
    columns = {"id": [1], "name": ["a"], "geometry": points(1)}
    either.run("publish", "parks", write(tmp_path / "p.parquet", columns, {"edges": "spherical"}))
    table = serve(either).rest().load_table("portolake.parks")
    table.update_schema().delete_column("name").commit()
    table.update_schema().add_column("name", StringType()).commit()
    table.append(pa.table({"id": [2], "geometry": points(1), "name": ["b"]}))

    assert either.run("release", "parks")["reasons"] == ['column "name" was replaced by another of that name']
    assert [row["name"] for row in rows_of(pulled(tmp_path / "remote", tmp_path / "out"))] == [None, "b"]
    assert either.query("parks", "SELECT name FROM t ORDER BY id") == [(None,), ("b",)]
    footers = [json.loads(pq.read_metadata(path).metadata[b"geo"]) for path in tmp_path.glob("out/parks/*.parquet")]
    assert [footer["columns"]["geometry"]["edges"] for footer in footers] == ["spherical"] * 2


def test_engine_s_snapshots_last_as_long_as_their_commits_can_be_read(branched, serve, tmp_path):
    branched.publish("parks", id=[1])
    branched.run("tag", "first")
    server, commits = serve(branched), []
    for row in (2, 3):
        server.rest().load_table("portolake.parks").overwrite(pa.table({"id": [row]}))
        commits.append(server.head("main"))
        branched.run("release", "parks")
        branched.publish("parks", "more.parquet", id=[10 * row])
    branched.run("prune", "parks", "--keep", "1")
    moved = Catalog(branched.root.rename(tmp_path / "moved"))
    moved.run("gc", "--older-than", "0s")

    assert "pruned" in moved.run("branch", "late", "--from", commits[1], ok=False)["message"]
    moved.run("branch", "main", "--reset", commits[0])
    assert serve(moved).rest().load_table("portolake.parks").scan().to_arrow().to_pydict() == {"id": [2]}
