"""The landing pages and the diff page, as a visitor with a real browser sees them."""

import json
import os
import subprocess
import sys
import urllib.parse
import urllib.request

import pyarrow as pa
import pytest
import shapely
from harness import REPOSITORY, Catalog, duck, portolan, write
from playwright.sync_api import expect
from visitor import tab_to, watch

PARKS, UPDATE = (REPOSITORY / "testdata" / name for name in ("parks.parquet", "parks-update.parquet"))
MARKUP = "</script><b>x"


@pytest.fixture
def city(tmp_path):
    catalog = Catalog(tmp_path / "the city's data")
    about = ["--title", f"City {MARKUP}", "--license", "CC0-1.0", "--provider", "GIS", "--contact", "gis@example.org"]
    portolan("init", catalog.root, "--remote", tmp_path / "the city's site", *about)
    catalog.run("publish", "green/small parks", PARKS)
    catalog.run("publish", "green/small parks", f"parks.parquet={UPDATE}", "-m", MARKUP)
    return catalog


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("folder", ["the city's data", "the city's site"])
def test_a_visitor_finds_a_collection_and_its_files(page, city, tmp_path, folder):
    page.goto((tmp_path / folder / "index.html").as_uri())
    expect(page.locator("h1")).to_have_text(f"City {MARKUP}")
    page.get_by_role("link", name="Green").click()
    page.get_by_role("link", name="Small Parks").press("Enter")

    expect(page.locator(".version").first).to_contain_text(MARKUP)
    expect(page.locator(".version").first).to_contain_text("100 → 110 (+10)")
    expect(page.locator("#schema")).to_contain_text("opened")
    expect(page.locator("b")).to_have_count(0)
    expect(page.locator("#coverage")).to_have_text("All 110 features.")
    for href in page.locator("a").evaluate_all("links => links.map(a => decodeURIComponent(a.href))"):
        assert href.startswith(("mailto:", "https:")) or os.path.isfile(href.removeprefix("file://").split("#")[0])
    download = page.get_by_role("link", name="parks.parquet").evaluate("a => decodeURIComponent(a.pathname)")
    assert duck().execute("SELECT count(*) FROM read_parquet(?)", [download]).fetchall() == [(110,)]
    assert fits_a_phone(page)

    page.get_by_role("link", name="Catalog", exact=True).click()
    expect(page.locator("h1")).to_have_text(f"City {MARKUP}")


