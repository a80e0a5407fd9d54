"""Publishers who share only a remote: nightly jobs, races, mistakes and takedowns."""

import json
import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import manual
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from harness import Catalog, points, portolan, tree, write
from pyiceberg.avro.file import AvroFile
from pyiceberg.io.pyarrow import PyArrowFileIO

MARKER = "AAA-Mrs-Marker"  # it sorts first, and fits in a column's bounds


class Site:
    """A remote, and the catalogs around it."""

    def __init__(self, folder, backend, address, files):
        self.folder, self.backend, self.address, self.files = folder, backend, address, files

    def new(self, name):
        portolan("init", self.folder / name, "--backend", self.backend, "--remote", self.address)
        return Catalog(self.folder / name)

    def clone(self, name, *flags):
        portolan("clone", self.address, self.folder / name, "--backend", self.backend, *flags)
        return Catalog(self.folder / name)

    def tree(self):
        found = self.files.get_file_info(pyarrow.fs.FileSelector("", recursive=True))
        return {f.path: self.files.open_input_file(f.path).read() for f in found if f.is_file}

    def index(self):
        return json.loads(self.tree()["t/versions.json"])

    def pull(self, wanted, **expect):
        return portolan("pull", self.address, wanted, "--output", self.folder / "app", **expect)

    def rows(self, name, start=0, count=10, **more):
        columns = {"id": range(start, start + count), **{k: [v] * count for k, v in more.items()}}
        return write(self.folder / str(uuid.uuid4()) / name, {**columns, "geometry": points(count, start)})


@pytest.fixture(params=["iceberg folder", "nessie folder", "iceberg s3", "nessie s3"])
def site(request, tmp_path, monkeypatch):
    backend, kind = request.param.split()
    if kind == "folder":
        files = pyarrow.fs.SubTreeFileSystem(str(tmp_path / "site"), pyarrow.fs.LocalFileSystem())
        return Site(tmp_path, backend, str(tmp_path / "site"), files)
    endpoint, prefix = os.environ.get("TEST_S3_ENDPOINT"), f"portolan/{uuid.uuid4()}"
    if not endpoint:
        pytest.skip("TEST_S3_ENDPOINT is not set; run the tests through scripts/services")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    s3 = pyarrow.fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1")
    return Site(tmp_path, backend, f"s3://{prefix}", pyarrow.fs.SubTreeFileSystem(prefix, s3))


def stored(catalog):
    return sorted(path.name.split("-")[0] for path in (catalog.root / ".portolan/warehouse").rglob("data/*"))


def test_nightly_jobs_and_a_dead_laptop(site):
    first, sources = site.new("first"), [site.rows("a.parquet", night) for night in range(4)]
    first.run("config", "set", "gates.min_rows", "15")
    first.run("config", "set", "collections.t.key", "id")
    first.run("publish", "t", sources[0], site.rows("fixed.parquet", 100))
    shutil.rmtree(first.root)
    for night in (1, 2, 3):
        job = site.clone("job", "--metadata-only") if night != 2 else site.new("job")
        refusal = job.run("publish", "t", site.rows("a.parquet", count=1), ok=False)
        assert refusal["type"] == "gate_failed"
        assert job.run("publish", "t", sources[night])["version"] == f"1.{night}.0"
        assert job.run("publish", "t", sources[night])["published"] is False
        assert stored(job) == ["a"]
        assert job.run("drift")["has_drift"] is False
        shutil.rmtree(job.root)

    lazy = site.clone("lazy", "--metadata-only")
    lazy.run("rollback", "t", "1.1.0")
    assert stored(lazy) == []
    assert lazy.run("diff", "t", "1.0.0", "1.1.0")["features"] == {
        "added": 1,
        "removed": 1,
        "changed": 0,
        "unchanged": 19,
    }
    assert stored(lazy) == ["a", "a"]
    whole = site.clone("whole")
    for catalog in (lazy, whole):
        for night, source in enumerate(sources):
            catalog.run("restore", f"t@1.{night}.0")
            assert (catalog.root / "t/a.parquet").read_bytes() == source.read_bytes()
    lazy.run("config", "unset", "fetch_from")
    assert lazy.run("sync")["downloaded"] == 3
    assert lazy.scan("t", "1.3.0").num_rows == 20


