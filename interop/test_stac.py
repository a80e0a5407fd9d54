"""The STAC output, as validators and readers that other people wrote see it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pystac
import pytest
import rashid
from harness import REPOSITORY, Catalog, duck, points, portolan, samples, write
from referencing import Registry, Resource

PARKS, UPDATE = (REPOSITORY / "testdata" / name for name in ("parks.parquet", "parks-update.parquet"))


@pytest.fixture
def city(tmp_path):
    """A described catalog with a remote, a withdrawn version and a nested collection."""
    catalog = Catalog(tmp_path / "the city's data")
    about = ["--title", "City data", "--license", "CC0-1.0", "--provider", "GIS office", "--contact", "gis@example.org"]
    portolan("init", catalog.root, "--remote", tmp_path / "site", *about)
    catalog.run("publish", "parks", PARKS)
    catalog.run("publish", "parks", f"parks.parquet={UPDATE}", "-m", "</script><b>x | y")
    catalog.run("publish", "parks", f"parks.parquet={PARKS}", "--breaking")
    catalog.run("rollback", "parks", "1.1.0")
    catalog.run("publish", "green/small_parks", f"Small parks #1.parquet={PARKS}")
    return catalog


def roots(city):
    return [city.root, city.root.parent / "site"]


def test_rashid_finds_no_errors(city):
    for root in roots(city):
        done = subprocess.run(
            [sys.executable, "-c", "from rashid.cli import main; main()", "check", "--json", root],
            capture_output=True,
            text=True,
        )
        report = json.loads(done.stdout)
        assert [f for f in report["findings"] if f["severity"].lower() == "error"] == []
        assert done.returncode == 0


def test_documents_are_valid_against_their_schemas(city, tmp_path):
    schemas = {}
    profiles = Path(rashid.__file__).parent / "_schemas/portolan"
    for path in [*samples("schemas").rglob("*.json"), *profiles.rglob("*.json")]:
        schema = json.loads(path.read_text())
        schemas[schema["$id"].rstrip("#").replace("commonjson", "common.json")] = schema
    registry = Registry().with_resources((uri, Resource.from_contents(s)) for uri, s in schemas.items())

    city.run("publish", "scans", samples("corpus") / "tiny_cog.tif")
    city.run("publish", "stops", samples("corpus") / "shp_natural_earth")
    city.publish("plain", id=[1])
    city.run("publish", "custom", samples("corpus") / "custom_crs_no_code.parquet")
    city.run("publish", "unknown", write(tmp_path / "u.parquet", {"geometry": points(1)}, {"crs": None}))
    for root in roots(city):
        paths = [*root.rglob("catalog.json"), *root.rglob("collection.json"), *root.rglob("versions/*.json")]
        assert len(paths) == 18  # 2 catalogs, 7 collections, 9 versions
        for path in paths:
            document = json.loads(path.read_text())
            kind = document["type"].lower()
            core = f"https://schemas.stacspec.org/v1.1.0/{kind}-spec/json-schema/{kind}.json"
            for uri in [core, *document["stac_extensions"]]:
                jsonschema.Draft7Validator(schemas[uri], registry=registry).validate(document)


def test_pystac_walks_collections_and_versions(city):
    for root in roots(city):
        catalog = pystac.Catalog.from_file(str(root / "catalog.json"))
        collections = {c.id: c for c in catalog.get_all_collections()}
        assert set(collections) == {"parks", "green/small_parks"}
        current = collections["parks"]
        assert (current.extra_fields["version"], current.extra_fields["table:row_count"]) == ("1.1.0", 110)
        (before,) = current.get_stac_objects("predecessor-version")
        assert before.extra_fields["table:row_count"] == 100
        assert next(before.get_stac_objects("latest-version")).extra_fields["version"] == "1.1.0"
        stored = before.assets["parks.parquet"].get_absolute_href()
        assert duck().execute("SELECT count(*) FROM read_parquet(?)", [stored]).fetchall() == [(100,)]


def test_a_publishers_edits_survive(city):
    path = city.root / "parks/collection.json"
    document = json.loads(path.read_text())
    document["city:register"] = 9007199254740993
    document["description"] = "Written by hand"
    document["table:columns"][0]["description"] = "The park's number"
    document["links"].append({"rel": "about", "href": "https://example.org/parks", "type": "text/html"})
    document["assets"]["guide"] = {"href": "https://example.org/guide.pdf", "type": "application/pdf", "roles": ["x"]}
    path.write_text(json.dumps(document), encoding="utf-16")
    own = {"README.md": b"# Mine\n", "thumbnail.png": b"\x89PNG drawn by hand"}
    for name, content in own.items():
        (city.root / "parks" / name).write_bytes(content)

    city.run("publish", "parks", f"renamed.parquet={UPDATE}", "--replace")
    for root in roots(city):
        after = json.loads((root / "parks/collection.json").read_text())
        for key in ("city:register", "description", "table:columns"):
            assert after[key] == document[key]
        assert document["links"][-1] in after["links"]
        assert set(after["assets"]) == {"guide", "iceberg", "renamed.parquet", "thumbnail"}
        assert {name: (root / "parks" / name).read_bytes() for name in own} == own


def test_terms_change_only_when_they_are_corrected(city):
    def licences(root):
        names = ("versions/1.0.0.json", "versions/1.1.0.json", "collection.json")
        return [json.loads((root / "parks" / name).read_text())["license"] for name in names]

    about = city.root / ".portolan/metadata.yaml"
    about.write_text(about.read_text().replace("CC0-1.0", "MIT"))
    assert "--correct-terms" in city.run("publish", "parks")["notes"]
    assert [licences(root) for root in roots(city)] == [["CC0-1.0", "CC0-1.0", "MIT"]] * 2
    assert city.run("publish", "parks", "1.1.0", "--correct-terms")["corrected"] == ["1.1.0"]
    assert [licences(root) for root in roots(city)] == [["CC0-1.0", "MIT", "MIT"]] * 2


def test_examples_run_as_written(city, tmp_path):
    ran = []
    for root in roots(city):
        for name in ("README.md", "AGENTS.md"):
            page = (root / "parks" / name).read_text()
            assert "<b>" not in page
            for language, code in re.findall(r"```(\w+)\n(.*?)\n```", page, re.DOTALL):
                ran.append(language)
                if language == "sql":
                    assert len(duck().execute(code).fetchall()) == 10
                    continue
                runner = [sys.executable, "-c"] if language == "python" else ["sh", "-c"]
                done = subprocess.run([*runner, code], cwd=tmp_path, capture_output=True, text=True, check=True)
                assert done.stdout.strip() == "110" or "1.1.0" in done.stdout
    assert [ran.count(language) for language in ("sql", "python", "sh")] == [8, 4, 2]
