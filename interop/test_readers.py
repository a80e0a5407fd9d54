"""Workbooks, curves, spherical edges and the formats that GDAL reads, as other programs write them."""

import datetime
import math
import shutil
import sqlite3
import subprocess
from pathlib import Path

import geopandas
import openpyxl
import pyarrow.parquet as pq
import pytest
import shapely
from harness import need_gdal, portolan, write
from openpyxl.utils.datetime import CALENDAR_MAC_1904

STOPS = geopandas.GeoDataFrame(
    {"code": ["00501", "01001"], "n": [1.5, 2.0]}, geometry=shapely.points([(5.11, 52.07), (5.13, 52.09)]), crs=4326
)


def test_a_workbook_gives_away_only_its_sheet(catalog, tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    day, moment = datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31, 8, 30, 15)
    for row in (["Stops"], [], ["code", "day", "at", "lat", "lon"], ["00501", day, moment, 52.07, 5.11]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    catalog.run("publish", "whole", tmp_path / "a.xlsx")
    got = catalog.scan("whole").select(["code", "day", "at", "geometry"]).to_pylist()
    assert got == [{"code": "00501", "day": day, "at": moment, "geometry": shapely.Point(5.11, 52.07).wkb}]

    private = book.create_sheet("pay")
    private.append(["Jo", 1000])
    private.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    catalog.run("publish", "part", tmp_path / "a.xlsx")
    catalog.run("restore", "part", "--output", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out/part").iterdir()] == ["a_Sheet.parquet"]


def test_plain_parquet_gets_points_when_asked(catalog, tmp_path):
    source = write(tmp_path / "a.parquet", {"lat": [52.07], "lon": [5.11]})
    assert '--x "lon" --y "lat"' in catalog.run("publish", "t", source)["notes"]
    catalog.run("publish", "t", source, "--x", "lon", "--y", "lat")
    write(source, {"lat": [52.08], "lon": [5.12]})
    catalog.run("publish", "t", source)
    assert catalog.scan("t").to_pylist() == [{"lat": 52.08, "lon": 5.12, "geometry": shapely.Point(5.12, 52.08).wkb}]


@pytest.mark.parametrize("optimize", [False, True])
def test_spherical_edges_are_found_where_they_run(catalog, tmp_path, optimize):
    lines = [shapely.LineString([(-x, 50), (x, 50)]).wkb for x in (60, 10)]
    geo = {"edges": "spherical", "bbox": [-60, 50, 60, 50]}
    source = write(tmp_path / "a.parquet", {"id": [1, 2], "geometry": lines}, geo)
    portolan("init", catalog.root, "--remote", tmp_path / "site")
    catalog.run("publish", "t", source, f"--optimize={optimize}")
    assert catalog.run("info", "t")["bbox"] == pytest.approx([-60, 50, 60, 67.2395], abs=1e-3)
    portolan("pull", tmp_path / "site", "t", "--bbox=-1,66,1,68", "--output", tmp_path / "out")
    assert pq.read_table(tmp_path / "out/t/a.parquet")["id"].to_pylist() == [1]


@pytest.mark.parametrize("name", ["a.gpkg", "a.fgb", "a.parquet"])
def test_a_circle_keeps_its_area(catalog, tmp_path, name):
    need_gdal()
    circle = "CURVEPOLYGON(CIRCULARSTRING(155000 463000,155200 463000,155000 463000))"
    (tmp_path / "a.csv").write_text(f'id,WKT\n1,"MULTISURFACE({circle})"\n')
    if name == "a.parquet":
        subprocess.run(["ogr2ogr", "-f", "SQLite", "a.db", "a.csv"], cwd=tmp_path, check=True)
        with sqlite3.connect(tmp_path / "a.db") as database:
            write(tmp_path / name, {"geometry": [database.execute("SELECT geometry FROM a").fetchone()[0]]})
    else:
        subprocess.run(["ogr2ogr", name, "a.csv", "-lco", "SPATIAL_INDEX=NO"], cwd=tmp_path, check=True)
    assert "within 1 cm" in catalog.run("publish", "t", tmp_path / name, "--crs", "28992")["notes"]
    table = catalog.scan("t")
    shape = shapely.from_wkb(table["geom" if name == "a.gpkg" else "geometry"][0].as_py())
    assert shape.geom_type == "MultiPolygon" and math.pi * 99.99**2 < shape.area < math.pi * 100**2
    catalog.run("restore", "t", "--output", tmp_path / "out")
    assert (tmp_path / "out/t" / name).read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize("name", ["a.gml", "a.tab", "a.mif", "a.gdb"])
def test_formats_through_gdal_come_back_whole(catalog, tmp_path, name):
    need_gdal()
    (tmp_path / "in").mkdir()
    STOPS.to_file(tmp_path / "in" / name, driver="OpenFileGDB" if name == "a.gdb" else None)
    catalog.run("publish", "t", tmp_path / "in" / name)
    assert catalog.run("info", "t")["bbox"] == pytest.approx([5.11, 52.07, 5.13, 52.09], abs=1e-4)
    assert catalog.scan("t").select(["code", "n"]).sort_by("n").to_pydict() == {"code": list(STOPS.code), "n": [1.5, 2]}
    catalog.run("restore", "t", "--output", tmp_path / "out")
    assert list(geopandas.read_file(tmp_path / "out/t" / name).n) == [1.5, 2]


def test_without_gdal_the_message_says_how_to_get_it(catalog, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(shutil.which("portolan") or "").parent))
    STOPS.to_file(tmp_path / "a.gml")
    message = catalog.run("publish", "t", tmp_path / "a.gml", ok=False)["message"]
    assert "apt install gdal-bin" in message and "--raw" in message
    (tmp_path / "a.kml").write_text("<kml/>")
    assert "GDAL" in catalog.run("publish", "t", tmp_path / "a.gml", tmp_path / "a.kml", ok=False)["message"]
    STOPS.to_wkt().to_excel(tmp_path / "b.xlsx", index=False)
    assert catalog.run("publish", "t", tmp_path / "b.xlsx")["rows"] == 2