def test_publishers_at_one_moment(site):
    site.new("first").run("publish", "t", site.rows("a.parquet"))
    clones = [site.clone(f"clone{i}") for i in range(3)]
    files = [site.rows(f"{name}.parquet", 100 * (i + 1), **{name: i}) for i, name in enumerate("xyz")]
    with ThreadPoolExecutor(3) as pool:
        published = list(pool.map(lambda c, f: c.run("publish", "t", f), clones, files))
        list(pool.map(lambda c, f: c.run("publish", f.stem, f), clones, files))
    assert sorted(p["version"] for p in published) == ["1.1.0", "1.2.0", "1.3.0"]
    assert {v["version"]: v["changes"] for v in site.index()["versions"][1:]} == {
        p["version"]: [f.name] for p, f in zip(published, files, strict=True)
    }
    for catalog in clones:
        catalog.run("sync")
        assert [c["collection"] for c in catalog.run("list")["collections"]] == ["t", "x", "y", "z"]
        rows = catalog.scan("t").sort_by("id")
        assert [rows[name].drop_null().to_pylist() for name in "xyz"] == [[0] * 10, [1] * 10, [2] * 10]
    assert len([key for key in site.tree() if key.startswith("t/iceberg/data/")]) == 4


def offline(catalog, site, *args):
    catalog.run("config", "unset", "remote")
    done = catalog.run(*args)
    catalog.run("config", "set", "remote", site.address)
    return done


def test_rebasing_what_was_published_offline(site, tmp_path):
    laptop = site.new("laptop")
    laptop.run("publish", "t", site.rows("a.parquet"), site.rows("old.parquet", 50))
    site.clone("office").run("publish", "t", site.rows("b.parquet", 100, theirs=1.5))
    (tmp_path / "c.csv").write_text("id,mine,lon,lat\n200,x,5.5,52.5\n")
    offline(laptop, site, "publish", "t", tmp_path / "c.csv", "-m", "Mine")
    offline(laptop, site, "publish", "t", "--remove", "old.parquet", "--bump", "patch")
    offline(laptop, site, "hold", "t", "1.1.0")
    assert "--rebase" in laptop.run("sync", ok=False)["message"]
    before = site.tree(), tree(laptop.root / ".portolan/warehouse")
    planned = laptop.run("sync", "--rebase", "--dry-run")["renumbered"]
    assert (site.tree(), tree(laptop.root / ".portolan/warehouse")) == before
    assert laptop.run("sync", "--rebase")["renumbered"] == planned
    assert [(r["from"], r["to"]) for r in planned] == [("1.1.0", "1.2.0"), ("1.1.1", "1.2.1")]

    for catalog in (laptop, site.clone("reader")):
        versions = catalog.run("list", "t")["versions"]
        assert [(v["rows"], v["message"], "held" in v) for v in versions[2:]] == [(31, "Mine", True), (21, None, False)]
        rows = catalog.scan("t")
        assert (rows["mine"].drop_null().to_pylist(), rows["theirs"].null_count) == (["x"], 11)
    site.pull("t")
    assert (tmp_path / "app/t/c.csv").read_bytes() == (tmp_path / "c.csv").read_bytes()
    assert laptop.run("gc", "--older-than", "0s")["notes"] == "" and laptop.scan("t", "1.2.0").num_rows == 31


