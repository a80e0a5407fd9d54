"""The manual's commands work as it shows them, and its links lead somewhere."""

import os
import re

import geopandas
import manual
import pytest
from harness import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


@pytest.fixture
def clone(tmp_path):
    """A folder that has the samples where a clone of the repository has them."""
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/testdata").symlink_to(REPOSITORY / "testdata")
    return tmp_path / "clone"


def test_the_readme_publishes_a_sample(clone):
    first = manual.steps("README.md")[0][0].splitlines()[0]
    command = first.replace("go run ./cmd/portolan", "portolan")
    manual.run((command, "...Published parks 1.0.0\n...\n"), clone, os.environ)


def test_the_tutorial_and_the_guides_that_continue_it(clone):
    consumer = manual.follow("docs/tutorial.md", clone, os.environ)
    tour = consumer.parent
    for pulled in ("parks/parks-survey.geojson", "old/parks/parks.parquet"):
        assert (consumer / pulled).read_bytes() == (tour / os.path.basename(pulled)).read_bytes()
    # GeoPandas reads this through GDAL, as QGIS does.
    assert len(geopandas.read_file(consumer / "parks/parks-survey.geojson")) == 104
    assert (tour / "site/index.html").is_file()
    assert (tour / "review.html").is_file()

    manual.follow("docs/publishing.md", tour / "city", os.environ)
    assert not list((tour / "site").rglob("prod*"))
    for guide in ("upkeep", "space", "gates", "branches"):
        manual.follow(f"docs/{guide}.md", tour / "city", os.environ)
    manual.follow("docs/incremental.md", tour, os.environ)
    assert len(geopandas.read_parquet(tour / "reader/parks/parks.parquet")) == 104


def test_the_guide_for_colleagues(tmp_path):
    manual.follow("docs/colleagues.md", tmp_path, os.environ)
    assert (tmp_path / "site/trees/species.txt").read_text() == "Oak\nElm\nAsh\n"
    assert "June" in (tmp_path / "site/trees/notes.txt").read_text()


def test_the_guide_for_a_team_with_branches(tmp_path):
    manual.follow("docs/team-branches.md", tmp_path, os.environ)
    assert (tmp_path / "site/trees/species.txt").read_text() == "Oak\nElm\n"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(REPOSITORY)})" not in readme] == []
