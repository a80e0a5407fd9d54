"""Spark as a client of 'portolan serve', through Iceberg REST and through Nessie's Java client."""

import itertools
import shutil
import subprocess
from decimal import Decimal

import pytest
from harness import points

numbers = itertools.count()


@pytest.fixture(params=["rest", "nessie"])
def sql(request, spark, branched, serve, tmp_path):
    """Run statements on a ref. Each call gets a catalog of its own, so that nothing is cached."""
    session, _ = spark
    (tmp_path / "tokens").write_text("write secret\n")
    server, guarded = serve(branched), serve(branched, "--token-file", str(tmp_path / "tokens"))

    def run(ref, *statements):
        name = f"city{next(numbers)}"
        settings = {"type": "rest", "uri": f"{guarded.url}/iceberg/{ref}", "token": "secret"}
        if request.param == "nessie":
            branch, _, commit = ref.partition("@")
            settings = {"type": "nessie", "uri": f"{guarded.url}/api/v2", "ref": branch, "warehouse": server.warehouse}
            settings |= {"authentication.type": "BEARER", "authentication.token": "secret"}
            settings |= {"ref.hash": commit} if commit else {}
        session.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
        for key, value in {**settings, "cache-enabled": "false"}.items():
            session.conf.set(f"spark.sql.catalog.{name}.{key}", value)
        session.sql(f"USE {name}")
        try:
            return [[tuple(row) for row in session.sql(statement).collect()] for statement in statements][-1]
        finally:
            session.sql("USE local")

    run.server = server
    return run


def test_price_changes_on_a_branch_and_is_merged(sql):
    server, price = sql.server, "SELECT price FROM shop.books"
    sql(
        "main",
        "CREATE NAMESPACE shop",
        "CREATE TABLE shop.books (title STRING, price DECIMAL(6, 2)) USING iceberg",
        "INSERT INTO shop.books VALUES ('Atlas', 39.50)",
    )
    earlier = server.head("main")
    server.branch("dev")
    assert sql("dev", "UPDATE shop.books SET price = 34.50", price) == [(Decimal("34.50"),)]
    assert sql("main", price) == [(Decimal("39.50"),)]

    assert server.merge("dev")["wasApplied"]
    assert sql("main", price) == [(Decimal("34.50"),)]
    newest = server.nessie("GET", "trees/main/history")["logEntries"][0]["commitMeta"]
    assert newest["message"].startswith("Merged dev") and newest["parentCommitHashes"] == [earlier, server.head("dev")]
    assert sql(f"main@{earlier}", price) == [(Decimal("39.50"),)]
    assert sql("main", f"SELECT price FROM shop.`books@main#{earlier}`") == [(Decimal("39.50"),)]

    assert sql(
        "dev",
        "CREATE TABLE shop.copy USING iceberg PARTITIONED BY (title) AS SELECT * FROM shop.books",
        "ALTER TABLE shop.copy RENAME TO shop.kept",
        "CREATE VIEW shop.cheap AS SELECT title FROM shop.kept WHERE price < 30",
        "CREATE OR REPLACE VIEW shop.cheap AS SELECT title FROM shop.kept WHERE price < 35",
        "DROP TABLE shop.books",
        "SELECT * FROM shop.cheap",
    ) == [("Atlas",)]
    assert sql("dev", "SHOW TABLES IN shop") == [("shop", "kept", False)]
    assert sql("dev", "SHOW NAMESPACES") == [("shop",)]


def test_update_of_a_collection_survives_the_merge(sql, branched):
    branched.publish("parks", id=[1, 2], name=["a", "b"], geometry=points(2))
    sql.server.branch("dev")
    sql("dev", "UPDATE portolake.parks SET name = 'renamed' WHERE id = 2")
    sql.server.merge("dev")
    names = "SELECT name FROM portolake.parks {} ORDER BY id"
    assert sql("main", names.format("")) == [("a",), ("renamed",)]

    assert branched.run("release", "parks")["version"] == "1.1.0"
    assert sql("main", names.format("VERSION AS OF 'v1.0.0'")) == [("a",), ("b",)]
    assert sql("main", names.format("VERSION AS OF 'v1.1.0'")) == [("a",), ("renamed",)]
    with pytest.raises(Exception, match="released versions"):
        sql("main", "ALTER TABLE portolake.parks DROP TAG `v1.0.0`")

    sql(
        "main",
        "ALTER TABLE portolake.parks SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
        "DELETE FROM portolake.parks WHERE name LIKE '%named'",
    )
    assert branched.run("release", "parks")["rows"] == 1
    assert sql("main", names.format("VERSION AS OF 'v1.2.0'")) == [("a",)]
    sql("main", "REPLACE TABLE portolake.parks USING iceberg AS SELECT id, geometry FROM portolake.parks")
    assert branched.run("release", "parks")["reasons"] == ['column "name" was removed']


@pytest.mark.parametrize(
    "partitioned, statement, want",
    [
        (False, "DELETE FROM portolake.parks WHERE overlaps_release(id)", [(1, "a"), (3, "c")]),
        (True, "UPDATE portolake.parks SET name = 'z' WHERE overlaps_release(id)", [(1, "a"), (2, "z"), (3, "c")]),
    ],
)
def test_merge_on_read_that_overlaps_a_release_fails(sql, spark, branched, tmp_path, partitioned, statement, want):
    branched.publish("parks", id=[1], name=["a"])
    modes = "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'"
    sql("main", f"ALTER TABLE portolake.parks SET TBLPROPERTIES ({modes})")
    if partitioned:
        sql("main", "ALTER TABLE portolake.parks ADD PARTITION FIELD truncate(10, id)")
    sql("main", "INSERT INTO portolake.parks SELECT /*+ COALESCE(1) */ * FROM VALUES (2, 'b'), (3, 'c')")
    release, once = [shutil.which("portolan"), "--catalog", str(branched.root), "release", "parks"], tmp_path / "once"

    def overlaps_release(number):
        """Release after Spark has planned its scan, and before it commits."""
        if not once.exists():
            once.touch()
            subprocess.run(release, check=True, capture_output=True)
        return number == 2

    spark[0].udf.register("overlaps_release", overlaps_release, "boolean")
    with pytest.raises(Exception, match="missing data files"):
        sql("main", statement)
    assert sql("main", statement, "SELECT id, name FROM portolake.parks ORDER BY id") == want