def test_mistakes_reach_consumers(site):
    catalog, sources = site.new("city"), [site.rows("a.parquet", i) for i in range(4)]
    for source in sources:
        catalog.run("publish", "t", source)
    site.pull("t@~1.1.0")
    stale = site.clone("stale")
    assert "rollback" in catalog.run("withdraw", "t", "1.3.0", "-m", "x", ok=False)["message"]
    assert catalog.run("withdraw", "t", "1.1.0", "-m", "Garbled")["withdrawn"] is True
    catalog.run("rollback", "t", "1.2.0", "-m", "Too few")
    assert [v["withdrawn"] for v in site.index()["versions"]] == [False, True, False, True]
    document = json.loads(site.tree()["t/versions/1.1.0.json"])
    assert (document["deprecated"], document["portolan:withdrawn_reason"]) == (True, "Garbled")
    assert "Garbled" in portolan("outdated", "--output", site.folder / "app")["collections"][0]["reason"]
    assert "Garbled" in site.pull("t@1.1.0")["notes"]

    stale.run("hold", "t", "1.0.0")
    catalog.run("sync")
    assert [c["kept"] for c in catalog.run("prune", "--keep", "1")["collections"]] == [3]
    assert "Too few" in stale.run("publish", "t", sources[3], ok=False)["message"]
    assert "Garbled" in stale.run("publish", "t", f"b.parquet={sources[1]}", "--replace", ok=False)["message"]
    assert "--allow overwrite" in stale.run("publish", "t", sources[3], "--force", ok=False)["message"]
    assert stale.run("publish", "t", sources[3], "--allow", "withdrawn,overwrite")["version"] == "1.4.0"

    catalog.run("publish", "next", sources[0])
    catalog.run("retire", "t", "-m", "Ended", "--successor", "next")
    document = json.loads(site.tree()["t/collection.json"])
    assert document["deprecated"] and "../next/collection.json" in [link["href"] for link in document["links"]]
    assert "succeeded by next" in site.pull("t@1.0.0")["notes"]
    assert "retired" in stale.run("publish", "t", sources[0], ok=False)["message"]
    catalog.run("retire", "t", "--undo")
    assert stale.run("publish", "t", sources[0])["version"] == "1.5.0"


def holders(files, scratch):
    """Return the files that have the marker, as it is or once they are decoded."""
    found = []
    for name, data in files.items():
        if str(name).endswith(".avro"):
            (scratch / "copy.avro").write_bytes(data)
            with AvroFile(PyArrowFileIO().new_input(str(scratch / "copy.avro"))) as reader:
                data += repr(list(reader)).encode()
        elif str(name).endswith(".parquet"):
            data += repr(pq.read_table(pa.BufferReader(data)).to_pydict()).encode()
        if MARKER.encode() in data:
            found.append(str(name))
    return found


