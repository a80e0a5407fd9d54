"""Spark, through Iceberg's Java library, reads stored files in place."""

import shutil

import pyarrow as pa
from harness import Catalog, duck, points


def attach(spark, catalog, collection):
    """Make the table's metadata file the one version of a table in Spark's own catalog."""
    session, warehouse = spark
    folder = warehouse / "db" / collection / "metadata"
    folder.mkdir(parents=True)
    shutil.copy(
        catalog.run("info", collection)["metadata_location"].removeprefix("file://"), folder / "v1.metadata.json"
    )
    (folder / "version-hint.text").write_text("1")
    return lambda sql: [tuple(row) for row in session.sql(sql).collect()]


def test_versions_of_a_moved_catalog(spark, catalog, tmp_path):
    ids = pa.array([1, 2], pa.int32())
    catalog.publish("parks", id=ids, code=["a", "b"], tags=[["x"], None], geometry=points(2))
    catalog.publish("parks", "more.parquet", id=[2**40], geometry=points(1, 2))
    catalog.publish("parks", id=[3], code=[7], geometry=points(1))
    query = attach(spark, Catalog(catalog.root.rename(tmp_path / "moved")), "parks")

    assert query("SELECT id, code FROM db.parks ORDER BY id") == [(3, 7), (2**40, None)]
    assert query("SELECT * FROM db.parks VERSION AS OF 'v1.0.0' WHERE code = 'a'") == [(1, "a", ["x"], points(1)[0])]
    assert query("SELECT id FROM db.parks VERSION AS OF 'v1.1.0' WHERE id > 1 ORDER BY id") == [(2,), (2**40,)]


def test_native_geometry(spark, catalog, tmp_path):
    duck().execute(
        f"COPY (SELECT 'POINT (5 52)'::GEOMETRY AS geom) TO '{tmp_path}/d.parquet' (GEOPARQUET_VERSION 'V2')"
    )
    catalog.run("publish", "native", tmp_path / "d.parquet")
    assert attach(spark, catalog, "native")("SELECT geom FROM db.native") == [(points(1)[0],)]
