"""An incremental collection: every version equals its export in each client, and costs what changed."""

import json
import random
import shutil
import sqlite3
from collections import Counter

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from harness import Catalog, duck, portolan, tree, write
from pyiceberg.table import StaticTable
from test_spark import attach

BACKENDS = pytest.mark.parametrize("backend", ["iceberg", "nessie"])


class Register:
    """Parcels that are edited each night, and exported in another order."""

    def __init__(self, folder, count=2000):
        self.random = random.Random(7)
        self.path = folder / "exports" / "parcels.parquet"
        self.last = 0
        self.rows = [self.new() for _ in range(count)]

    def new(self):
        self.last += 1
        place = shapely.Point(5 + self.random.random(), 52 + self.random.random())
        return {"id": self.last, "owner": f"owner-{self.random.getrandbits(64):x}", "geometry": place.wkb}

    def edit(self, each=3):
        self.random.shuffle(self.rows)
        self.rows[:each] = [self.new() for _ in range(each)]
        for row in self.rows[each : 2 * each]:
            row["owner"] += "+"
        return self

    def export(self):
        self.random.shuffle(self.rows)
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        return write(self.path, {name: [row.get(name) for row in self.rows] for name in names})


def bag(rows):
    """Count rows, leaving out their nulls and the box that a converted file gets."""
    rows = rows.to_pylist() if isinstance(rows, pa.Table) else rows
    return Counter(repr(sorted((k, v) for k, v in row.items() if v is not None and k != "bbox")) for row in rows)


def read_with_both(metadata):
    connection = duck()
    connection.execute("SET enable_geoparquet_conversion = false")
    rows = bag(connection.execute("FROM iceberg_scan(?)", [str(metadata)]).to_arrow_table())
    assert bag(StaticTable.from_metadata(str(metadata)).scan().to_arrow()) == rows
    return rows


def rows_at(root, version):
    return read_with_both(root / f"parcels/versions/metadata/{version}.metadata.json")


def start(tmp_path, backend="iceberg", count=2000):
    portolan("init", tmp_path / "catalog", "--backend", backend, "--remote", tmp_path / "remote")
    catalog, register = Catalog(tmp_path / "catalog"), Register(tmp_path, count)
    catalog.run("publish", "parcels", register.export(), "--incremental", "--key", "id")
    return catalog, register


def pull(tmp_path, wanted="parcels", *flags, into="consumer"):
    done = portolan("pull", tmp_path / "remote", wanted, "--output", tmp_path / into, *flags)
    (file,) = (tmp_path / into / "parcels").iterdir()
    return {**done["collections"][0], "notes": done["notes"], "rows": bag(pq.read_table(file))}


def verify(catalog):
    """Each of these fails if it finds a problem."""
    catalog.run("verify")
    catalog.run("verify", "--remote")


def stored(root):
    return {path for path in root.rglob("data/*.parquet")}


def holds(root, text):
    """Name the files that have some text, plainly or in a Parquet column."""
    found = [path for path, data in tree(root).items() if text.encode() in data]
    return found + [p for p in root.rglob("*.parquet") if text in str(pq.read_table(p).to_pylist())]


def history(catalog, register):
    """Publish nights with repeated rows, null keys, a new column and a break. Return each version's rows."""
    versions = {"1.0.0": bag(register.rows)}

    def night():
        versions[catalog.run("publish", "parcels", register.export())["version"]] = bag(register.rows)

    register.edit()
    night()
    register.rows += [dict(register.rows[0]), dict(register.rows[0]), {**register.new(), "id": None}]
    night()
    register.rows.remove(register.rows[[row["id"] for row in register.rows].index(None)])
    register.edit().rows[5]["tags"] = ["a", None]
    night()
    for row in register.rows:
        row["id"] = row["id"] and str(row["id"])
    night()
    register.rows.pop()
    night()
    assert list(versions) == ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "2.0.0", "2.1.0"]
    return versions


