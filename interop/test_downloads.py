"""Downloads, as GDAL and the STAC validator see them."""

import csv
import datetime as dt
import hashlib
import json
import re
import shutil
import subprocess
import sys
import urllib.request
from decimal import Decimal
from urllib.parse import unquote

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from harness import REPOSITORY, need_gdal, points, portolan, tree, write

PARKS, UPDATE = (REPOSITORY / "testdata" / name for name in ("parks.parquet", "parks-update.parquet"))
MOMENT = dt.datetime(2026, 3, 1, 12, 30, 15, 250000)
COLUMNS = {
    "fid": ([2**53 + 1, None], pa.int64(), "Integer64"),
    "count": ([-7, None], pa.int32(), "Integer"),
    "whole": ([3.0, None], pa.float64(), "Real"),
    "price": ([Decimal("12.50"), None], pa.decimal128(18, 2), "Real"),
    "open": ([True, None], pa.bool_(), "Integer"),
    "day": ([MOMENT.date(), None], pa.date32(), "Date"),
    "seen": ([MOMENT, None], pa.timestamp("us", "UTC"), "DateTime"),
    "code": (["007", None], pa.string(), "String"),
    "=name": (['=HYPERLINK("x")', "é\n,"], pa.string(), "String"),
}


@pytest.fixture
def site(catalog, tmp_path):
    about = ["--title", "City data", "--license", "CC0-1.0", "--provider", "GIS office", "--contact", "gis@example.org"]
    portolan("init", catalog.root, "--remote", tmp_path / "site", *about)
    return tmp_path / "site"