def test_a_takedown(site, tmp_path):
    catalog, text = site.new("city"), "id,owner,lon,lat\n500,{},5.5,52.5\n"
    catalog.run("publish", "t", site.rows("a.parquet"))
    (catalog.root / "t/b.csv").write_text(text.format(MARKER))
    catalog.run("add", catalog.root / "t/b.csv")
    shared = ["1.2.0"]
    if site.backend == "nessie":
        catalog.run("tag", "snapshot")
        catalog.run("branch", "dev")
        shared.append(catalog.run("publish", "t", site.rows("c.parquet", 300), "--ref", "dev")["version"])
    catalog.run("publish", "t", site.rows("a.parquet", 1))
    (tmp_path / "b.csv").write_text(text.format("withheld"))
    catalog.run("publish", "t", tmp_path / "b.csv")
    stale, before = site.clone("stale"), [catalog.scan("t", v).sort_by("id") for v in ("1.0.0", "1.3.0")]
    assert {name.rsplit(".")[-1] for name in holders(site.tree(), tmp_path)} == {"avro", "csv", "js", "parquet"}

    purge = ["purge", "t", "1.1.0", "-m", "Personal data"]
    assert sorted(catalog.run(*purge, "--dry-run")["shared_with"]) == sorted(["1.0.0", *shared])
    purge += ["--asset", "b.csv"]
    assert "1.2.0" in catalog.run(*purge, "--yes", ok=False)["message"]
    assert "--yes" in catalog.run(*purge, *shared, ok=False)["message"]
    for _ in range(2):
        assert sorted(catalog.run(*purge, *shared, "--yes")["purged"]) == sorted(["1.1.0", *shared])
    assert "bring them back" in stale.run("sync", "--force", ok=False)["message"]
    stale.run("sync")
    for files in (site.tree(), tree(catalog.root), tree(stale.root)):
        assert holders(files, tmp_path) == []
    for reader in (catalog, stale, site.clone("reader")):
        assert [reader.scan("t", v).sort_by("id") for v in ("1.0.0", "1.3.0")] == before
        assert reader.query("t", "SELECT count(*) FROM t") == [(11,)]
        assert reader.run("drift")["has_drift"] is False
    assert "purged by its publisher (Personal data)" in site.pull("t@1.1.0", ok=False)["message"]
    (tmp_path / "again.csv").write_text(text.format(MARKER))
    assert "purged" in catalog.run("publish", "t", tmp_path / "again.csv", ok=False)["message"]
    if site.backend == "nessie":
        assert "purged" in catalog.run("info", "t", "--ref", "snapshot", ok=False)["message"]
        assert catalog.run("publish", "t", site.rows("c.parquet", 300), "--ref", "dev")["rows"] == 20
        assert catalog.run("merge", "dev")["versions"] == [{"collection": "t", "version": "1.4.0"}]

    catalog.run("purge", "t", "--all", "-m", "Gone", "--yes")
    stale.run("sync")
    for files in (site.tree(), tree(catalog.root), tree(stale.root)):
        assert not [name for name in map(str, files) if name.endswith((".parquet", ".csv", ".avro", ".png"))]
    assert "Gone" in site.pull("t", ok=False)["message"]
    assert site.clone("last").run("publish", "t", site.rows("a.parquet", 7))["version"] == "2.0.0"


@pytest.mark.parametrize("backend", ["iceberg", "nessie"])
def test_the_guides(tmp_path, backend):
    environment = {**os.environ, "REMOTE": str(tmp_path / "site"), "PORTOLAN_BACKEND": backend}
    for night, step in enumerate(manual.steps("docs/nightly.md")):
        (tmp_path / "stops.csv").write_text(f"name,east,north\nQuay {night},155000,463000\n")
        manual.run(step, tmp_path, environment)
    (tmp_path / "owners.txt").write_text(MARKER)
    manual.follow("docs/mistakes.md", tmp_path, {**environment, "PORTOLAN_CATALOG": "work"})
    index = json.loads((tmp_path / "site/stops/versions.json").read_text())
    assert [(v["version"], v["withdrawn"]) for v in index["versions"]] == [
        ("1.0.0", True),
        ("1.1.0", False),
        ("1.2.0", True),
    ]
    assert (index["removed"][0]["state"], index["retired"]["successor"]) == ("purged", "transit")
    assert holders(tree(tmp_path / "site"), tmp_path) == []


def test_a_store_without_conditional_writes_is_refused(tmp_path, monkeypatch):
    objects = {}

    class Careless(BaseHTTPRequestHandler):
        def reply(self, status, body=b""):
            self.send_response(status)
            for name, value in (("Content-Length", len(body)), ("ETag", f'"{hash(objects.get(self.key))}"')):
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body * (self.command != "HEAD"))

        @property
        def key(self):
            return self.path.split("?")[0]

        def do_PUT(self):
            objects[self.key] = self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(200)

        def do_GET(self):
            self.reply(200 if self.key in objects else 404, objects.get(self.key, b""))

        do_HEAD = do_GET

        def do_DELETE(self):
            objects.pop(self.key, None)
            self.reply(204)

    with ThreadingHTTPServer(("127.0.0.1", 0), Careless) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(server.serve_forever)
        try:
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
            error = portolan("init", tmp_path / "city", "--remote", "s3://bucket/city", ok=False)
        finally:
            server.shutdown()
    assert "does not honour conditional writes" in error["message"] and not objects


def notes(folder, text):
    (folder / "o.txt").write_text(text)
    return folder / "o.txt"