@BACKENDS
def test_every_version_equals_its_export(tmp_path, backend):
    catalog, register = start(tmp_path, backend)
    versions = history(catalog, register)
    portolan("clone", tmp_path / "remote", tmp_path / "clone")
    moved = Catalog(catalog.root.rename(tmp_path / "moved"))
    verify(moved)
    for version, rows in versions.items():
        for root in (moved.root, tmp_path / "remote", tmp_path / "clone"):
            assert rows_at(root, version) == rows, (root, version)
        assert pull(tmp_path, f"parcels@{version}")["rows"] == rows
        moved.run("restore", f"parcels@{version}")
        assert bag(pq.read_table(moved.root / "parcels/parcels.parquet")) == rows
    assert moved.run("status")["clean"]
    assert bag(pq.read_table(tmp_path / "remote/parcels/parcels.parquet")) == versions["2.1.0"]
    assert geopandas.read_parquet(tmp_path / "consumer/parcels/parcels.parquet").crs == "OGC:CRS84"


def test_spark_reads_the_catalog_and_the_remote(spark, tmp_path):
    catalog, register = start(tmp_path)
    versions = history(catalog, register)
    session, warehouse = spark
    attach(spark, catalog, "parcels")
    shutil.copytree(tmp_path / "remote/parcels/iceberg/metadata", warehouse / "db/mirrored/metadata")
    for table in ("parcels", "mirrored"):
        for version, rows in versions.items():
            read = [
                row.asDict() for row in session.sql(f"SELECT * FROM db.{table} VERSION AS OF 'v{version}'").collect()
            ]
            assert bag([{**row, "geometry": bytes(row["geometry"])} for row in read]) == rows


def test_a_night_costs_what_changed(tmp_path):
    catalog, register = start(tmp_path, count=20_000)
    whole = pull(tmp_path)["bytes_downloaded"]

    def night(each=3):
        done = catalog.run("publish", "parcels", register.edit(each).export())
        assert done["features"] == {"added": each, "removed": each, "changed": each, "unchanged": 20_000 - 2 * each}
        return done

    def update(share):
        done = pull(tmp_path)
        assert done["rows"] == bag(register.rows) and done["bytes_downloaded"] <= share * whole
        return done

    assert night()["bytes_stored"] < whole / 20
    update(0.02)
    assert pull(tmp_path)["up_to_date"]
    assert not catalog.run("publish", "parcels", register.export())["published"]

    good = [dict(row) for row in register.rows]
    night()
    update(0.02)
    catalog.run("rollback", "parcels", "1.1.0", "-m", "Wrong owners")
    register.rows = good
    night()
    assert "Wrong owners" in update(0.04)["notes"]

    assert night(1200)["bytes_stored"] > whole, "with a tenth of the rows dead, a checkpoint is due"
    night()
    update(0.25)
    before = len(stored(catalog.root))
    catalog.run("prune", "parcels", "--keep", 1, "--yes")
    assert len(stored(catalog.root)) == len(stored(tmp_path / "remote")) < before
    pruned = set((catalog.root / ".portolan/warehouse").rglob("*"))
    catalog.run("gc", "--older-than", "0s")
    left_for_gc = [path.name for path in pruned if not path.exists()]
    assert left_for_gc and all(name.endswith(".metadata.json") for name in left_for_gc), left_for_gc
    assert pull(tmp_path, into="newcomer")["rows"] == bag(register.rows)

    file = tmp_path / "consumer/parcels/parcels.parquet"
    pq.write_table(pq.read_table(file).slice(1), file)
    assert "edited" in portolan("pull", "--output", tmp_path / "consumer", ok=False)["message"]
    assert pull(tmp_path, "parcels", "--force")["rows"] == bag(register.rows)

    area = pull(tmp_path, "parcels", "--bbox", "5.1,52.1,5.2,52.2", into="area")
    box = shapely.box(5.1, 52.1, 5.2, 52.2)
    assert area["rows"] == bag([row for row in register.rows if box.intersects(shapely.from_wkb(row["geometry"]))])


def test_a_nightly_job_downloads_no_data(tmp_path):
    _, register = start(tmp_path)
    for night in range(2):
        job = Catalog(tmp_path / f"job{night}")
        portolan("clone", tmp_path / "remote", job.root, "--metadata-only")
        old = {path.name for path in stored(tmp_path / "remote")}
        assert job.run("publish", "parcels", register.edit().export())["features"]["changed"] == 3
        assert not old & {path.name for path in stored(job.root)}
        assert bag(pq.read_table(tmp_path / "remote/parcels/parcels.parquet")) == bag(register.rows)
    assert rows_at(tmp_path / "remote", "1.2.0") == bag(register.rows)