def test_copied_commands_run(page, city, tmp_path):
    page.goto((tmp_path / "the city's site/green/small parks/index.html").as_uri())
    page.evaluate("document.body.append(document.createElement('textarea'))")
    ran = []
    for figure in page.locator("#use figure").all():
        figure.get_by_role("button").click()
        expect(figure.get_by_role("button")).to_have_text("Copied")
        page.locator("textarea").fill("")
        page.locator("textarea").press("ControlOrMeta+V")
        code = page.locator("textarea").input_value()
        ran.append(figure.locator("code").get_attribute("class").removeprefix("language-"))
        if ran[-1] == "sql":
            assert len(duck().execute(code).fetchall()) == 10
            continue
        runner = [sys.executable, "-c"] if ran[-1] == "python" else ["sh", "-c"]
        done = subprocess.run([*runner, code], cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout.strip() == "110" or "1.1.0" in done.stdout
    assert set(ran) == {"sh", "sql", "python"}


def test_the_changelog_is_linked_from_stac(city):
    folder = city.root.parent / "the city's site/green/small parks"
    links = json.loads((folder / "collection.json").read_text())["links"]
    (href,) = (link["href"] for link in links if (link["rel"], link["type"]) == ("version-history", "text/markdown"))
    assert "\n&lt;/script&gt;&lt;b&gt;x\n" in (folder / href).read_text()


def test_the_server_serves_the_pages(city, serve, browser):
    url, opener = serve(city).url, urllib.request.build_opener(urllib.request.ProxyHandler({}))
    kinds = {"index.html": "text/html", "green/index.html": "text/html"}
    kinds |= {"green/small parks/index.html": "text/html", "green/small parks/CHANGELOG.md": "text/markdown"}
    kinds["green/small parks/versions/1.1.0.html"] = "text/html"
    kinds["green/small parks/versions/maps/1.1.0.js"] = "text/javascript"
    for name, kind in kinds.items():
        with opener.open(f"{url}/{urllib.parse.quote(name)}") as reply:
            assert (reply.headers.get_content_type(), reply.read()) == (kind, (city.root / name).read_bytes())
    with browser.new_page() as tab:
        problems = watch(tab, url)
        tab.goto(f"{url}/green/small parks/index.html")
        expect(tab.locator("#coverage")).to_have_text("All 110 features.")
        tab.get_by_role("link", name="1.0.0").click()
        expect(tab.locator("#matches")).to_have_text("100 changes")
        assert problems == []


@pytest.fixture
def diff(catalog, tmp_path):
    """A diff whose changed feature lies midway between the added and the removed one."""
    spots = {1: (5, 52), 2: (5.01, 52.005), 3: (5.005, 52.008), 4: (5.02, 52.01)}
    for names in ({1: "Gone", 2: "Old", 3: "Same"}, {2: MARKUP, 3: "Same", 4: "New"}):
        columns = {"id": list(names), "name": list(names.values())}
        if 4 in names:
            columns[MARKUP] = pa.nulls(3, pa.string())
        columns["geometry"] = [shapely.Point(spots[i]).wkb for i in names]
        catalog.run("publish", "parks", write(tmp_path / "parks.parquet", columns))
    catalog.run("diff", "parks", "1.0.0", "1.1.0", "--key", "id", "--html", tmp_path / "out.html")
    return (tmp_path / "out.html").as_uri()


def test_a_click_on_the_map_shows_before_and_after(page, diff):
    requests = []
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    page.goto(diff)
    expect(page.locator(".counts dd")).to_have_text(["1", "1", "1", "1"])
    expect(page.locator("#schema")).to_contain_text(MARKUP)
    expect(page.locator("#place")).to_have_text("52.0050° N, 5.0100° E")

    page.locator("#map").click()
    expect(page.locator("#detail del")).to_have_text("Old")
    expect(page.locator("#detail ins")).to_have_text(MARKUP)
    expect(page.locator("b")).to_have_count(0)

    page.get_by_role("checkbox", name="Changed").uncheck()
    expect(page.get_by_role("option")).to_have_count(2)
    page.locator("#map").click()
    expect(page.locator("#detail h2")).to_have_count(0)
    page.get_by_role("checkbox", name="Changed").check()
    page.locator("#map").tap()
    expect(page.locator("#detail del")).to_have_text("Old")
    assert requests == [diff]
    assert fits_a_phone(page)


def test_the_map_pans_and_zooms(page, diff):
    page.goto(diff)
    place, scale = page.locator("#place"), page.locator("#scale")
    expect(scale).to_have_text("200 m")
    page.get_by_role("button", name="Zoom in").click()
    expect(scale).to_have_text("100 m")
    page.locator("#map").hover()
    page.mouse.wheel(0, 200)
    expect(scale).to_have_text("200 m")
    page.mouse.down()
    page.mouse.move(200, 300)
    page.mouse.up()
    expect(place).not_to_have_text("52.0050° N, 5.0100° E")
    page.get_by_role("button", name="Show all").click()
    expect(place).to_have_text("52.0050° N, 5.0100° E")


def test_the_diff_needs_no_mouse(page, diff):
    page.goto(diff)
    tab_to(page, "#map")
    page.keyboard.press("+")
    expect(page.locator("#scale")).to_have_text("100 m")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#place")).not_to_contain_text("52.0050")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_contain_text("Changed: id 2")

    tab_to(page, "#list")
    page.keyboard.press("Home")
    expect(page.locator("#detail h2")).to_have_text("Added: id 4 · New")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("option", selected=True)).to_contain_text("Gone")
    expect(page.locator("#place")).to_have_text("52.0000° N, 5.0000° E")
