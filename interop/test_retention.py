"""PyIceberg's own tables under the setting retention, and after an import from another server."""

import shutil

import pyarrow as pa
import pytest
from harness import Catalog, portolan
from pyiceberg.exceptions import NoSuchTableError


def ids(table, **travel):
    return sorted(table.scan(**travel).to_arrow()["id"].to_pylist())


def create(client, name, *rows):
    client.create_namespace_if_not_exists("lake")
    table = client.create_table(f"lake.{name}", pa.schema([("id", pa.int64())]))
    table.append(pa.table({"id": rows}))
    return table


@pytest.mark.parametrize("backend", ["iceberg", "nessie"])
def test_a_moved_catalog_expires_its_tables(backend, catalog, serve, tmp_path):
    portolan("init", catalog.root, "--backend", backend)
    client = serve(catalog).rest()
    create(client, "scratch", 0)
    client.drop_table("lake.scratch")
    table = create(client, "trips", 1)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "audit").commit()
    table.overwrite(pa.table({"id": [2]}))
    expired = table.current_snapshot()
    table.overwrite(pa.table({"id": [3]}))
    table.append(pa.table({"id": [4]}))

    moved = Catalog(shutil.move(catalog.root, tmp_path / "moved"))
    assert moved.run("gc", "--older-than", "0s")["files"] == 0
    moved.run("config", "set", "retention", "2")
    assert moved.run("gc")["expired"] == []
    assert moved.run("gc", "--older-than", "0s")["expired"] == [
        {"table": "lake.scratch", "snapshots": 1, "dropped": True},
        {"table": "lake.trips", "snapshots": 3, "dropped": False},
    ]
    assert len(list((tmp_path / "moved").rglob("*.parquet"))) == 3

    server = serve(moved)
    table = server.rest().load_table("lake.trips")
    assert [ids(table, snapshot_id=s.snapshot_id) for s in table.snapshots()] == [[1], [3], [3, 4]]
    with pytest.raises(ValueError, match="Snapshot not found"):
        ids(table, snapshot_id=expired.snapshot_id)
    assert table.snapshot_as_of_timestamp(expired.timestamp_ms) is None
    if backend == "nessie":
        with pytest.raises(NoSuchTableError, match="has expired"):
            server.rest("main~2").load_table("lake.trips")
    table.append(pa.table({"id": [5]}))
    assert ids(table) == [3, 4, 5]


def test_an_imported_table_is_read_and_written(branched, serve, tmp_path):
    old = serve(branched)
    create(old.rest(), "trips", 1)
    old.branch("etl/night")
    new = Catalog(tmp_path / "new")
    portolan("init", new.root)
    assert "cannot be reached" in new.run("migrate", "--from", "http://127.0.0.1:1/api/v2", ok=False)["message"]
    planned = new.run("migrate", "--from", f"{old.url}/api/v2", "--dry-run")
    assert new.run("config", "get", "backend")["value"] == "iceberg"
    done = new.run("migrate", "--from", f"{old.url}/api/v2")
    assert planned["commits"] == done["commits"] == 3
    assert [(ref["name"], ref["outcome"]) for ref in done["refs"]] == [("etl/night", "created"), ("main", "moved")]

    table = serve(new).rest("etl/night").load_table("lake.trips")
    table.append(pa.table({"id": [2]}))
    table.append(pa.table({"id": [3]}))
    assert (ids(table), ids(old.rest("etl/night").load_table("lake.trips"))) == ([1, 2, 3], [1])
    old.rest("etl/night").create_namespace("late")
    assert "etl/night" in new.run("migrate", "--from", old.url, ok=False)["message"]
