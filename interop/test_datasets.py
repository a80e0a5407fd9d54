"""Datasets of several files, and files of several layers."""

import json
import shutil
import struct
import urllib.request

import geopandas
import pyproj
import pytest
import shapely
from harness import Catalog, portolan, tree

needs_gdal = pytest.mark.skipif(not shutil.which("ogr2ogr"), reason="GDAL is not installed")
RD = pyproj.CRS(28992).to_wkt("WKT1_ESRI")
WGS84 = pyproj.CRS(4326).to_wkt("WKT1_ESRI")


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def tiff(bands=1, bits=8, fill=b"\0"):
    """Return a TIFF of 2 by 2 pixels that says nothing of its place."""
    pixels = fill * (4 * bands * bits // 8)
    tags = {256: 2, 257: 2, 258: bits, 273: 8, 277: bands, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(pixels)) + pixels + struct.pack("<H", len(tags)) + entries + b"\0" * 4


def layer(path, name, *values, **options):
    shapes = [shapely.Point(5 + i / 100, 52) for i in range(len(values))]
    geopandas.GeoDataFrame({"name": values}, geometry=shapes, crs=4326).to_file(path, layer=name, **options)
    return path


def restored(catalog, tmp_path, collection="c"):
    shutil.rmtree(tmp_path / "out", ignore_errors=True)
    catalog.run("restore", collection, "--output", tmp_path / "out")
    return tree(tmp_path / "out" / collection)


def test_a_zarr_store_comes_back_whole(catalog, tmp_path, serve):
    files = {".zgroup": "{}", ".zmetadata": "{}", "versions/.zarray": "{}", "versions/0": "a", "versions/1": "b"}
    store = put(tmp_path / "in/a.zarr", files)
    portolan("init", catalog.root)
    catalog.run("config", "set", "remote", tmp_path / "remote")
    catalog.run("publish", "c", store)
    # A chunk that has gone must not carry over, or its old values would show.
    (store / "versions/1").unlink()
    done = catalog.run("publish", "c", store)
    assert (done["removed"], done["changes"]) == (["a.zarr/versions/1"], [])
    assert restored(catalog, tmp_path) == tree(store.parent)
    put(store, {".secret": "x"})
    assert not catalog.run("publish", "c", store.parent)["published"]
    (store / ".secret").unlink()
    (tmp_path / "pulled").mkdir()
    portolan("pull", tmp_path / "remote", "c", cwd=tmp_path / "pulled")
    assert tree(tmp_path / "pulled/c/a.zarr") == tree(store) == tree(tmp_path / "remote/c/a.zarr")
    shutil.copytree(store, catalog.root / "rain/b.zarr")
    assert catalog.run("add", catalog.root / "rain")["collections"][0]["collection"] == "rain"
    catalog.run("verify")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{serve(catalog).url}/c/a.zarr/.zgroup"
    ) as got:
        assert got.read() == b"{}"


@needs_gdal
def test_a_geodatabase_is_one_dataset(catalog, tmp_path):
    folder = layer(put(tmp_path / "in", {"x": "x"}) / "city.gdb", "parks", "a", "b", driver="OpenFileGDB")
    (tmp_path / "in/x").unlink()
    assert catalog.run("publish", "c", folder)["rows"] == 2
    assert not catalog.run("publish", "c", folder.parent)["published"]
    assert restored(catalog, tmp_path) == tree(folder.parent)
    layer(folder, "parks", "c", driver="OpenFileGDB", mode="a")
    assert catalog.run("publish", "c", folder)["rows"] == 3
    catalog.run("config", "set", "collections.c.columns.title.was", "name")
    catalog.run("publish", "c")
    assert sorted(catalog.scan("c")["title"].to_pylist()) == ["a", "b", "c"]
    assert restored(catalog, tmp_path) == tree(folder.parent)


@needs_gdal
def test_a_geodatabase_gives_away_no_other_layer(catalog, tmp_path):
    folder = layer(tmp_path / "city.gdb", "parks", "a", driver="OpenFileGDB")
    layer(folder, "owners", "private", driver="OpenFileGDB")
    assert catalog.run("publish", "c", folder, "--layer", "parks")["changes"] == ["city_parks.parquet"]
    assert not catalog.run("publish", "c", folder)["published"]
    layer(folder, "parks", "b", driver="OpenFileGDB", mode="a")
    assert catalog.run("publish", "c", folder)["rows"] == 2
    assert len(restored(catalog, tmp_path)) == 1
    catalog.run("publish", "c", folder, "--keep-source")
    layer(folder, "owners", "another", driver="OpenFileGDB", mode="a")
    catalog.run("publish", "c", folder)
    restored(catalog, tmp_path)
    assert tree(tmp_path / "out/c/city.gdb") == tree(folder)


@needs_gdal
def test_a_purge_tells_two_geodatabases_apart(catalog, tmp_path):
    def export(*names):
        shutil.rmtree(tmp_path / "city.gdb", ignore_errors=True)
        return layer(tmp_path / "city.gdb", "parks", *names, driver="OpenFileGDB")

    catalog.run("publish", "c", export("a"))
    catalog.run("publish", "c", export("a", "private"))
    catalog.run("publish", "c", export("b"))
    catalog.run("purge", "c", "1.1.0", "-m", "a name", "--yes")
    assert "purged" in catalog.run("publish", "c", export("a", "private", "d"), ok=False)["message"]
    assert catalog.run("publish", "c", export("c"))["published"]