@pytest.mark.parametrize("extension", ["gpkg", "shp", "fgb", "geojson", "csv"])
def test_any_format_and_switching(tmp_path, catalog, extension):
    register, path = Register(tmp_path, 200), tmp_path / f"parcels.{extension}"

    def publish(*flags):
        frame = geopandas.read_parquet(register.edit().export()).to_crs(4326)
        path.unlink(missing_ok=True)
        frame.to_csv(path, index=False) if extension == "csv" else frame.to_file(path)
        return catalog.run("publish", "parcels", path, *flags)

    def assets(version):
        return [name.rsplit("/", 1)[1] for name in catalog.run("restore", version, "-o", tmp_path / version)["files"]]

    publish("--key", "id")
    original = assets("parcels@1.0.0")
    publish("--incremental")
    assert publish()["features"] == {"added": 3, "removed": 3, "changed": 3, "unchanged": 194}
    assert assets("parcels@1.2.0") == ["parcels.parquet"]
    assert sorted(catalog.scan("parcels")["owner"].to_pylist()) == sorted(row["owner"] for row in register.rows)
    publish("--keep-source")
    publish()
    assert assets("parcels@1.4.0") == sorted([*original, "parcels.parquet"])
    assert publish("--incremental=false")["rows"] == 200
    assert assets("parcels@1.5.0") == original


@pytest.mark.parametrize("name", ["changes.parquet", "changes.geojson"])
def test_a_file_of_changes(tmp_path, name):
    catalog, register = start(tmp_path, count=200)
    catalog.run("diff", "parcels", "1.0.0", register.edit().export(), "--output", tmp_path / name)
    done = catalog.run("publish", "parcels", "--changes", tmp_path / name)
    assert done["features"] == {"added": 3, "removed": 3, "changed": 3, "unchanged": 194}
    assert bag(catalog.scan("parcels")) == bag(register.rows)
    assert name in catalog.run("publish", "parcels", "--changes", tmp_path / name, ok=False)["message"]


@BACKENDS
def test_a_purged_feature_is_nowhere(tmp_path, backend):
    catalog, register = start(tmp_path, backend, 300)
    person = register.rows[0]
    versions = {"1.0.0": [dict(row) for row in register.rows]}
    for owner in ("secret one", "secret two", "secret two"):
        register.rows.append(register.new())
        person.update(owner=owner, geometry=shapely.Point(9, 58).wkb)
        versions[catalog.run("publish", "parcels", register.export())["version"]] = [dict(r) for r in register.rows]
    portolan("clone", tmp_path / "remote", tmp_path / "clone")
    catalog, clone = Catalog(catalog.root.rename(tmp_path / "moved")), Catalog(tmp_path / "clone")
    if backend == "nessie":
        catalog.run("tag", "audit")
        catalog.run("branch", "draft")
        register.rows.append(register.new())
        catalog.run("publish", "parcels", register.export(), "--ref", "draft")
    pull(tmp_path, "parcels@1.2.0")

    done = catalog.run("purge", "parcels", "--feature", person["id"], "-m", "Erasure request", "--yes")
    assert done["versions"][:4] == list(versions)
    clone.run("sync")
    assert "Erasure request" in portolan("pull", "--locked", "--output", tmp_path / "consumer")["notes"]
    catalog = Catalog(catalog.root.rename(tmp_path / "moved again"))
    verify(catalog)
    verify(clone)
    for root in (catalog.root, clone.root, tmp_path / "remote", tmp_path / "consumer"):
        assert holds(root, "secret") == []
    for version, rows in versions.items():
        left = bag([row for row in rows if row["id"] != person["id"]])
        for root in (catalog.root, clone.root, tmp_path / "remote"):
            assert rows_at(root, version) == left
        info = catalog.run("info", f"parcels@{version}")
        assert (info["rows"], info["redacted"]) == (len(rows) - 1, "Erasure request") and info["bbox"][3] < 54
    assert json.loads((tmp_path / "remote/parcels/versions.json").read_text())["versions"][0]["redacted"]

    register.rows.append(register.new())
    assert "Erasure request" in clone.run("publish", "parcels", register.export(), ok=False)["message"]
    register.rows.remove(person)
    assert clone.run("publish", "parcels", register.export())["features"]["removed"] == 0
    assert pull(tmp_path)["rows"] == bag(register.rows)


