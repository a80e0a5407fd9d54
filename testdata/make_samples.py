"""Writes the samples: invented parks, as sorted GeoParquet 1.1 with a bbox covering."""

import math
import random
from pathlib import Path

import geopandas
import shapely

NAMES = ["Alder", "Birch", "Canal", "Dune", "Elm", "Fern", "Harbour", "Linden", "Mill", "Orchard", "Willow"]
KINDS = ["Park", "Gardens", "Common", "Green", "Meadow", "Wood", "Fields", "Square", "Heath", "Walk"]


def outline(rng: random.Random) -> shapely.Polygon:
    x, y, size = rng.gauss(5.11, 0.022), rng.gauss(52.09, 0.011), rng.uniform(0.0005, 0.0022)
    corners = [(math.tau * i / 7, size * rng.uniform(0.6, 1)) for i in range(7)]
    return shapely.Polygon([(round(x + 1.6 * r * math.cos(a), 6), round(y + r * math.sin(a), 6)) for a, r in corners])


def parks(count: int) -> geopandas.GeoDataFrame:
    rng = random.Random(1)
    rows = [
        {
            "id": i + 1,
            "name": f"{NAMES[i % 11]} {KINDS[i % 10]}",
            "opened": rng.randint(1880, 2025),
            "geometry": outline(rng),
        }
        for i in range(count)
    ]
    return geopandas.GeoDataFrame(rows, crs="EPSG:4326")


def write(name: str, frame: geopandas.GeoDataFrame) -> None:
    frame = frame.iloc[frame.hilbert_distance().argsort()]
    path = Path(__file__).parent / name
    frame.to_parquet(path, index=False, compression="zstd", schema_version="1.1.0", write_covering_bbox=True)


def survey() -> geopandas.GeoDataFrame:
    """Return the parks with eight more, four fewer, three renamed and three grown."""
    frame = parks(108).drop([3, 21, 47, 68])
    frame.loc[[10, 30, 50], "name"] += " North"
    frame.loc[[15, 35, 55], "geometry"] = frame.geometry[[15, 35, 55]].scale(1.5, 1.5)
    return frame


if __name__ == "__main__":
    write("parks.parquet", parks(100))
    write("parks-update.parquet", parks(110))
    (Path(__file__).parent / "parks-survey.geojson").write_text(survey().to_json(drop_id=True) + "\n")
