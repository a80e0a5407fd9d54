"""A remote as visitors, harvesters and feed readers find it, and as the commands read it over HTTP."""

import json
import random
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import feedparser
import pytest
import rdflib
from harness import Catalog, points, portolan, tree, write
from visitor import Host, accessible

ADDRESS = "https://data.example.org/open/city"
HOSTILE = '</script><img src=x onerror=alert(1)> & "q" ]]> -->'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A remote with a nested, a retired and a withdrawn collection, and a version in each state."""
    folder = tmp_path_factory.mktemp("finding")
    city = Catalog(folder / "city")
    about = ["--title", "City data", "--license", "CC0-1.0", "--provider", "GIS office", "--contact", "gis@example.org"]
    portolan("init", city.root, "--remote", folder / "site", *about)
    city.run("config", "set", "public_url", ADDRESS)
    descriptions = {
        "parks": {"title": HOSTILE, "description": HOSTILE + "\x0b", "keywords": [HOSTILE]},
        "green/street trees": {
            "title": "Straatbomen",
            "description": "Much text. " * 40 + "Café",
            "keywords": ["urban"],
        },
    }
    for name, description in descriptions.items():
        (city.root / name / ".portolan").mkdir(parents=True)
        (city.root / name / ".portolan/metadata.yaml").write_text(json.dumps(description, ensure_ascii=False))
    for count, message in enumerate([HOSTILE, "Names of residents", "Third", "Fourth"], 1):
        file = write(folder / "parks.parquet", {"id": list(range(10 * count, 11 * count)), "geometry": points(count)})
        city.run("publish", "parks", file, "-m", message)
    city.run("rollback", "parks", "1.2.0", "-m", "Wrong projection")
    city.run("purge", "parks", "1.1.0", "-m", "Personal data", "--yes")
    city.publish("green/street trees", crown_width=[1.5], geometry=points(1))
    city.publish("old", id=[1])
    city.run("retire", "old", "-m", "Replaced", "--successor", "parks")
    city.publish("gone", id=[2])
    city.run("purge", "gone", "1.0.0", "-m", "Never true", "--yes")
    return folder / "site"


def on_disk(site, address):
    assert address.startswith(ADDRESS + "/")
    return site / address.removeprefix(ADDRESS + "/").replace("%20", " ")


def test_feeds_say_what_became_of_each_version(site):
    for name, count in (("feed.xml", 8), ("parks/feed.xml", 4)):
        feed = feedparser.parse(site / name)
        assert (feed.bozo, feed.version, len({entry.id for entry in feed.entries})) == (False, "atom10", count)
        assert [entry.updated for entry in feed.entries] == sorted((e.updated for e in feed.entries), reverse=True)
        entries = {entry.title.removeprefix(HOSTILE + " "): entry for entry in feed.entries}
        assert entries["1.0.0"].summary.startswith(HOSTILE)
        assert entries["1.0.0"].summary_detail.type == "text/plain"
        assert "Wrong projection" in entries["1.3.0 (withdrawn)"].summary
        assert "Personal data" in entries["1.1.0 (purged)"].summary
        assert all(on_disk(site, entry.link).is_file() for entry in feed.entries)
    assert feedparser.parse(site / "old/feed.xml").entries[0].summary == "Retired: Replaced. Its successor is parks."
    assert [name for name, content in tree(site).items() if b"residents" in content] == []


def test_an_rdf_parser_reads_dcat_ap(site):
    from rdflib.namespace import DCAT, DCTERMS, FOAF, RDF

    graph = rdflib.Graph().parse(site / "catalog.jsonld", format="json-ld")
    (catalog,) = graph.subjects(RDF.type, DCAT.Catalog)
    assert str(graph.value(graph.value(catalog, DCTERMS.publisher), FOAF.name)) == "GIS office"
    datasets = {str(graph.value(d, DCTERMS.identifier)): d for d in graph.objects(catalog, DCAT.dataset)}
    assert set(datasets) == {"parks", "green/street trees", "old"}
    assert str(graph.value(datasets["parks"], DCTERMS.title)) == HOSTILE
    assert str(graph.value(datasets["old"], DCTERMS.description)).startswith("Retired: Replaced.")
    for dataset in datasets.values():
        (distribution,) = graph.objects(dataset, DCAT.distribution)
        file = on_disk(site, str(graph.value(distribution, DCAT.downloadURL)))
        assert file.stat().st_size == graph.value(distribution, DCAT.byteSize).toPython()
        assert "CC0-1.0" in graph.value(distribution, DCTERMS.license)


def test_dcat_us_and_the_sitemap_lead_to_what_is_offered(site):
    datasets = json.loads((site / "data.json").read_text())["dataset"]
    assert [dataset["identifier"] for dataset in datasets] == ["green/street trees", "old", "parks"]
    for dataset in datasets:
        assert all(dataset[key] for key in ("title", "description", "keyword", "modified", "accessLevel", "license"))
        assert (dataset["publisher"]["name"], dataset["contactPoint"]["hasEmail"]) == (
            "GIS office",
            "mailto:gis@example.org",
        )
        assert on_disk(site, dataset["distribution"][0]["downloadURL"]).is_file()
    pages = [loc.text for loc in ElementTree.parse(site / "sitemap.xml").iterfind("{*}url/{*}loc")]
    assert pages == [ADDRESS + "/index.html", *(dataset["landingPage"] for dataset in datasets)]
    assert all(on_disk(site, page).is_file() for page in pages)


@pytest.mark.parametrize(("phone", "dark"), [(False, False), (True, True)])
def test_a_visitor_finds_a_collection_by_keyboard(site, visit, phone, dark):
    tab = visit(site, phone=phone, dark=dark)
    shown = tab.locator(".collections > li:visible h3")
    assert shown.all_text_contents() == [HOSTILE, "Straatbomen", "Old Retired", "Gone Withdrawn"]
    assert re.search(r"Updated\d{4}-\d\d-\d\d\s*Size[\d.]+ k?B.*LicenseCC0-1.0", tab.text_content("[data-id=parks] dl"))
    tab.wait_for_function("() => document.querySelector('.collections img').naturalWidth > 0")
    linked = json.loads(tab.text_content("script[type='application/ld+json']"))
    assert (linked["@type"], linked["dataset"][-1]["name"]) == ("DataCatalog", HOSTILE)
    accessible(tab)

    tab.keyboard.press("Tab")
    for typed, titles in (("no such", []), ("CAFE urban", ["Straatbomen"]), ("crown_w", ["Straatbomen"])):
        tab.keyboard.press("Control+a")
        tab.keyboard.type(typed)
        assert shown.all_text_contents() == titles
    assert (tab.inner_text(".found:visible"), tab.inner_text("#status")) == ("Column: crown_width", "1 of 4")
    accessible(tab)
    tab.keyboard.press("Enter")
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/green/street%20trees/index.html")


@pytest.fixture
def hosts(tmp_path):
    """Two servers of one folder. The second ignores ranges, and notes each path that is asked for."""

    class Simple(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            simple.asked.append(self.path)

    host = Host(tmp_path / "site")
    simple = ThreadingHTTPServer(("127.0.0.1", 0), partial(Simple, directory=tmp_path / "site"))
    simple.asked, simple.handle_error = [], lambda *_: None  # A client hangs up once it has its range.
    threading.Thread(target=simple.serve_forever, args=[0.02], daemon=True).start()
    yield host, simple
    host.stop()
    simple.shutdown()
    simple.server_close()


def test_looking_downloads_little_and_answers_as_the_catalog_does(catalog, hosts, tmp_path):
    portolan("init", catalog.root, "--remote", tmp_path / "site")
    count, chance = 12_000, random.Random(1)
    columns = {"id": list(range(count)), "note": [chance.randbytes(100).hex() for _ in range(count)]}
    for changed in ([], range(0, count, 997), [997, 10_001]):
        for row in changed:
            columns["note"][row] += "!"
        file = write(tmp_path / "lots.parquet", {**columns, "geometry": points(count)})
        catalog.run("publish", "lots", file, "--incremental", "--key", "id")
    base = max((tmp_path / "site/lots/iceberg/data").iterdir(), key=lambda path: path.stat().st_size)
    host, simple = hosts

    def share_downloaded(*command, url=host.url):
        host.sent.clear()
        assert portolan(*command, "--from", url) == catalog.run(*command)
        return sum(size for name, _, size in host.sent if "/data/" in name) / base.stat().st_size

    assert share_downloaded("list") == share_downloaded("list", "lots") == 0
    assert share_downloaded("diff", "lots", "1.0.0", "1.2.0") < 0.02
    assert share_downloaded("diff", "lots", "1.2.0", "1.1.0") < 0.02
    assert share_downloaded("history", "lots", "997") < 0.6
    share_downloaded("diff", "lots", "1.0.0", "1.2.0", "--html", tmp_path / "page.html")

    share_downloaded("history", "lots", "997", url=f"http://127.0.0.1:{simple.server_port}")
    assert sum(path.endswith(base.name) for path in simple.asked) <= 3

    damaged = bytearray(base.read_bytes())
    damaged[100] ^= 1
    base.write_bytes(damaged)
    assert "does not have the hash" in portolan("history", "lots", "997", "--from", host.url, ok=False)["message"]
