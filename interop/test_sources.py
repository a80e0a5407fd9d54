"""What is published from real servers is what GDAL reads from them. scripts/sources starts the servers."""

import os
import subprocess
import threading
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import geopandas
import pandas
import pytest
import shapely

DATABASE, OGCAPI, WFS, ARCGIS = (os.environ.get(f"TEST_{name}") for name in ("POSTGIS", "OGCAPI", "WFS", "ARCGIS"))
pytestmark = pytest.mark.skipif(not DATABASE, reason="TEST_POSTGIS is not set; scripts/sources starts the servers")


def sql(statements):
    subprocess.run(["psql", "-q", "-v", "ON_ERROR_STOP=1", DATABASE, "-c", statements], check=True)


def sources(kind, layer):
    """Return how Portolan and GDAL name a layer."""
    if kind == "koop":
        file = Path(os.environ["TEST_ARCGIS_FILES"]) / f"{layer}.geojson"
        file.unlink(missing_ok=True)
        subprocess.run(["ogr2ogr", "-t_srs", "EPSG:4326", file, DATABASE, "-sql", f"SELECT * FROM {layer}"], check=True)
        address = f"{ARCGIS}/{layer}/FeatureServer/0"
        return [address], [f"ESRIJSON:{address}/query?where=1%3D1&outFields=*&orderByFields=id&f=json"]
    return {
        "postgis": ([DATABASE, "--layer", layer], [DATABASE, "-sql", f"SELECT * FROM {layer}"]),
        "pygeoapi": ([OGCAPI, "--layer", layer], [f"OAPIF:{OGCAPI}", layer]),
        "mapserver": ([WFS, "--layer", layer], [f"WFS:{WFS}?VERSION=2.0.0", f"ms:{layer}"]),
    }[kind]


def plain(value):
    if pandas.isna(value):
        return None
    if isinstance(value, date):
        return pandas.Timestamp(value).tz_localize(None)
    return value


KINDS = ["postgis", "pygeoapi", "mapserver", "koop"]