def ogrinfo(path):
    done = subprocess.run(["ogrinfo", "-json", "-features", path], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return json.loads(done.stdout)["layers"][0]


@pytest.mark.parametrize("system", ["EPSG:28992", "+proj=laea +lat_0=50 +lon_0=4 +x_0=9 +ellps=GRS80 +units=ft"])
def test_gdal_finds_the_crs_and_the_types(catalog, site, tmp_path, system):
    need_gdal()
    crs, shape = pyproj.CRS(system), shapely.box(155000, 463000, 155100, 463100)
    columns = {name: pa.array(values, kind) for name, (values, kind, _) in COLUMNS.items()}
    source = write(tmp_path / "a.parquet", {**columns, "geometry": [shape.wkb, None]}, {"crs": crs.to_json_dict()})
    catalog.run("config", "set", "downloads", "gpkg,geojson,csv,parquet")
    catalog.run("publish", "city/lots", source)
    latest = site / "city/lots/versions/latest"

    for extension in ("gpkg", "geojson", "csv"):
        layer = ogrinfo(latest / f"lots.{extension}")
        types = {f["name"].lstrip("'"): f["type"] for f in layer["fields"] if f["name"] != "WKT"}
        assert types == {name: kind for name, (_, _, kind) in COLUMNS.items()}, extension
        first, second = layer["features"]
        values = [first["properties"][name] for name in ("fid", "count", "whole", "price", "open", "code")]
        assert values == [2**53 + 1, -7, 3, 12.5, True, "007"]
        assert "12:30:15.25" in first["properties"]["seen"]
        assert second["geometry"] is None
        found = pyproj.CRS(layer["geometryFields"][0]["coordinateSystem"]["wkt"])
        assert found.equals("EPSG:4326" if extension == "geojson" else crs, ignore_axis_order=True), extension
        back = geopandas.GeoSeries([shapely.geometry.shape(first["geometry"])], crs=found).to_crs(crs)[0]
        assert back.hausdorff_distance(shape) < (1 if extension == "geojson" else 1e-6)
    assert pq.read_table(latest / "lots.parquet").select(list(COLUMNS)).to_pylist() == pa.table(columns).to_pylist()
    with (latest / "lots.csv").open(newline="") as file:
        assert [row[-2] for row in csv.reader(file)] == ["'=name", '\'=HYPERLINK("x")', "é\n,"]


def test_awkward_values_open_or_are_refused(catalog, site, tmp_path):
    need_gdal()
    catalog.run("config", "set", "downloads", "gpkg,geojson")
    shapes = [shapely.Point(5, 52, 1).wkb, shapely.LineString([(5, 52, 1), (6, 52, 1)]).wkb]
    catalog.publish("wide", cell=pa.array([1, 2**64 - 1], pa.uint64()), geometry=shapes)
    assert len(geopandas.read_file(site / "wide/versions/latest/wide.geojson")) == 2
    assert list(geopandas.read_file(site / "wide/versions/latest/wide.gpkg").cell) == ["1", str(2**64 - 1)]

    for name, geo in {"unknown": {"crs": None}, "mislabelled": {}}.items():
        source = write(tmp_path / "a.parquet", {"geometry": [shapely.Point(155000, 463000).wkb]}, geo)
        assert "choose gpkg" in catalog.run("publish", name, source)["notes"]
        assert [path.suffix for path in (site / name / "versions/latest").iterdir()] == [".gpkg"]
        assert "choose gpkg" in catalog.run("restore", name, "--as", "geojson", ok=False)["message"]
    assert geopandas.read_file(site / "unknown/versions/latest/unknown.gpkg").crs is None
    catalog.run("drift", "--exit-code")


def check_links(folder):
    """Check every link that has a checksum, and return the README's files by name."""
    for document in [folder / "collection.json", *folder.glob("versions/*.json")]:
        for asset in json.loads(document.read_text()).get("assets", {}).values():
            for file in filter(None, [asset, asset.get("portolan:latest")]):
                data = (document.parent / unquote(file["href"])).read_bytes()
                assert (file["file:size"], file["file:checksum"]) == (
                    len(data),
                    "1220" + hashlib.sha256(data).hexdigest(),
                )
    files = {}
    for name, href, sha256 in re.findall(r"\| \[(.+?)\]\((.+?)\).*\| (\w{64}) \|", (folder / "README.md").read_text()):
        files[name] = (folder / unquote(href)).read_bytes()
        assert hashlib.sha256(files[name]).hexdigest() == sha256
    return files


def test_every_link_matches_its_checksum(catalog, site):
    catalog.run("publish", "parks", f"City parks (1).parquet={PARKS}")
    catalog.run("publish", "parks", f"City parks (1).parquet={UPDATE}")
    assert check_links(site / "parks") == {"City parks (1).parquet": UPDATE.read_bytes()}
    assert list(check_links(catalog.root / "parks")) == ["City parks (1).parquet"]

    catalog.run("config", "set", "downloads", "gpkg")
    catalog.run("publish", "rows", PARKS, "--incremental", "--key", "id")
    catalog.run("publish", "rows", f"parks.parquet={UPDATE}")
    assert list(check_links(site / "rows")) == ["rows.gpkg", "parks.parquet"]
    catalog.run("rollback", "rows", "1.0.0")
    assert pq.read_table(pa.BufferReader(check_links(site / "rows")["parks.parquet"])).num_rows == 100

    catalog.run("config", "set", "current_files", "false")
    catalog.run("sync")
    assert check_links(site / "parks")["City parks (1).parquet"].startswith(UPDATE.read_bytes())


def test_serve_puts_an_incremental_asset_together(catalog, serve, tmp_path):
    catalog.run("publish", "rows", PARKS, "--incremental", "--key", "id")
    catalog.run("publish", "rows", f"parks.parquet={UPDATE}")
    address = f"{serve(catalog).url}/rows/parks.parquet"

    def ids():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as reply:
            return pq.read_table(pa.BufferReader(reply.read()))["id"].to_pylist()

    assert sorted(ids()) == sorted(pq.read_table(UPDATE)["id"].to_pylist())
    catalog.run("purge", "rows", "--feature", 7, "-m", "private", "--yes")
    assert not list((catalog.root / ".portolan/derived").rglob("*.parquet"))
    assert len(ids()) == 109


def test_tiles_have_every_feature_but_the_purged(catalog, site, tmp_path):
    need_gdal()
    if not shutil.which("tippecanoe"):
        pytest.skip("tippecanoe is not on the PATH")
    shapes = [*points(40), shapely.box(5, 52, 5.00001, 52.00001).wkb, shapely.LineString([(9, 9), (9.00001, 9)]).wkb]
    catalog.run("config", "set", "downloads", "gpkg,geojson,csv,parquet,pmtiles")
    source = write(tmp_path / "a.parquet", {"id": range(42), "geometry": shapes})
    catalog.run("publish", "trees", source, "--incremental", "--key", "id")
    catalog.run("purge", "trees", "--feature", 7, "-m", "private", "--yes")
    catalog.run("publish", "single", write(tmp_path / "b.parquet", {"id": [1], "geometry": points(1)}), "--optimize")
    for name, ids in {"trees": set(range(42)) - {7}, "single": {1}}.items():
        layer = ogrinfo(site / f"{name}/versions/latest/{name}.pmtiles")
        assert {feature["properties"]["id"] for feature in layer["features"]} == ids
    check_links(site / "trees")
    assert not any(str(tmp_path).encode() in data for data in tree(site / "trees/versions/latest").values())

    command = [sys.executable, "-c", "from rashid.cli import main; main()", "check", "--json", site]
    findings = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)["findings"]
    assert [f for f in findings if f["severity"].lower() == "error"] == []


def test_tiles_that_cannot_be_made_again_are_deleted(catalog, site, tmp_path, monkeypatch):
    program = tmp_path / "bin/tippecanoe"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho tiles >trees.pmtiles\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{shutil.which('portolan').removesuffix('portolan')}")
    catalog.run("config", "set", "downloads", "csv,pmtiles")
    tiles = site / "trees/versions/latest/trees.pmtiles"
    catalog.publish("trees", id=[1], geometry=points(1))
    assert tiles.exists()

    program.write_text("#!/bin/sh\necho out of room >&2; exit 1\n")
    failure = catalog.run(
        "publish", "trees", write(tmp_path / "data.parquet", {"id": [2], "geometry": points(1)}), ok=False
    )
    assert "out of room" in failure["message"]
    assert not tiles.exists()
    assert "trees.csv" in check_links(site / "trees")
    assert "pmtiles" not in (site / "trees/collection.json").read_text()

    program.unlink()
    assert "tippecanoe" in catalog.run("sync")["notes"]
    catalog.run("drift", "--exit-code")
