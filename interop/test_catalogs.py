"""Engines read what a team publishes through a Hive metastore, a Nessie server or REST. scripts/catalogs runs these."""

import os
import uuid

import pytest
from harness import Catalog, points, portolan, write
from pyiceberg.catalog import load_catalog

HIVE, NESSIE = os.environ.get("TEST_HIVE_URI"), os.environ.get("TEST_NESSIE_URI")
pytestmark = pytest.mark.skipif(not (HIVE and NESSIE), reason="run scripts/catalogs")


@pytest.fixture
def name():
    """A collection that no other test has on the servers."""
    return f"parks_{uuid.uuid4().hex[:8]}"


def join(folder, **settings):
    portolan("init", folder)
    member = Catalog(folder)
    for key, value in settings.items():
        member.run("config", "set", f"iceberg.{key}", value)
    return member


def publish(catalog, name, names, *flags):
    """Publish a feature for each letter. Enough stay the same for only the changes to be stored."""
    names = [*names, *"z" * 200]
    columns = {"id": list(range(len(names))), "name": names, "geometry": points(len(names))}
    return catalog.run("publish", name, write(catalog.root.parent / "input/parks.parquet", columns), *flags)


def letters(table, version=None):
    snapshot = table.refs()[f"v{version}"].snapshot_id if version else None
    return "".join(table.scan(snapshot_id=snapshot).to_arrow().sort_by("id")["name"].to_pylist()).rstrip("z")


@pytest.mark.skipif(os.environ.get("TEST_HIVE_VERSION") == "4", reason="PyIceberg makes a call that Hive 4.0.1 lacks")
def test_pyiceberg_reads_and_writes_through_hive(tmp_path, name):
    member = join(tmp_path / "member", type="hive", uri=HIVE, warehouse=tmp_path / "warehouse")
    collection = f"green/{name}"
    publish(member, collection, "abc", "--incremental", "--key", "id")
    publish(member, collection, "axc")
    table = load_catalog("team", uri=HIVE).load_table(("portolake__green", name))
    assert (letters(table, "1.0.0"), letters(table)) == ("abc", "axc")

    table.append(table.scan(row_filter="id = 0").to_arrow().set_column(0, "id", [[1000]]))
    assert member.run("release", collection)["version"] == "1.2.0"
    publish(member, collection, "ayc", "--allow", "overwrite")
    assert letters(table.refresh()) == "ayc"
    member.run("verify", collection)


def test_spark_reads_and_writes_through_nessie(spark, tmp_path, name):
    member = join(tmp_path / "member", type="nessie", uri=NESSIE, warehouse=tmp_path / "warehouse")
    publish(member, name, "abc", "--incremental", "--key", "id")
    publish(member, name, "axc")
    session, _ = spark
    session.conf.set("spark.sql.catalog.team", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in {"type": "nessie", "uri": NESSIE, "warehouse": tmp_path, "cache-enabled": "false"}.items():
        session.conf.set(f"spark.sql.catalog.team.{key}", str(value))

    def read(clause=""):
        rows = session.sql(f"SELECT name FROM team.portolake.{name} {clause} WHERE name != 'z' ORDER BY id").collect()
        return "".join(row.name for row in rows)

    assert (read("VERSION AS OF 'v1.0.0'"), read()) == ("abc", "axc")
    session.sql(f"INSERT INTO team.portolake.{name} SELECT 1000, 'd', geometry FROM team.portolake.{name} WHERE id = 0")
    assert member.run("release", name)["version"] == "1.2.0"
    member.run("gc")
    member.run("verify", name)
    assert (read("VERSION AS OF 'v1.1.0'"), read()) == ("axc", "axcd")


def test_pyiceberg_reads_a_history_that_was_taken_in_through_rest(catalog, serve, tmp_path, name):
    remote = tmp_path / "remote"
    laptop = join(tmp_path / "laptop")
    laptop.run("config", "set", "remote", remote)
    publish(laptop, name, "abcd", "--incremental", "--key", "id")
    publish(laptop, name, "axcd")
    portolan("init", catalog.root)
    server = serve(catalog)
    uri = f"{server.url}/iceberg"
    portolan("clone", remote, tmp_path / "first", "--set", f"iceberg.uri={uri}")
    portolan("clone", remote, tmp_path / "second", "--set", f"iceberg.uri={uri}", "--metadata-only")
    first, second = Catalog(tmp_path / "first"), Catalog(tmp_path / "second")

    first.run("config", "unset", "remote")
    publish(first, name, "axyd")
    publish(laptop, name, "wxcd")
    second.run("sync", "--rebase")
    table = server.rest().load_table(("portolake", name))
    assert [letters(table, f"1.{minor}.0") for minor in range(4)] == ["abcd", "axcd", "wxcd", "wxyd"]

    laptop.run("purge", name, "--feature", "1", "-m", "a request", "--yes")
    second.run("sync")
    assert [letters(table.refresh(), f"1.{minor}.0") for minor in range(4)] == ["acd", "acd", "wcd", "wyd"]
    second.run("verify", name)
