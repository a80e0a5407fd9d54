"""Runs the portolan binary, and reads what it wrote with other people's clients."""

import importlib
import json
import os
import shutil
import subprocess
import urllib.request
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable, Table
from sqlalchemy.engine import URL

REPOSITORY = Path(__file__).resolve().parent.parent
SAMPLES = REPOSITORY.parent / "shared"


def samples(name: str) -> Path:
    """Return a folder of third-party samples, or skip the test where they are absent."""
    if not (SAMPLES / name).exists():
        pytest.skip(f"the third-party samples in {SAMPLES / name} are absent")
    return SAMPLES / name


def need_gdal() -> None:
    """Skip a test without GDAL, except under scripts/services, which installs it."""
    if not shutil.which("ogr2ogr") and not os.environ.get("TEST_GDAL"):
        pytest.skip("ogr2ogr is not on the PATH")


def portolan(*args: object, ok: bool = True, cwd: Path | None = None) -> dict[str, Any]:
    """Run a command and return its data, or for an expected failure its error."""
    done = subprocess.run(["portolan", "--json", *map(str, args)], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == (0 if ok else 1), done.stdout + done.stderr
    reply = json.loads(done.stdout)
    return {**(reply["data"] if ok else reply["errors"][0]), "notes": done.stderr}


def points(count: int, start: int = 0) -> list[bytes]:
    return [shapely.Point(5 + i % 100 / 1000, 52 + i // 100 / 1000).wkb for i in range(start, start + count)]


def write(path: Path, columns: dict[str, Any], geo: dict[str, Any] | None = None, **options: Any) -> Path:
    """Write Parquet, which is GeoParquet if a column is named geometry."""
    table = pa.table(columns)
    if "geometry" in columns:
        column = {"encoding": "WKB", "geometry_types": [], **(geo or {})}
        key = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        table = table.replace_schema_metadata({"geo": json.dumps(key)})
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
    return path


def duck() -> duckdb.DuckDBPyConnection:
    """Connect to DuckDB with extensions from their Python packages, so that it downloads none."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "httpfs", "iceberg"):
        package = Path(importlib.import_module(f"duckdb_extension_{name}").__path__[0])
        connection.load_extension(str(next(package.rglob(f"{name}.duckdb_extension"))))
    return connection


class Catalog:
    """A catalog's folder."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def run(self, *args: object, ok: bool = True) -> dict[str, Any]:
        return portolan("--catalog", self.root, *args, ok=ok)

    def publish(self, collection: str, name: str = "data.parquet", /, **columns: Any) -> dict[str, Any]:
        return self.run("publish", collection, write(self.root.parent / "input" / name, columns))

    def table(self, collection: str) -> Table:
        if (self.root / ".portolan/nessie.db").exists():
            return StaticTable.from_metadata(self.run("info", collection)["metadata_location"])
        uri: Any = URL.create("sqlite", database=str(self.root / ".portolan/iceberg.db"))
        return SqlCatalog("portolake", uri=uri).load_table(("portolake", *collection.split("/")))

    def scan(self, collection: str, version: str | None = None, where: Any = "true") -> pa.Table:
        """Read with PyIceberg, finding a version by its tag."""
        table = self.table(collection)
        snapshot = table.refs()[f"v{version}"].snapshot_id if version else None
        return table.scan(row_filter=where, snapshot_id=snapshot).to_arrow()

    def query(self, collection: str, sql: str) -> list[tuple[Any, ...]]:
        """Read COLLECTION or COLLECTION@VERSION with DuckDB, as the table t."""
        info = self.run("info", collection)
        connection = duck()
        connection.execute("SET enable_geoparquet_conversion = false")
        source = f"iceberg_scan(?, snapshot_from_id = {info['snapshot_id']})"
        return connection.execute(f"WITH t AS (FROM {source}) {sql}", [info["metadata_location"]]).fetchall()


class Server:
    """A running 'portolan serve'."""

    def __init__(self, catalog: Catalog, *flags: str) -> None:
        command = ["portolan", "serve", "--catalog", str(catalog.root), "--listen", "127.0.0.1:0", "--json", "--quiet"]
        self.process = subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        data = json.loads("".join(takewhile(lambda line: line != "}\n", self.process.stdout)) + "}")["data"]
        self.url: str = data["url"]
        self.warehouse: str = data["warehouse"]

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait() == 0

    def rest(self, ref: str = "", **properties: str) -> RestCatalog:
        return RestCatalog("city", uri=f"{self.url}/iceberg/{ref}", **properties)

    def nessie(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v2/{path}", data, {"Content-Type": "application/json"})
        request.method = method
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def head(self, ref: str) -> str:
        return str(self.nessie("GET", f"trees/{ref}")["reference"]["hash"])

    def branch(self, name: str) -> None:
        self.nessie("POST", f"trees?name={name}&type=BRANCH", {"name": "main", "hash": self.head("main")})

    def merge(self, source: str) -> Any:
        body = {"fromRefName": source, "fromHash": self.head(source)}
        return self.nessie("POST", f"trees/main@{self.head('main')}/history/merge", body)


def tree(folder: Path) -> dict[Path, bytes]:
    """Return every file's content, by its path below the folder."""
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
