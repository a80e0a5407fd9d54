"""The pages of a collection and of its versions, as a visitor with a real browser uses them."""

import hashlib
import json
import re
import shutil

import numpy as np
import pyarrow as pa
import pytest
import rasterio
import shapely
from harness import Catalog, points, portolan, tree, write
from playwright.sync_api import expect
from visitor import Host, accessible, tab_to

HOSTILE = "</script><img src=x onerror=alert(1)>}\\input{x}%$&\"'<!--"
PLACES = {1: (5, 52), 2: (5.01, 52.005), 3: (5.005, 52.008), 4: (5.02, 52.01)}


def town(folder, *settings, **about):
    catalog = Catalog(folder / "catalog")
    portolan("init", catalog.root, "--remote", folder / "site")
    about = {"license": "CC-BY-4.0", "providers": [{"name": "GIS", "roles": ["producer"]}], **about}
    (catalog.root / ".portolan/metadata.yaml").write_text(json.dumps(about))
    for key, value in settings:
        catalog.run("config", "set", key, value)
    return catalog


def release(catalog, names, *flags, collection="parks"):
    columns = {"id": list(names), "name": list(names.values())}
    columns["geometry"] = [shapely.Point(PLACES[i]).wkb for i in names]
    catalog.run("publish", collection, write(catalog.root.parent / "parks.parquet", columns), "--key", "id", *flags)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A remote whose versions are pruned, superseded, withdrawn and current."""
    folder = tmp_path_factory.mktemp("portal")
    catalog = town(folder, ("collections.parks.columns.name.description", "What people call it"))
    (catalog.root / "parks/.portolan").mkdir(parents=True)
    about = {"title": "Parks", "description": "Kept by **the city**. <b>raw</b> ![far](https://example.org/a.png)"}
    (catalog.root / "parks/.portolan/metadata.yaml").write_text(json.dumps(about))
    release(catalog, {1: "First"})
    release(catalog, {1: "Gone", 2: "Old", 3: "Same"})
    catalog.run("prune", "parks", "--keep", "1", "--yes")
    release(catalog, {1: "Gone", 2: "Wrong", 3: "Same"})
    catalog.run("rollback", "parks", "1.1.0", "-m", "A name is garbled")
    release(catalog, {1: "Gone", 2: "Elm", 4: "New"}, "-m", "The *spring* survey", "--allow", "overwrite")
    return folder / "site"


@pytest.mark.parametrize(("phone", "dark"), [(False, False), (True, True)])
def test_a_visitor_sees_the_data_and_what_changed(site, visit, phone, dark):
    tab = visit(site, "parks/index.html", phone=phone, dark=dark)
    expect(tab.locator("#coverage")).to_have_text("All 3 features.")
    expect(tab.locator(".lead strong")).to_have_text("the city")
    expect(tab.locator(".lead")).to_contain_text("<b>raw</b>")
    expect(tab.locator("#schema")).to_contain_text("What people call it")
    expect(tab.locator("#row-body tr")).to_have_count(3)
    tab.locator("#map").tap() if phone else tab.locator("#map").click()
    expect(tab.locator("#values td")).to_have_text(["2", "Elm"])
    accessible(tab)

    tab.locator(".version").get_by_role("link", name="1.3.0").click()
    expect(tab.locator("#notes em")).to_have_text("spring")
    expect(tab.locator(".counts dd")).to_have_text(["1", "1", "1", "1"])
    tab.get_by_role("option", name="Elm").click()
    expect(tab.locator("#detail del, #detail ins")).to_have_text(["Old", "Elm"])
    address = tab.url.split("#")[0]
    expect(tab.locator("#cite-text")).to_contain_text(f"Parks (version 1.3.0) [Data set]. {address}")
    expect(tab.locator("#cite-bibtex")).to_contain_text(f"url = {{{address}}}")
    accessible(tab)


def test_the_pages_need_no_mouse(site, visit):
    tab = visit(site, "parks/index.html", dark=True)
    expect(tab.locator("#place")).to_have_text("52.0050° N, 5.0100° E")
    tab_to(tab, "#map")
    tab.keyboard.press("Enter")
    expect(tab.locator("#values")).to_contain_text("Elm")
    tab.keyboard.press("Escape")
    expect(tab.locator("#popup")).to_be_hidden()
    tab_to(tab, "#row-search")
    tab.keyboard.type("new")
    tab_to(tab, "#row-body button")
    tab.keyboard.press("Enter")
    expect(tab.locator("#place")).to_have_text("52.0100° N, 5.0200° E")
    tab_to(tab, "#downloads .files a")
    with tab.expect_download() as download:
        tab.keyboard.press("Enter")
    assert download.value.suggested_filename == "parks.parquet"


@pytest.mark.parametrize(("name", "names"), [("index.html", "Elm"), ("versions/1.1.0.html", "Old")])
def test_a_download_is_the_version_beside_it(site, visit, name, names):
    tab = visit(site, f"parks/{name}")
    with tab.expect_download() as download:
        tab.locator(".files a").click()
    data = download.value.path().read_bytes()
    expect(tab.locator(".sum code")).to_have_text(hashlib.sha256(data).hexdigest())
    assert download.value.suggested_filename == "parks.parquet"
    assert pa.parquet.read_table(download.value.path())["name"][1].as_py() == names


def test_versions_that_must_not_be_used_say_so(site, visit):
    tab = visit(site, "parks/versions/1.2.0.html", phone=True)
    expect(tab.locator(".notice.danger")).to_contain_text("Withdrawn. Do not use this version: A name is garbled")
    accessible(tab)
    tab.locator(".notice.danger").get_by_role("link").click()
    expect(tab.locator("h1")).to_have_text("Parks 1.3.0")
    tab.get_by_role("link", name="version 1.1.0").click()
    expect(tab.locator("#note")).to_contain_text("no longer kept")
    tab.get_by_role("link", name="version 1.0.0").click()
    expect(tab.locator(".notice.danger")).to_contain_text("Pruned.")
    expect(tab.locator("[download]")).to_have_count(0)
    accessible(tab)


def test_hostile_text_stays_text(tmp_path, visit):
    texts = dict.fromkeys(["attribution", "processing_notes", "known_issues", "basemap_attribution"], HOSTILE)
    catalog = town(tmp_path, keywords=[HOSTILE], providers=[{"name": HOSTILE, "roles": ["producer"]}], **texts)
    (catalog.root / "parks/.portolan").mkdir(parents=True)
    about = {"title": HOSTILE, "description": f"{HOSTILE} [a](javascript:alert(2)) <javascript:alert(3)>"}
    (catalog.root / "parks/.portolan/metadata.yaml").write_text(json.dumps(about))
    data = write(tmp_path / "a.parquet", {HOSTILE: [HOSTILE], "geometry": points(1)})
    catalog.run("publish", "parks", data, "-m", HOSTILE)
    catalog.run("publish", "green/parks", data)
    catalog.run("retire", "parks", "-m", HOSTILE, "--successor", "green/parks")
    for name, values in ("index.html", "#values"), ("versions/1.0.0.html", "#detail"):
        tab = visit(tmp_path / "site", f"parks/{name}")
        expect(tab.locator("#scale")).not_to_be_empty()
        tab.locator("#map").click()
        for selector in "h1", values, "#schema", ".notice.danger", "#cite-text":
            expect(tab.locator(selector)).to_contain_text(HOSTILE)
        expect(tab.locator("img, a[href^=javascript]")).to_have_count(0)
        described = json.loads(tab.locator("script[type='application/ld+json']").text_content())
        assert (described["@type"], described["name"], described["creator"][0]["name"]) == ("Dataset", HOSTILE, HOSTILE)
        entry = tab.locator("#cite-bibtex").text_content()
        depths = np.cumsum([(c == "{") - (c == "}") for c in entry[len("@misc") :]])
        assert depths[:-1].min() == 1 and depths[-1] == 0
        assert not re.search(r"\\input|[^\\][%$&]", entry.split("url =")[0])
        tab.locator(".notice.danger").get_by_role("link", name="green/parks").click()
        expect(tab).to_have_url(re.compile("portal/green/parks/index.html$"))


def test_a_basemap_is_the_only_outside_request(tmp_path, site, visit):
    for z, x, y in ((15, 16839 + i, 10821 + j) for i in range(-6, 7) for j in range(-6, 7)):
        (tmp_path / f"tiles/{z}/{x}").mkdir(parents=True, exist_ok=True)
        shutil.copy(site / "parks/thumbnail.png", tmp_path / f"tiles/{z}/{x}/{y}.png")
    tiles = Host(tmp_path / "tiles")
    catalog = town(tmp_path, basemap=tiles.url + "{z}/{x}/{y}.png", basemap_attribution="© The mappers")
    release(catalog, {1: "Gone", 2: "Elm", 4: "New"})
    tab = visit(tmp_path / "site", "parks/index.html", outside=tiles.url)
    tab.wait_for_load_state("networkidle")
    expect(tab.locator(".corner")).to_have_text("52.0050° N, 5.0100° E © The mappers")
    assert "15/16840/10822.png" in [name for name, _, _ in tiles.sent]
    tiles.stop()


def test_a_large_collection_has_a_small_page_and_tiles_reach_the_rest(tmp_path, visit):
    count, middle = 10_201, 5100  # The grid is 101 by 101, so this feature is at the centre.
    catalog = town(tmp_path, ("downloads", "pmtiles"))
    shapes = [shapely.box(x, y, x + 1e-4, y + 1e-4).wkb for x, y in np.mgrid[:101, :101].reshape(2, -1).T / 5000 + 50]
    catalog.publish("lots", id=np.arange(count) + 2**60, name=[f"Lot {i}" for i in range(count)], geometry=shapes)
    assert f'"Lot {middle}"' not in (tmp_path / "site/lots/versions/maps/current.js").read_text()
    tab = visit(tmp_path / "site", "lots/index.html")
    expect(tab.locator("#coverage")).to_contain_text("This map is a sample: 2,000 of 10,201 features.")
    assert sum(size for _, _, size in tab.host.sent) < 1_000_000
    assert not any(name.endswith(".pmtiles") for name, _, _ in tab.host.sent)
    for _ in range(5):
        tab.get_by_role("button", name="Zoom in").click()
    expect(tab.locator("#coverage")).to_have_text("Every feature in view is shown.")
    tab.locator("#map").click()
    expect(tab.locator("#values td")).to_have_text([str(2**60 + middle), f"Lot {middle}"])
    assert {status for name, status, _ in tab.host.sent if name.endswith(".pmtiles")} == {206}


def test_a_night_uploads_little_of_a_large_sample(tmp_path, visit):
    count, random = 12_000, np.random.default_rng(1)
    lots = {"id": np.arange(count), "name": [f"Lot {i}" for i in range(count)]}
    lots["scan"] = [random.bytes(400) for _ in range(count)]  # These make the file large.
    lots["geometry"] = shapely.to_wkb(shapely.points(random.random((count, 2)) + 50))
    catalog, maps = town(tmp_path), tmp_path / "site/lots/versions/maps"
    export = tmp_path / "lots.parquet"
    catalog.run("publish", "lots", write(export, lots), "--incremental", "--key", "id")
    before = (maps / "checkpoint.js").stat()
    lots["name"][:600] = [f"Plot {i}" for i in range(600)]
    catalog.run("publish", "lots", write(export, lots))
    assert (maps / "checkpoint.js").stat().st_mtime_ns == before.st_mtime_ns
    assert (maps / "current.js").stat().st_size < before.st_size / 10

    tab = visit(tmp_path / "site", "lots/index.html")
    expect(tab.locator("#coverage")).to_contain_text("of 12,000 features")
    shown = tab.evaluate("loadSample('./versions/maps/current.js').then((s) => s.rows.map((row) => row.slice(1, 3)))")
    assert all(lots["name"][int(key)] == name for key, name in shown)
    assert len(shown) > 1000 and 0.04 < sum(name.startswith("Plot") for _, name in shown) / len(shown) < 0.06
    tab = visit(tmp_path / "site", "lots/versions/1.1.0.html")
    expect(tab.locator("#note")).to_contain_text("of 600 changes")

    key, name = next(row for row in shown if row[1].startswith("Lot"))
    assert f'"{name}"' in (maps / "checkpoint.js").read_text()
    catalog.run("purge", "lots", "--feature", key, "-m", "On request", "--yes")
    for folder in (maps, catalog.root / "lots/versions/maps"):
        assert f'"{name}"' not in (folder / "checkpoint.js").read_text()


@pytest.mark.parametrize("backend", ["iceberg", "nessie"])
def test_nothing_purged_survives_in_a_page(tmp_path, backend):
    catalog = Catalog(tmp_path / "catalog")
    portolan("init", catalog.root, "--remote", tmp_path / "site", "--backend", backend)

    def pages_with(text):
        files = {**tree(tmp_path / "site"), **{"local" / name: data for name, data in tree(catalog.root).items()}}
        return sorted(str(name) for name, data in files.items() if name.suffix in (".html", ".js") and text in data)

    release(catalog, {1: "Mistake", 3: "Same"})
    release(catalog, {2: "Private", 3: "Same"}, "--incremental")
    release(catalog, {2: "Private too", 3: "Renamed"})
    edited = catalog.root / "parks/index.html"
    edited.write_text(edited.read_text() + "A remark.")
    assert len(pages_with(b"Mistake")) == 4 and len(pages_with(b"Private")) == 6
    catalog.run("purge", "parks", "1.0.0", "-m", "By accident", "--yes")
    assert pages_with(b"Mistake") == []
    assert "erased this version: By accident" in (tmp_path / "site/parks/versions/1.0.0.html").read_text()
    catalog.run("purge", "parks", "--feature", "2", "-m", "On request", "--yes")
    assert pages_with(b"Private") == pages_with(b"5.01,52.005") == []
    assert len(pages_with(b"Renamed")) == 4 and len(pages_with(b"A remark.")) == 2


LAYOUTS = [
    {"dtype": "float32", "compress": "deflate", "predictor": 3, "tiled": True},
    {"dtype": "int16", "compress": "lzw", "predictor": 2, "endianness": "big"},
    {"dtype": "uint16", "count": 3, "interleave": "band", "bigtiff": "yes"},
    {"dtype": "uint8", "count": 3, "compress": "jpeg", "photometric": "ycbcr", "tiled": True},
    {"dtype": "float64", "compress": "zstd", "driver": "COG", "blocksize": 128},
]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_raster_has_a_preview(tmp_path, visit):
    catalog = town(tmp_path)
    place = {"width": 1000, "height": 750, "crs": 28992, "transform": rasterio.Affine(1, 0, 150000, 0, -1, 450000)}
    for i, layout in enumerate(LAYOUTS):
        with rasterio.open(tmp_path / "dem.tif", "w", **{"driver": "GTiff", "count": 1, **place, **layout}) as out:
            out.write(np.broadcast_to(np.mgrid[:750, :1000].sum(0) / 7, (out.count, 750, 1000)).astype(out.dtypes[0]))
        catalog.run("publish", f"dem{i}", tmp_path / "dem.tif")
        with rasterio.open(tmp_path / f"site/dem{i}/thumbnail.png") as picture:
            diagonal = picture.read(2)[np.arange(40, 330, 20), np.arange(50, 420, 25)]
        assert (np.diff(diagonal.astype(int)) > 0).all(), layout
    tab = visit(tmp_path / "site", "dem0/index.html")
    expect(tab.locator("aside")).to_contain_text("1,000 × 750 pixels, 1 band of float32")
    expect(tab.locator("aside")).to_contain_text("Extent")
    expect(tab.locator("main")).not_to_contain_text("Rows")
    expect(tab.locator(".sights img")).to_have_js_property("naturalWidth", 480)


def test_the_review_page_finds_any_change(catalog, tmp_path, page):
    count = 6000
    shapes = [None, *points(count - 1)]
    for owner in "Old", "New":
        catalog.publish(
            "t", id=range(count), same=[1] * count, owner=[f"{owner} {i}!" for i in range(count)], geometry=shapes
        )
    catalog.run("diff", "t", "1.0.0", "1.1.0", "--key", "id", "--html", tmp_path / "out.html")
    page.goto((tmp_path / "out.html").as_uri())
    for wanted, key in ("new 5998!", 5998), ("Old 3777!", 3777), ("9", 9), ("New 0!", 0):
        page.locator("#search").fill(wanted)
        expect(page.locator("#matches")).to_contain_text("of 6,000 changes")
        page.get_by_role("option").first.click()
        expect(page.locator("#detail h2")).to_have_text(f"Changed: id {key}")
    expect(page.locator("#detail tbody th").first).to_have_text("owner (changed)")
    expect(page.locator("#detail")).to_contain_text("It has no position")
    expect(page.locator("#place")).to_have_text("52.0000° N, 5.0080° E")
    accessible(page)