def test_purging_a_pruned_version_finds_its_files(site, tmp_path):
    catalog = site.new("city")
    for source in (site.rows("a.parquet"), notes(tmp_path, MARKER), site.rows("a.parquet", 1)):
        catalog.run("publish", "t", source)
    catalog.run("prune", "t", "--keep", "1")
    purge = ["purge", "t", "1.1.0", "-m", "Personal data", "--yes"]
    for flags in ([], ["--asset", "o.txt"]):
        assert "1.2.0" in catalog.run(*purge, *flags, ok=False)["message"]
    catalog.run(*purge, "1.2.0", "--asset", "o.txt")
    assert holders(site.tree(), tmp_path) == []


def test_a_purged_file_does_not_come_back_from_a_clone(site, tmp_path):
    catalog = site.new("city")
    catalog.run("publish", "t", site.rows("a.parquet"))
    laptop = site.clone("laptop")
    offline(laptop, site, "publish", "t", notes(tmp_path, MARKER))
    catalog.run("publish", "t", notes(tmp_path, MARKER))
    office = site.clone("office")
    if site.backend == "nessie":
        office.run("branch", "dev")
        office.run("publish", "t", site.rows("a.parquet", 1), "--ref", "dev")
    catalog.run("purge", "t", "1.1.0", "--asset", "o.txt", "-m", "Personal data", "--yes")
    assert "purged" in laptop.run("sync", "--rebase", ok=False)["message"]
    if site.backend == "nessie":
        office.run("sync")
        assert holders(tree(office.root), tmp_path) == []
        office.run("merge", "dev")
        assert office.scan("t")["id"].to_pylist() == list(range(1, 11))
        assert list(site.index()["versions"][-1]["assets"]) == ["a.parquet"]
        office.run("publish", "u", notes(tmp_path, "only here"), "--ref", "dev")
        office.run("purge", "u", "--all", "-m", "Gone", "--yes", "--ref", "dev")
        assert b"only here" not in tree(office.root).values()
    assert holders(site.tree(), tmp_path) == []


def test_gates_reach_clones_and_rebases(site):
    catalog = site.new("city")
    catalog.run("config", "set", "gates.max_row_change", "20%")
    catalog.run("publish", "t", site.rows("a.parquet"))
    laptop, office = site.clone("laptop"), site.clone("office")
    catalog.run("config", "set", "gates.max_rows", "12")
    catalog.run("sync")
    assert "max_rows" in office.run("publish", "t", site.rows("a.parquet", count=13), ok=False)["message"]
    offline(laptop, site, "publish", "t", site.rows("a.parquet", count=8))
    catalog.run("publish", "t", site.rows("a.parquet", count=12))
    assert laptop.run("sync", "--rebase", ok=False)["type"] == "conflict"
    rebase = ["sync", "--rebase", "--behavior", "force"]
    assert laptop.run(*rebase, ok=False)["type"] == "gate_failed"
    assert laptop.run(*rebase, "--skip-gates")["renumbered"][0]["to"] == "1.2.0"


def test_a_job_without_the_data_follows_a_prune(site):
    catalog = site.new("city")
    for night in range(3):
        catalog.run("publish", "t", site.rows("a.parquet", night))
    job = site.clone("job", "--metadata-only")
    offline(job, site, "publish", "t", site.rows("a.parquet", 3))
    catalog.run("prune", "t", "--keep", "1")
    job.run("sync", "--rebase")
    assert [v["version"] for v in site.index()["versions"]] == ["1.2.0", "1.3.0"]


def test_a_new_extent_leaves_old_documents_alone(tmp_path):
    site = Site(tmp_path, "iceberg", str(tmp_path / "site"), None)
    catalog, written = site.new("city"), []
    for night in range(3):
        catalog.run("publish", "t", site.rows("a.parquet", 100 * night))
        written.append(
            [(root / "t/versions/1.0.0.json").stat().st_mtime_ns for root in (catalog.root, tmp_path / "site")]
        )
    assert written[2] == written[1] != written[0]  # it gained a successor, and then nothing
