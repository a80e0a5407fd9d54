"""Declared columns, as engines and readers see them."""

import datetime
import decimal
import json
import sqlite3

import geopandas
import pyarrow as pa
import pytest
import shapely
from harness import Catalog, points, portolan, write


def declare(catalog, **settings):
    """Set each COLUMN__PART, or unset one that is None."""
    for key, value in settings.items():
        name = "collections.c.missing" if key == "missing" else "collections.c.columns." + key.replace("__", ".")
        catalog.run("config", *(["unset", name] if value is None else ["set", name, value]))


def sheet(folder, name, start=0, **columns):
    """Write a CSV file of points."""
    rows = enumerate(zip(*columns.values(), strict=True), start)
    lines = [",".join([*columns, "lon", "lat"]), *(",".join([*row, f"5.{i}1", "52.1"]) for i, row in rows)]
    (folder / name).write_text("\n".join(lines) + "\n")
    return folder / name


def values(catalog, column, version=None):
    return sorted(catalog.scan("c", version)[column].to_pylist(), key=repr)


def ids(catalog):
    return {field.name: field.field_id for field in catalog.table("c").schema().fields}


def stac(catalog):
    return {c["name"]: c for c in json.loads((catalog.root / "c/collection.json").read_text())["table:columns"]}


@pytest.fixture
def city(tmp_path):
    portolan("init", tmp_path / "city")
    return Catalog(tmp_path / "city")


TEXT = {"lot": ["12", "13"], "depth": ["2", "-9999"], "seen": ["01/02/2024", "unknown"], "price": ["1.5", "20"]}


@pytest.mark.parametrize("extension", ["csv", "geojson", "gpkg", "shp", "fgb", "parquet"])
def test_types_and_marks_in_every_format(city, tmp_path, extension):
    declare(city, lot__type="string", depth__type="float64", seen__format="DD/MM/YYYY", missing="unknown,-9999")
    declare(city, price__type="decimal(6,2)")
    typed = {**TEXT, "lot": [12, 13], "depth": [2, -9999], "price": [1.5, 20.0]}

    def export(**changes):
        path = tmp_path / f"a.{extension}"
        frame = geopandas.GeoDataFrame({**typed, **changes}, geometry=shapely.from_wkb(points(2)), crs=4326)
        if extension == "csv":
            return sheet(tmp_path, path.name, **{**TEXT, **{k: list(map(str, v)) for k, v in changes.items()}})
        (frame.to_parquet if extension == "parquet" else frame.to_file)(path)
        return path

    city.run("publish", "c", export())
    assert values(city, "lot") == ["12", "13"]
    assert repr(values(city, "depth")) == "[2.0, None]"
    assert values(city, "seen") == [None, datetime.date(2024, 2, 1)]
    assert values(city, "price") == [decimal.Decimal("1.50"), decimal.Decimal("20.00")]
    assert not city.run("publish", "c", tmp_path / f"a.{extension}")["published"]
    assert city.run("publish", "c", export(depth=[2.5, 3.0]))["version"] == "1.1.0"
    refusal = city.run("publish", "c", export(depth=["deep", "deep"]), ok=False)
    assert 'row 1: "deep" in column "depth"' in refusal["message"]


def test_a_new_declaration_reaches_stored_files(city, tmp_path):
    city.run("publish", "c", sheet(tmp_path, "a.csv", depth=["1", "-9999"]))
    city.run("publish", "c", sheet(tmp_path, "b.csv", 5, depth=["3"]))
    declare(city, missing="-9999")
    assert city.run("publish", "c")["changes"] == ["a.csv"]
    assert values(city, "depth") == [1, 3, None]
    declare(city, depth__type="float64")
    assert city.run("publish", "c", tmp_path / "a.csv")["version"] == "2.0.0"
    assert not city.run("publish", "c")["published"]
    declare(city, missing=None)
    city.run("publish", "c")
    assert repr(values(city, "depth")) == "[-9999.0, 1.0, 3.0]"
    declare(city, depth__type="date")
    assert (
        "again, because its declared columns have changed: a.csv: row 1"
        in city.run("publish", "c", ok=False)["message"]
    )


