"""Consumers read a remote with nothing of the publisher's left."""

import functools
import os
import re
import shutil
import threading
import uuid
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import REPOSITORY, duck, portolan, tree
from pyiceberg.catalog import load_catalog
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


def test_a_folder(catalog, tmp_path):
    release_and_vanish(catalog, "parks", remote=tmp_path / "site")
    check_table(StaticTable.from_metadata(str(tmp_path / "site/parks/iceberg")))


def test_s3(catalog):
    endpoint, remote = service("TEST_S3_ENDPOINT"), f"s3://portolan/{uuid.uuid4()}"
    release_and_vanish(catalog, "parks", remote=remote, endpoint=endpoint)
    check_table(
        StaticTable.from_metadata(f"{remote}/parks/iceberg", {"s3.endpoint": endpoint, "s3.region": "us-east-1"})
    )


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
