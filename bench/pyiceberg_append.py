"""The baseline: append a Parquet file to a new table with PyIceberg."""

import sys

import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog


def main(file: str, warehouse: str) -> None:
    catalog = SqlCatalog("bench", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}")
    catalog.create_namespace("bench")
    rows = pq.read_table(file)
    catalog.create_table("bench.buildings", rows.schema).append(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