def test_a_rename_keeps_the_field(city, tmp_path):
    city.run("config", "set", "collections.c.key", "n")
    city.run("publish", "c", sheet(tmp_path, "a.csv", n=["1"], straat=["Kade"]))
    city.run("publish", "c", write(tmp_path / "b.parquet", {"n": [2], "straat": ["Dijk"]}))
    first = ids(city)["straat"]
    declare(city, street__was="straat")
    done = city.run("publish", "c", sheet(tmp_path, "a.csv", n=["1"], street=["Quay"]))
    assert (done["version"], done["reasons"]) == ("2.0.0", ['column "straat" was renamed to "street"'])
    assert ids(city)["street"] == first
    assert values(city, "street") == ["Dijk", "Quay"]
    assert values(city, "straat", "1.1.0") == ["Dijk", "Kade"]
    assert city.query("c", "SELECT street FROM t ORDER BY 1") == [("Dijk",), ("Quay",)]
    difference = json.dumps(city.run("diff", "c", "1.1.0", "2.0.0"))
    assert '{"name": "street", "change": "renamed", "from": "straat", "to": "street"}' in difference
    assert "renamed straat to street" in (city.root / "c/CHANGELOG.md").read_text()

    # The stored files keep their names when the declaration goes, and the old name is free for a new column.
    declare(city, street__was=None, missing="?")
    city.run("publish", "c", sheet(tmp_path, "a.csv", n=["1"], street=["Quay"], straat=["new"]))
    assert (values(city, "street"), values(city, "straat")) == (["Dijk", "Quay"], ["new", None])
    assert ids(city)["street"] == first != ids(city)["straat"]

    city.run("rollback", "c", "1.1.0")
    city.run("publish", "c", sheet(tmp_path, "a.csv", n=["1"], straat=["Wal"]))
    assert (ids(city)["straat"], values(city, "straat")) == (first, ["Dijk", "Wal"])
    city.run("verify")


@pytest.mark.parametrize("left", ["straat", None])
def test_a_rename_back(city, tmp_path, left):
    city.run("publish", "c", sheet(tmp_path, "a.csv", straat=["Kade"]))
    first = ids(city)["straat"]
    declare(city, street__was="straat")
    assert city.run("publish", "c")["version"] == "2.0.0"
    declare(city, street__was=left, straat__was="street")
    assert city.run("publish", "c")["reasons"] == ['column "street" was renamed to "straat"']
    assert (ids(city)["straat"], values(city, "straat")) == (first, ["Kade"])
    assert not city.run("publish", "c", tmp_path / "a.csv")["published"]


def test_a_name_passes_on_and_a_swap_is_refused(city, tmp_path):
    city.run("publish", "c", sheet(tmp_path, "a.csv", a=["x"], b=["y"]))
    before = ids(city)
    declare(city, a__was="b", b__was="a")
    assert "trade names" in city.run("publish", "c", ok=False)["message"]
    declare(city, b__was=None, old__was="a")
    city.run("publish", "c")
    assert (ids(city)["old"], ids(city)["a"]) == (before["a"], before["b"])
    assert (values(city, "old"), values(city, "a")) == (["x"], ["y"])
    assert city.run("publish", "c", sheet(tmp_path, "a.csv", old=["p"], a=["q"]))["version"] == "2.1.0"
    assert (values(city, "old"), values(city, "a"), ids(city)["a"]) == (["p"], ["q"], before["b"])


def test_a_rename_on_a_branch(tmp_path):
    portolan("init", tmp_path / "city", "--backend", "nessie")
    city = Catalog(tmp_path / "city")
    city.run("publish", "c", sheet(tmp_path, "a.csv", straat=["Kade"]))
    first = ids(city)["straat"]
    city.run("branch", "dev")
    city.run("publish", "c", sheet(tmp_path, "b.csv", 5, straat=["Dijk"]))
    declare(city, street__was="straat")
    city.run("publish", "c", "--ref", "dev", sheet(tmp_path, "a.csv", street=["Kade"]))
    assert values(city, "straat") == ["Dijk", "Kade"]
    assert "declared rename" in json.dumps(city.run("merge", "dev", ok=False))
    city.run("publish", "c", tmp_path / "a.csv")
    city.run("publish", "c", "--ref", "dev", sheet(tmp_path, "d.csv", 8, street=["Wal"]))
    city.run("merge", "dev")
    assert (ids(city)["street"], values(city, "street")) == (first, ["Dijk", "Kade", "Wal"])


def test_descriptions_and_units(city, tmp_path):
    city.run("publish", "c", sheet(tmp_path, "a.csv", depth=["1"]))
    declare(city, depth__description="Below <b>ground</b> | level", depth__unit="m")
    done = city.run("publish", "c")
    assert (done["version"], done["changes"]) == ("1.1.0", [])
    assert city.table("c").schema().find_field("depth").doc == "Below <b>ground</b> | level (unit: m)"
    assert (stac(city)["depth"]["description"], stac(city)["depth"]["unit"]) == ("Below <b>ground</b> | level", "m")
    assert "Below &lt;b&gt;ground" in (city.root / "c/index.html").read_text()
    assert "| depth | int64 | m | Below" in (city.root / "c/README.md").read_text()
    assert not city.run("publish", "c")["published"]
    declare(city, depth__description=None, depth__unit=None)
    city.run("publish", "c")
    assert stac(city)["depth"] == {"name": "depth", "type": "int64"}