def test_a_purged_version_leaves_no_row_in_shared_files(tmp_path):
    catalog, register = start(tmp_path, count=300)
    first = bag(register.rows)
    register.rows += [{**register.new(), "owner": "secret"}, register.new()]
    catalog.run("publish", "parcels", register.export())
    register.rows = [row for row in register.rows if row["owner"] != "secret"]
    catalog.run("publish", "parcels", register.export())

    assert catalog.run("purge", "parcels", "1.1.0", "-m", "Held personal data", "--yes")["purged"] == ["1.1.0"]
    for root in (catalog.root, tmp_path / "remote"):
        assert holds(root, "secret") == []
        assert (rows_at(root, "1.0.0"), rows_at(root, "1.2.0")) == (first, bag(register.rows))
    verify(catalog)


def test_a_merge_publishes_no_row_that_only_a_draft_had(tmp_path):
    catalog, register = start(tmp_path, "nessie", 300)
    catalog.run("branch", "draft")
    register.rows += [{**register.new(), "owner": "secret"}, register.new()]
    catalog.run("publish", "parcels", register.export(), "--ref", "draft")
    register.rows = [row for row in register.rows if row["owner"] != "secret"]
    catalog.run("publish", "parcels", register.export(), "--ref", "draft")
    catalog.run("merge", "draft")
    assert holds(tmp_path / "remote", "secret") == []
    assert rows_at(tmp_path / "remote", "1.1.0") == bag(register.rows)


@pytest.mark.parametrize("source", ["parquet", "covered", "gpkg"])
def test_an_engine_s_writes_store_only_the_difference(tmp_path, serve, source):
    portolan("init", tmp_path / "catalog", "--remote", tmp_path / "remote")
    catalog, register = Catalog(tmp_path / "catalog"), Register(tmp_path, 5000)

    def publish():
        path = register.export()
        if source == "covered":
            geopandas.read_parquet(path).to_parquet(path, write_covering_bbox=True)
        if source == "gpkg":
            geopandas.read_parquet(path).to_file(path.with_suffix(".gpkg"))
            path = path.with_suffix(".gpkg")
        return catalog.run("publish", "parcels", path, "--incremental", "--key", "id")

    whole = publish()["bytes_stored"]
    register.edit()
    publish()
    pull(tmp_path)
    server, db = serve(catalog), duck()
    db.execute("SET enable_geoparquet_conversion = false")
    db.execute(f"ATTACH '' AS city (TYPE iceberg, ENDPOINT '{server.url}/iceberg', AUTHORIZATION_TYPE 'none')")
    changed, removed = (row["id"] for row in register.rows[:2])
    db.execute(f"UPDATE city.portolake.parcels SET owner = 'the city' WHERE id = {changed}")
    db.execute(f"DELETE FROM city.portolake.parcels WHERE id = {removed}")
    want = bag(db.sql("FROM city.portolake.parcels").to_arrow_table())

    released = catalog.run("release", "parcels")
    assert released["features"] == {"added": 0, "removed": 1, "changed": 1, "unchanged": 4998}
    assert released["bytes_stored"] < whole / 20
    assert rows_at(tmp_path / "remote", released["version"]) == want
    pulled = pull(tmp_path)
    assert (pulled["rows"], pulled["bytes_downloaded"] < whole / 20) == (want, True)
    assert catalog.run("history", "parcels", changed)["changes"][-1]["after"]["owner"] == "the city"

    server.stop()
    moved = Catalog(catalog.root.rename(tmp_path / "moved"))
    verify(moved)
    assert bag(moved.scan("parcels")) == want


def test_deleting_a_row_of_a_geopackage_changes_no_other(tmp_path):
    export = tmp_path / "lots.gpkg"
    places = [shapely.Point(5, 52 + n / 100) for n in range(20)]
    geopandas.GeoDataFrame({"lot": range(20)}, geometry=places, crs=4326).to_file(export, SPATIAL_INDEX="NO")
    portolan("init", tmp_path / "catalog")
    catalog = Catalog(tmp_path / "catalog")
    catalog.run("publish", "lots", export, "--incremental", "--key", "lot")

    database = sqlite3.connect(export, isolation_level=None)
    database.execute("DELETE FROM lots WHERE lot = 3")
    database.close()
    done = catalog.run("publish", "lots", export)
    assert done["features"] == {"added": 0, "removed": 1, "changed": 0, "unchanged": 19}

    # Gaps that are there from the start make the numbers data.
    catalog.run("publish", "edited", export, "--incremental")
    catalog.run("restore", "edited")
    assert 4 not in pq.read_table(tmp_path / "catalog/edited/lots.parquet")["fid"].to_pylist()
