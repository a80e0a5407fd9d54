"""Diffs and pulls of an area, against what other tools make of the same files."""

import json
import random
import urllib.error

import geopandas
import pytest
import shapely
from harness import points, portolan, write


def test_a_keyed_diff_of_shuffled_rows(catalog, tmp_path):
    rows = {i: [i, f"n{i}", shape] for i, shape in enumerate(points(100_000))}

    def publish():
        shuffled = random.Random(len(rows)).sample(list(rows.values()), len(rows))
        catalog.publish(
            "t", **dict(zip(["id", "name", "geometry"], map(list, zip(*shuffled, strict=True)), strict=True))
        )

    publish()
    rows.update({-i: [-i, "new", points(1)[0]] for i in range(1, 11)})
    for i in range(5):
        del rows[i]
    for i in range(100, 107):
        rows[i][1] = "renamed"
    for i in range(200, 203):
        rows[i][2] = shapely.Point(6, 53).wkb
    publish()
    found = catalog.run("diff", "t", "1.0.0", "1.1.0", "--key", "id", "--output", tmp_path / "changes.parquet")
    assert found["features"] == {"added": 10, "removed": 5, "changed": 10, "unchanged": 99_985}
    assert (found["changed_columns"], found["changed_geometries"]) == ([{"name": "name", "changed": 7}], 3)
    written = geopandas.read_parquet(tmp_path / "changes.parquet")
    assert set(written[written["change"] == "changed"]["id"]) == {*range(100, 107), *range(200, 203)}


@pytest.mark.parametrize("optimize", ["true", "false"])
@pytest.mark.parametrize(
    ("crs", "west", "box"),
    [(4326, 4, (5, 52, 5.3, 52.2)), (28992, 4, (5, 52, 5.3, 52.2)), (3832, 178.5, (179.9, 52, -179.8, 52.2))],
)
def test_pulling_an_area(catalog, tmp_path, optimize, crs, west, box):
    chance = random.Random(1)
    corners = [((west + chance.uniform(0, 3) + 180) % 360 - 180, chance.uniform(51, 53)) for _ in range(30_000)]
    shapes = [shapely.box(x, y, min(x + 0.01, 179.9999), y + 0.01) for x, y in corners]
    frame = geopandas.GeoDataFrame({"id": range(len(shapes) + 1)}, geometry=[*shapes, None], crs=4326)
    frame.to_crs(crs).to_parquet(tmp_path / "a.parquet")
    portolan("init", catalog.root, "--remote", tmp_path / "site")
    catalog.run("publish", "t", tmp_path / "a.parquet", f"--optimize={optimize}")
    portolan("pull", tmp_path / "site", "t", "--bbox", ",".join(map(str, box)), "--output", tmp_path / "out")
    pulled = geopandas.read_parquet(tmp_path / "out/t/a.parquet")

    def within(margin):
        w, s, e, n = box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
        parts = [(w, s, e, n)] if w < e else [(w, s, 180, n), (-180, s, e, n)]
        return {i for part in parts for i in frame[frame.intersects(shapely.box(*part))]["id"]}

    assert within(-1e-5) <= set(pulled["id"]) <= within(1e-5)
    assert len(pulled) > 200 and pulled.crs.to_epsg() == crs


def test_gates_stop_a_merge_through_the_server_and_a_release(branched, serve):
    branched.publish("t", id=range(10), geometry=points(10))
    branched.run("config", "set", "gates.max_row_change", "10%")
    server = serve(branched)
    server.branch("dev")
    branched.run(
        "publish",
        "t",
        write(branched.root.parent / "data.parquet", {"id": range(5), "geometry": points(5)}),
        "--ref",
        "dev",
    )
    with pytest.raises(urllib.error.HTTPError) as refusal:
        server.merge("dev")
    assert refusal.value.code == 400 and "max_row_change" in json.load(refusal.value)["message"]

    server.rest().load_table("portolake.t").delete("id < 5")
    assert branched.run("release", "t", ok=False)["type"] == "gate_failed"
    assert branched.run("release", "t", "--skip-gates")["gates_skipped"] is True