def test_files_own_descriptions_are_kept(city, tmp_path):
    field = pa.field("depth", pa.timestamp("ms"), metadata={"description": "When", "units": "s"})
    write(tmp_path / "a.parquet", pa.table([[1]], schema=pa.schema([field])))
    geopandas.GeoDataFrame({"lot": ["a"]}, geometry=[shapely.Point(5, 52)], crs=4326).to_file(tmp_path / "b.gpkg")
    with sqlite3.connect(tmp_path / "b.gpkg") as db:
        db.execute("CREATE TABLE gpkg_data_columns (table_name, column_name, name, title, description)")
        db.execute("INSERT INTO gpkg_data_columns VALUES ('b', 'lot', NULL, 'Lot', 'Number in the register')")
    db.close()
    city.run("publish", "c", tmp_path / "a.parquet", tmp_path / "b.gpkg")
    assert stac(city)["depth"] == {"name": "depth", "type": "datetime", "description": "When", "unit": "s"}
    assert city.table("c").schema().find_field("lot").doc == "Number in the register"
    assert not city.run("publish", "c", tmp_path / "b.gpkg")["published"]


def test_declarations_travel(city, tmp_path):
    city.run("config", "set", "remote", tmp_path / "remote")
    declare(city, depth__type="float64", **{"no.1__type": "string"}, missing="-9999")
    city.run("publish", "c", sheet(tmp_path, "a.csv", depth=["1"]))
    portolan("clone", tmp_path / "remote", tmp_path / "copy")
    copy = Catalog(tmp_path / "copy")
    assert copy.run("config", "get", "collections.c.columns.no.1.type")["value"] == "string"
    declare(city, depth__unit="m")
    city.run("sync")
    copy.run("publish", "c", sheet(tmp_path, "b.csv", 5, depth=["-9999"], **{"no.1": ["7"]}))
    assert (repr(values(copy, "depth")), values(copy, "no.1")) == ("[1.0, None]", ["7", None])
    assert stac(copy)["depth"]["unit"] == "m"


def test_an_incremental_collection_follows_declarations(city, tmp_path):
    export = {"n": ["1", "2"], "straat": ["Kade", "Dijk"], "depth": ["1", "-9999"]}
    city.run("publish", "c", sheet(tmp_path, "a.csv", **export), "--incremental", "--key", "n")
    first = ids(city)["straat"]
    declare(city, missing="-9999")
    assert city.run("publish", "c")["features"]["changed"] == 1
    assert not city.run("publish", "c")["published"]
    assert not city.run("publish", "c", tmp_path / "a.csv")["published"]
    declare(city, street__was="straat", depth__unit="m")
    assert city.run("publish", "c", tmp_path / "a.csv")["reasons"] == ['column "straat" was renamed to "street"']
    changes = sheet(tmp_path, "changes.csv", 5, change=["added"], n=["3"], street=["Wal"], depth=["-9999"])
    city.run("publish", "c", "--changes", changes)
    assert (values(city, "street"), values(city, "depth")) == (["Dijk", "Kade", "Wal"], [1, None, None])
    declare(city, straat__was="street")
    assert "each other's former names" in city.run("publish", "c")["notes"]
    declare(city, street__was=None)
    assert city.run("publish", "c")["version"] == "3.0.0"
    assert (ids(city)["straat"], values(city, "straat")) == (first, ["Dijk", "Kade", "Wal"])
    assert len(city.run("history", "c", "1")["changes"]) == 1
    city.run("verify")


def test_an_engine_writes_after_a_rename(city, tmp_path):
    city.run("publish", "c", write(tmp_path / "a.parquet", {"straat": ["Kade"]}))
    first = ids(city)["straat"]
    declare(city, street__was="straat", street__description="Its name")
    city.run("publish", "c")
    city.table("c").append(pa.table({"street": ["Dijk"]}))
    assert city.run("release", "c")["version"] == "2.1.0"
    assert (ids(city)["street"], values(city, "street")) == (first, ["Dijk", "Kade"])
    assert stac(city)["street"]["description"] == "Its name"
    assert not city.run("publish", "c")["published"]


def test_a_rename_is_rebased(city, tmp_path):
    city.run("config", "set", "remote", tmp_path / "remote")
    city.run("publish", "c", sheet(tmp_path, "a.csv", straat=["Kade"]))
    first = ids(city)["straat"]
    portolan("clone", tmp_path / "remote", tmp_path / "copy")
    Catalog(tmp_path / "copy").run("publish", "c", sheet(tmp_path, "b.csv", 5, other=["x"]))
    city.run("config", "unset", "remote")
    declare(city, street__was="straat")
    city.run("publish", "c", sheet(tmp_path, "a.csv", street=["Kade"], own=["y"]))
    city.run("config", "set", "remote", tmp_path / "remote")
    city.run("sync", "--rebase")
    assert (ids(city)["street"], values(city, "street")) == (first, ["Kade", None])
    assert (values(city, "other"), values(city, "own")) == (["x", None], ["y", None])
