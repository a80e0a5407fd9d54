"""What other tools do with the same files, and the inputs that they make for the benchmark."""

import sys
from typing import Any


def optimize(source: str, target: str) -> None:
    import geopandas

    write_sorted(geopandas.read_parquet(source), target)


def convert(source: str, target: str) -> None:
    import pyogrio

    write_sorted(pyogrio.read_dataframe(source, use_arrow=True), target)


def write_sorted(frame: Any, target: str) -> None:
    frame = frame.iloc[frame.hilbert_distance().argsort()]
    frame.to_parquet(target, index=False, compression="zstd", write_covering_bbox=True, row_group_size=150_000)


def export(source: str, *targets: str) -> None:
    import geopandas

    frame = geopandas.read_parquet(source).head(500_000)
    for target in targets:
        frame.to_file(target)


def export_workbook(source: str, target: str) -> None:
    import geopandas
    import pyogrio

    frame = geopandas.read_parquet(source).head(500_000)
    corners = frame.geometry.bounds
    pyogrio.write_dataframe(frame.drop(columns=frame.geometry.name).assign(lon=corners.minx, lat=corners.miny), target)


def convert_workbook(source: str, target: str) -> None:
    import geopandas

    frame = geopandas.read_file(source, use_arrow=True)
    points = geopandas.points_from_xy(frame["lon"], frame["lat"], crs=4326)
    write_sorted(geopandas.GeoDataFrame(frame, geometry=points), target)


def python_tool(source: str, catalog: str) -> None:
    from pathlib import Path

    from portolan_cli.backends.iceberg.backend import IcebergBackend

    schema = {"columns": [], "types": {}, "hash": "unknown"}
    IcebergBackend(catalog_root=Path(catalog)).publish("buildings", {"buildings.parquet": source}, schema, False, "")


def edit(source: str, target: str) -> None:
    """Shuffle the rows, with one in 2,000 changed, and as many added and removed."""
    import numpy
    import pyarrow
    import pyarrow.parquet as pq

    table = pq.read_table(source)
    ids, heights = table["id"].to_numpy().copy(), table["height"].to_numpy().copy()
    ids[::2000] -= 1 << 40
    heights[1::2000] += 1
    for name, values in (("id", ids), ("height", heights)):
        table = table.set_column(table.schema.get_field_index(name), name, pyarrow.array(values))
    pq.write_table(table.take(numpy.random.default_rng(1).permutation(len(ids))), target)


def literal(text: str) -> str:
    """Quote text for SQL. A bound parameter would make DuckDB import pandas, which takes longer than the query."""
    return "'" + text.replace("'", "''") + "'"


def join(before: str, after: str) -> None:
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET enable_geoparquet_conversion = false")
    older, newer = (f"read_parquet({literal(file)})" for file in (before, after))
    names = [row[0] for row in connection.execute(f"DESCRIBE FROM {older}").fetchall()]
    differs = " OR ".join(f'a."{name}" IS DISTINCT FROM b."{name}"' for name in names)
    counts = f"countif(a.id IS NULL), countif(b.id IS NULL), countif(a.id = b.id AND ({differs}))"
    query = f"SELECT {counts} FROM {older} a FULL OUTER JOIN {newer} b ON a.id = b.id"
    print(connection.execute(query).fetchall())


def scan(function: str, file: str) -> None:
    """Print the seconds that DuckDB takes to read every value."""
    import importlib
    import time
    from pathlib import Path

    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "iceberg"):
        package = Path(importlib.import_module(f"duckdb_extension_{name}").__path__[0])
        connection.load_extension(str(next(package.rglob(f"{name}.duckdb_extension"))))
    connection.execute("SET enable_geoparquet_conversion = false")
    start = time.perf_counter()
    connection.execute(f"SELECT sum(hash(COLUMNS(*))) FROM {function}({literal(file)})").fetchall()
    print(f"{time.perf_counter() - start:.6f}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
