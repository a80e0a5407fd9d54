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


def write(name: str, count: int) -> None:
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
    parks = geopandas.GeoDataFrame(rows, crs="EPSG:4326")
    parks = parks.iloc[parks.hilbert_distance().argsort()]
    path = Path(__file__).parent / name
    parks.to_parquet(path, index=False, compression="zstd", schema_version="1.1.0", write_covering_bbox=True)


if __name__ == "__main__":
    write("parks.parquet", 100)
    write("parks-update.parquet", 110)
