"""Real and awkward files from other producers, against values measured independently."""

import json

import pyarrow.parquet as pq
import pytest
import shapely
from harness import SAMPLES, duck, samples, tree

EXPECTED = SAMPLES / "corpus/expected.json"
ENTRIES = [e for e in json.loads(EXPECTED.read_text()) if "parquet" in e["file"].lower()] if EXPECTED.exists() else [{}]

# The files whose pages engines cannot read in place, and the column that the refusal names.
REFUSED = {
    "bng_two_geometries_brotli.parquet": "centroid",
    "decimal_dictionary_allnull.parquet": "remarks",
    "ewkb.parquet": "geometry",
    "geoarrow_multipolygon.parquet": "geometry",
    "int96_impala.parquet": "timestamp_col",
    "timestamp_ns.parquet": "seen",
    "uint64.parquet": "s2_cell",
}


def plain(value):
    return value.decode() if isinstance(value, bytes) and value.isascii() else value


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.get("file"))
def test_parquet(catalog, tmp_path, entry):
    source = samples("corpus") / entry["file"]
    if entry["file"] in REFUSED:
        error = catalog.run("publish", "t", source, ok=False)
        assert error["type"] == "unsupported"
        assert f'column "{REFUSED[entry["file"]]}"' in error["message"]
        assert not tree(catalog.root)
        return
    published = catalog.run("publish", "t", source)
    rows, original = catalog.scan("t"), pq.read_table(source)
    assert published["rows"] == rows.num_rows == entry["rows"]
    assert rows.column_names == original.column_names
    assert set(rows.column_names) - {entry["geometry"], *entry.get("optional_columns", [])} == set(entry["columns"])
    if entry["file"] == "nested.parquet":  # PyIceberg reads a null list of structs as an empty one
        from_source = duck().execute("SELECT sources FROM read_parquet(?)", [str(source)]).fetchall()
        assert catalog.query("t", "SELECT sources FROM t") == from_source
        rows = rows.drop_columns("sources")
    for name in rows.column_names:
        assert list(map(plain, rows[name].to_pylist())) == list(map(plain, original[name].to_pylist())), name
    for name, values in entry.get("sample_values", {}).items():
        assert set(values) <= set(map(str, rows[name].to_pylist()))
    if entry["file"] != "case_only_columns.parquet":  # DuckDB cannot tell those apart
        assert len(catalog.query("t", "SELECT hash(t) FROM t")) == entry["rows"]
    if entry["geometry"]:
        geometries = shapely.from_wkb(rows[entry["geometry"]].to_pylist())
        assert shapely.get_num_coordinates(geometries).sum() == entry["vertex_count"]
        check_extent(catalog.run("info", "t"), entry, published["notes"])
    (stored,) = (catalog.root / ".portolan/warehouse/portolake/t/data").iterdir()
    assert duck().execute("SELECT count(*) FROM read_parquet(?)", [str(stored)]).fetchall() == [(entry["rows"],)]
    catalog.run("restore", "t", "--output", tmp_path / "out")
    assert (tmp_path / "out/t" / entry["file"]).read_bytes() == source.read_bytes()


def check_extent(info, entry, notes):
    if entry["crs"] in ("OGC:CRS84", "EPSG:4326") and entry["bbox_wgs84"]:
        assert info["bbox"] == pytest.approx(entry.get("bbox_wgs84_crossing", entry["bbox_wgs84"]))
    else:
        assert info["bbox"] is None
        assert entry["file"] in notes
    if entry["crs"]:
        assert info["crs"] == entry["crs"]