def test_a_geodatabase_can_be_stored_unread(catalog, tmp_path):
    folder = layer(tmp_path / "city.gdb", "parks", "a", driver="OpenFileGDB")
    catalog.run("publish", "c", folder, "--raw")
    layer(folder, "parks", "wrong", driver="OpenFileGDB", mode="a")
    catalog.run("publish", "c", folder)
    catalog.run("rollback", "c", "1.0.0")
    layer(folder, "parks", "mended", driver="OpenFileGDB", mode="a")
    assert catalog.run("publish", "c", folder)["version"] == "1.2.0"
    restored(catalog, tmp_path)
    assert tree(tmp_path / "out/c/city.gdb") == tree(folder)


def test_a_raster_and_its_side_files(catalog, tmp_path):
    files = {"a.tif": tiff(), "a.TFW": "1\r\n0\r\n0\r\n-1\r\n5,5\r\n52,5\r\n", "a.prj": WGS84, "a.tif.ovr": tiff()}
    folder = put(tmp_path / "in", files)
    catalog.run("publish", "c", folder / "a.tif")
    assert catalog.run("info", "c")["bbox"] == [5, 51, 7, 53]
    assert not catalog.run("publish", "c", folder)["published"]
    assert not catalog.run("publish", "c", folder / "a.prj")["published"]

    # A side file can be named alone, and the pixels are not stored again.
    stored = set((catalog.root / ".portolan").rglob("a-*.tif"))
    put(folder, {"a.tif.aux.xml": "<PAMDataset><GeoTransform>6, 1, 0, 54, 0, -1</GeoTransform></PAMDataset>"})
    assert catalog.run("publish", "c", folder / "a.tif.aux.xml")["version"] == "1.1.0"
    assert catalog.run("info", "c")["bbox"] == [6, 52, 8, 54]
    assert set((catalog.root / ".portolan").rglob("a-*.tif")) == stored
    assert restored(catalog, tmp_path) == tree(folder)
    catalog.run("verify")

    for change, reason in [
        ({"a.tif": tiff(fill=b"\1")}, None),
        ({"a.tif": tiff(bands=3)}, "the count of bands in a.tif changed from 1 to 3"),
        ({"a.tif": tiff(bands=3, bits=16)}, "the data type of a.tif changed from uint8 to uint16"),
        ({"a.prj": pyproj.CRS(4258).to_wkt()}, "the CRS of a.tif changed from EPSG:4326 to EPSG:4258"),
    ]:
        done = catalog.run("publish", "c", put(folder, change) / "a.tif")
        assert (done["published"], done["reasons"]) == (True, [reason] * bool(reason))
    assert catalog.run("publish", "c", f"b.tif={put(folder, {'a.tif': tiff()}) / 'a.tif'}", "--replace")["breaking"]
    assert {path.name for path in restored(catalog, tmp_path)} == {
        n.replace("a.", "b.", 1) for n in map(str, tree(folder))
    }


def test_a_csv_file_and_its_side_files(catalog, tmp_path):
    files = {"a.csv": "p,q,zone,depth\n135993,453560,10,2\n", "a.csvt": '"CoordX","CoordY","String(4)","Real(5,2)"'}
    folder = put(tmp_path / "in", {**files, "a.prj": RD})
    catalog.run("publish", "c", folder / "a.csv")
    assert catalog.run("info", "c")["crs"] == "EPSG:28992"
    assert json.dumps(catalog.scan("c").select(["zone", "depth"]).to_pylist()) == '[{"zone": "10", "depth": 2.0}]'
    assert restored(catalog, tmp_path) == tree(folder)
    put(folder, {"a.csvt": "CoordX,CoordY,String"})
    assert ".csvt lists 3 types" in catalog.run("publish", "c", folder, ok=False)["message"]
    put(folder, {".portolanignore": "*.csvt"})
    assert catalog.run("publish", "c", folder, "--x", "p", "--y", "q")["removed"] == ["a.csvt"]


@pytest.mark.parametrize("backend", ["iceberg", "nessie"])
def test_all_layers(tmp_path, backend):
    portolan("init", tmp_path / "catalog", "--backend", backend)
    catalog = Catalog(tmp_path / "catalog")
    path = layer(layer(tmp_path / "city.gpkg", "parks", "a"), "Bus stops (2.0)", "b", "c")

    def publish():
        done = catalog.run("publish", "city", path, "--all-layers")["collections"]
        return {each["collection"]: (each["version"], each["rows"]) for each in done}

    assert publish() == {"city/parks": ("1.0.0", 1), "city/Bus_stops_2_0": ("1.0.0", 2)}
    layer(path, "parks", "a", "d")
    assert publish() == {"city/parks": ("1.1.0", 2), "city/Bus_stops_2_0": ("1.0.0", 2)}
    catalog.run("config", "set", "collections.city/parks.columns.title.was", "name")
    assert catalog.run("publish", "city/parks")["version"] == "2.0.0"
    assert not catalog.run("publish", "city/parks")["published"]
    layer(path, "parks", "e")
    assert publish()["city/parks"] == ("2.1.0", 1)
    assert catalog.scan("city/parks")["title"].to_pylist() == ["e"]
