"""Consumers read a remote with nothing of the publisher's left."""

import contextlib
import functools
import json
import os
import re
import shutil
import threading
import time
import uuid
from datetime import UTC, datetime
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import pytest
from harness import REPOSITORY, Catalog, duck, points, portolan, tree
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import StaticTable

PARKS, UPDATE = (REPOSITORY / "testdata" / name for name in ("parks.parquet", "parks-update.parquet"))


def service(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set; run the tests through scripts/services")
    return os.environ[variable]


def release_and_vanish(catalog, collection, **settings):
    portolan("init", catalog.root)
    for key, value in settings.items():
        catalog.run("config", "set", key, value)
    catalog.run("publish", collection, PARKS)
    catalog.run("publish", collection, f"parks.parquet={UPDATE}")
    shutil.rmtree(catalog.root)


def check_table(table):
    assert table.scan().to_arrow().num_rows == 110
    first = table.refs()["v1.0.0"].snapshot_id
    assert table.scan(snapshot_id=first, row_filter="id > 95").to_arrow().num_rows == 5


@pytest.fixture
def web(tmp_path):
    """Serve tmp_path/site from a server that knows nothing of ranges."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    )
    threading.Thread(target=server.serve_forever).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def test_a_static_web_server(catalog, tmp_path, web):
    release_and_vanish(catalog, "grün/city parks", remote=tmp_path / "site", public_url=web)
    portolan("pull", web, "grün/city parks@1.0.0", "--output", tmp_path / "data")
    assert (tmp_path / "data/grün/city parks/parks.parquet").read_bytes() == PARKS.read_bytes()
    assert not any(str(tmp_path).encode() in content for content in tree(tmp_path / "site").values())

    connection = duck()
    connection.execute("SET enable_geoparquet_conversion = false")
    sql = f"SELECT count(geometry) FROM iceberg_scan('{web}/gr%C3%BCn/city%20parks/iceberg') WHERE id > 5"
    assert connection.execute(sql).fetchall() == [(105,)]
    for code in re.findall(r"```sql\n(.*?)\n```", (tmp_path / "site/grün/city parks/README.md").read_text(), re.DOTALL):
        assert len(duck().execute(code).fetchall()) == 10

    portolan("clone", web, catalog.root)
    check_table(catalog.table("grün/city parks"))


def attach(address):
    connection = duck()
    connection.execute("SET enable_geoparquet_conversion = false")
    connection.execute(f"ATTACH 'city' AS city (TYPE iceberg, ENDPOINT '{address}/iceberg', AUTHORIZATION_TYPE 'none')")
    return connection


def test_engines_attach_a_web_folder(catalog, tmp_path, web, monkeypatch):
    monkeypatch.setenv("PORTOLAN_PUBLIC_URL", f"{web}/open")
    release_and_vanish(catalog, "grün/city parks", remote=tmp_path / "site/open")
    other = Catalog(tmp_path / "other")
    portolan("init", other.root, "--remote", tmp_path / "site/open")
    other.run("publish", "rows", PARKS, "--incremental", "--key", "id")
    other.run("publish", "rows", f"parks.parquet={UPDATE}")
    other.run("purge", "rows", "--feature", 7, "-m", "private", "--yes")

    connection = attach(f"{web}/open")
    assert [row[2] for row in connection.execute("SHOW ALL TABLES").fetchall()] == ["grün.city parks", "rows"]
    assert connection.execute('SELECT count(geometry) FROM city.portolake."grün.city parks"').fetchall() == [(110,)]
    assert connection.execute("SELECT count(geometry) FROM city.portolake.rows").fetchall() == [(109,)]
    first = json.loads((tmp_path / "site/open/rows/versions.json").read_text())["versions"][0]["snapshot_id"]
    assert connection.execute(f"SELECT count(id) FROM city.portolake.rows AT (VERSION => {first})").fetchall() == [
        (99,)
    ]

    # The recipes in the manual and in the README run as they are written.
    scope = {}
    recipe = re.search(r"```python\n(.*?)\n```", (REPOSITORY / "docs/querying.md").read_text(), re.DOTALL)[1]
    exec(recipe.replace("https://data.example.org/catalog", f"{web}/open").replace(".parks", ".rows"), scope)
    assert scope["rows"].num_rows == 109
    check_table(scope["catalog"].load_table(("portolake", "grün.city parks")))
    exec(re.search(r"```python\n(.*?)\n```", (tmp_path / "site/open/rows/README.md").read_text(), re.DOTALL)[1], scope)
    assert scope["rows"].num_rows == 109


@pytest.mark.parametrize("backend", ["iceberg", "nessie"])
def test_time_travel_passes_over_what_had_been_withdrawn(catalog, tmp_path, web, backend):
    portolan("init", catalog.root, "--remote", tmp_path / "site", "--backend", backend)
    catalog.run("config", "set", "public_url", web)
    moments = []

    def current_is(value):
        moments.append((time.time_ns() // 1_000_000, value))

    def check(moments):
        connection = attach(web)
        for moment, value in moments:
            at = f"TIMESTAMP '{datetime.fromtimestamp(moment / 1000, UTC):%F %T.%f}'"
            scan = f"iceberg_scan('{web}/t/iceberg', snapshot_from_timestamp = {at})"
            for source in (f"city.portolake.t AT (TIMESTAMP => {at})", scan):
                if value:
                    assert connection.execute(f"SELECT id FROM {source}").fetchall() == [(value,)]
                    continue
                with contextlib.suppress(duckdb.Error):
                    assert connection.execute(f"SELECT id FROM {source}").fetchall() == []

    for value in (1, 2):
        catalog.publish("t", id=[value])
        current_is(value)
    # A colleague rolls back, and this catalog learns of it later.
    colleague = Catalog(tmp_path / "colleague")
    portolan("clone", tmp_path / "site", colleague.root)
    colleague.run("rollback", "t", "1.0.0", "-m", "wrong")
    current_is(1)
    check(moments)
    catalog.run("sync")
    for value in (3, 4, 5):
        catalog.publish("t", id=[value])
        current_is(value)
        if value == 4:
            catalog.run("withdraw", "t", "1.2.0", "-m", "wrong")
            current_is(4)
    check(moments)
    # The days of a version that is gone do not fall to the withdrawn one before it.
    catalog.run("purge", "t", "1.3.0", "-m", "private", "--yes")
    check([(moments[-2][0], None), moments[-1]])


def test_a_folder(catalog, tmp_path):
    release_and_vanish(catalog, "parks", remote=tmp_path / "site")
    check_table(StaticTable.from_metadata(str(tmp_path / "site/parks/iceberg")))


def test_spark_reads_a_folder(spark, catalog, tmp_path):
    release_and_vanish(catalog, "parks", remote=tmp_path / "site")
    session, _ = spark
    assert (tmp_path / "site/parks/iceberg/metadata/version-hint.text").read_text() == "2"
    for path, rows in {"iceberg": 110, "versions/metadata/1.0.0.metadata.json": 100}.items():
        assert len(session.read.format("iceberg").load(str(tmp_path / "site/parks" / path)).collect()) == rows


@pytest.mark.parametrize("backend", ["iceberg", "nessie"])
def test_an_old_version_is_filtered_on_a_column_that_has_changed(catalog, tmp_path, backend):
    site = tmp_path / "site"
    portolan("init", catalog.root, "--remote", site, "--backend", backend)
    catalog.publish("t", id=[1, 2], code=["a", "b"], gone=[1, 2], geometry=points(2))
    catalog.publish("t", id=[3], code=[7], geometry=points(1))
    catalog.run("gc", "--older-than", "0s")
    moved, clone = Catalog(catalog.root.rename(tmp_path / "moved")), Catalog(tmp_path / "clone")
    portolan("clone", site, clone.root)

    locations = [c.run("info", "t@1.0.0")["metadata_location"] for c in (moved, clone)]
    moved.run("sync")
    for root in (site, moved.root, clone.root):
        document = json.loads((root / "t/versions/1.0.0.json").read_text())
        locations.append(str(root / "t/versions" / document["assets"]["iceberg"]["href"]))
    locations.append(json.loads((site / "t/versions/1.0.0.json").read_text())["iceberg:metadata_location"])
    for location in locations:
        rows = StaticTable.from_metadata(location).scan(row_filter="code = 'b' and gone > 0").to_arrow()
        assert rows["id"].to_pylist() == [2]
    assert moved.query("t@1.0.0", "SELECT id FROM t WHERE code = 'b'") == [(2,)]

    moved.run("purge", "t", "1.0.0", "-m", "private", "--yes")
    assert [path for root in (site, moved.root) for path in root.rglob("1.0.0*.json")] == []


def test_a_version_on_a_branch_has_metadata_of_its_own(branched):
    branched.publish("t", id=[1], code=["a"])
    branched.run("branch", "dev")
    branched.run("switch", "dev")
    draft = branched.publish("t", id=[2], code=["b"])["version"]
    branched.publish("t", id=[3], code=[7])
    location = branched.run("info", f"t@{draft}")["metadata_location"]
    branched.run("gc", "--older-than", "0s")
    assert StaticTable.from_metadata(location).scan(row_filter="code = 'b'").to_arrow()["id"].to_pylist() == [2]
    assert "/.portolan/" in location


def test_s3(catalog):
    endpoint, remote = service("TEST_S3_ENDPOINT"), f"s3://portolan/{uuid.uuid4()}"
    release_and_vanish(catalog, "parks", remote=remote, endpoint=endpoint)
    check_table(
        StaticTable.from_metadata(f"{remote}/parks/iceberg", {"s3.endpoint": endpoint, "s3.region": "us-east-1"})
    )


def test_engines_attach_a_bucket(catalog):
    """moto is a bucket with no folders, which serves no index.html."""
    endpoint, bucket = service("TEST_GLUE_ENDPOINT"), str(uuid.uuid4())
    client = pytest.importorskip("boto3").client("s3", endpoint_url=endpoint)
    client.create_bucket(Bucket=bucket)
    public = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": f"arn:aws:s3:::{bucket}/*"}
    client.put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Statement": [public]}))
    address = f"{endpoint}/{bucket}/open"
    release_and_vanish(catalog, "parks", remote=f"s3://{bucket}/open", endpoint=endpoint, public_url=address)
    assert RestCatalog("city", uri=f"{address}/iceberg").list_tables("portolake") == [("portolake", "parks")]
    connection = attach(address)
    assert [row[2] for row in connection.execute("SHOW ALL TABLES").fetchall()] == ["parks"]
    assert connection.execute("SELECT count(geometry) FROM city.portolake.parks").fetchall() == [(110,)]


@pytest.mark.parametrize("kind", ["sql", "glue"])
def test_pyiceberg_shares_a_team_catalog(catalog, monkeypatch, kind):
    properties = {"type": kind, "warehouse": f"s3://portolan/{uuid.uuid4()}", "client.region": "us-east-1"}
    properties["s3.endpoint"] = service("TEST_S3_ENDPOINT")
    if kind == "sql":
        properties["uri"] = service("TEST_POSTGRES_URI").replace("://", "+psycopg2://")
    else:
        properties["glue.endpoint"] = service("TEST_GLUE_ENDPOINT")
    for key, value in properties.items():
        monkeypatch.setenv("PYICEBERG_CATALOG__PORTOLAKE__" + key.replace(".", "__").upper(), value)
    collection = f"parks_{uuid.uuid4().hex}"
    release_and_vanish(catalog, collection)
    check_table(load_catalog("portolake", **properties).load_table(f"portolake.{collection}"))