@pytest.mark.parametrize("layer", ["parks", "stops"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_table_equals_what_gdal_reads(catalog, tmp_path, kind, layer):
    ours, gdals = sources(kind, layer)
    catalog.run("publish", layer, *ours, "--incremental")
    copy = tmp_path / "gdal.gpkg"
    subprocess.run(["ogr2ogr", "-nln", layer, "-lco", "FID=id", "-lco", "GEOMETRY_NAME=g", copy, *gdals], check=True)
    want = geopandas.read_file(copy, fid_as_index=True).sort_index()
    got = catalog.scan(layer).to_pandas().drop(columns="bbox").set_index("id").sort_index()

    assert len(got) == {"parks": 2500, "stops": 40 - (kind == "mapserver")}[layer]  # It omits a stop without a place.
    assert list(got.index) == list(want.index)
    assert set(got.columns) == set(want.columns)
    for name in set(got.columns) - {"geometry"}:
        assert [plain(v) for v in got[name]] == [plain(v) for v in want[name]], name
    shapes = shapely.from_wkb(got["geometry"].where(got["geometry"].notna(), None))
    for mine, theirs in zip(shapes, want.geometry, strict=True):
        assert mine is None and theirs is None or mine.equals(theirs)
    assert want.crs.equals(catalog.run("info", layer)["crs"], ignore_axis_order=True)
    assert not catalog.run("refresh")["collections"][0]["published"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_filter_holds_and_a_refresh_counts_the_edits(catalog, kind):
    ours, _ = sources(kind, "parks")
    published = catalog.run("publish", "parks", *ours, "--where", "area > 100 AND code <> '00900'")
    assert published["rows"] == 1699 and "filtered here" not in published["notes"]
    sql("UPDATE parks SET visits = visits + 1 WHERE id IN (1, 1001, 2001)")
    sources(kind, "parks")
    (refreshed,) = catalog.run("refresh")["collections"]
    assert refreshed["features"] == {"added": 0, "removed": 0, "changed": 2, "unchanged": 1697}


def test_postgresql_types_lose_nothing(catalog):
    sql(r"""DROP SCHEMA IF EXISTS "Odd" CASCADE; CREATE SCHEMA "Odd";
        CREATE TABLE "Odd"."A ""b" (b int, a smallint, yes bool, price numeric(20, 3), any_size numeric, ratio real,
            exact float8, at timestamptz, local timestamp, clock time, raw bytea, tags text[], doc jsonb, id uuid,
            nothing bigint, place geography(PointZ), other geometry, PRIMARY KEY (a, b));
        INSERT INTO "Odd"."A ""b" VALUES (1, 2, true, 12345678901234567.125, 1.5, 0.1, 0.1::float8 + 0.2,
            '2020-01-01 01:00:00.123456+01', '2020-01-01 00:00', '10:11:12.5', '\x00ff', '{a,"b c"}', '{"k": 1}',
            '00000000-0000-0000-0000-000000000001', NULL, 'POINT Z (5 52 3)', 'SRID=28992;POINT(1 2)')""")
    catalog.run("publish", "odd", DATABASE, "--layer", 'Odd.A "b')
    table = catalog.scan("odd").drop_columns("bbox")
    assert table.to_pylist() == [
        {
            "b": 1, "a": 2, "yes": True, "price": Decimal("12345678901234567.125"), "any_size": 1.5,
            "ratio": pytest.approx(0.1), "exact": 0.1 + 0.2, "at": datetime(2020, 1, 1, 0, 0, 0, 123456, UTC),
            "local": datetime(2020, 1, 1), "clock": time(10, 11, 12, 500000), "raw": b"\x00\xff",
            "tags": '["a","b c"]', "doc": '{"k": 1}', "id": "00000000-0000-0000-0000-000000000001", "nothing": None,
            "other": "SRID=28992;POINT(1 2)", "geometry": shapely.to_wkb(shapely.Point(5, 52, 3), flavor="iso"),
        }
    ]  # fmt: skip
    assert [str(table.schema.field(name).type) for name in ("b", "ratio", "nothing")] == ["int32", "float", "int64"]
    assert catalog.run("config", "get", "collections.odd.key")["value"] == "a,b"


def test_a_filter_cannot_write_and_the_database_stays_secret(catalog, tmp_path):
    catalog.root.mkdir()
    catalog.run("init", catalog.root, "--remote", tmp_path / "remote")
    sql("CREATE SEQUENCE IF NOT EXISTS counter")
    said = []
    for where in ("true); DELETE FROM stops; SELECT (1", "nextval('counter') > 0", "nope = 1"):
        said.append(catalog.run("publish", "stops", DATABASE, "--layer", "stops", "--where", where, ok=False))
    said.append(catalog.run("publish", "stops", DATABASE.replace("test-password", "test-password2"), ok=False))
    said.append(catalog.run("publish", "stops", f"{DATABASE}_gone", ok=False))
    said.append(catalog.run("publish", "stops", DATABASE, "--layer", "stops"))
    assert said[-1]["rows"] == 40
    published = b"".join(file.read_bytes() for file in (tmp_path / "remote").rglob("*") if file.is_file())
    for secret in ("test-password", "127.0.0.1", "postgres_gone", "postgresql://"):
        assert secret not in str(said) and secret.encode() not in published


def test_a_table_that_is_being_written_is_read_at_one_moment(catalog):
    sql("""DROP TABLE IF EXISTS ledger;
        CREATE TABLE ledger AS SELECT i AS id, 0 AS amount FROM generate_series(1, 100000) i""")
    stop = threading.Event()

    def transfer():
        while not stop.is_set():
            sql("UPDATE ledger SET amount = amount + CASE id WHEN 1 THEN 1 ELSE -1 END WHERE id IN (1, 99999)")

    writer = threading.Thread(target=transfer)
    writer.start()
    try:
        catalog.run("publish", "ledger", DATABASE, "--layer", "ledger")
    finally:
        stop.set()
        writer.join()
    assert catalog.query("ledger", "SELECT count(DISTINCT id), count(*), sum(amount) FROM t") == [(100000, 100000, 0)]


def test_all_layers_of_a_database(catalog):
    published = catalog.run("publish", "db", DATABASE, "--all-layers")["collections"]
    assert {"db/parks", "db/stops", "db/buildings"} <= {c["collection"] for c in published}


@pytest.fixture(autouse=True)
def login(monkeypatch):
    monkeypatch.setenv("PORTOLAN_LOGIN_127_0_0_1", "portolan:test-password")
