import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import REPOSITORY, Catalog, Server, portolan
from playwright.sync_api import sync_playwright
from visitor import Host, watch


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that need Spark in one process, so that it starts once."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("spark"))


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    """Build the program once, and keep every client away from this machine's own settings."""
    folder = tmp_path_factory.mktemp("bin")
    subprocess.run(
        ["go", "build", "-ldflags=-s -w", "-o", folder / "portolan", "./cmd/portolan"],
        cwd=REPOSITORY,
        env={**os.environ, "CGO_ENABLED": "0"},
        check=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PORTOLAN_", "PYICEBERG_", "AWS_")):
                patch.delenv(name)
        patch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "test-key")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
        patch.setenv("AWS_REGION", "us-east-1")
        yield


@pytest.fixture
def catalog(tmp_path: Path):
    return Catalog(tmp_path / "catalog")


@pytest.fixture
def branched(catalog):
    portolan("init", catalog.root, "--backend", "nessie")
    return catalog


@pytest.fixture
def serve():
    """Start servers, and stop them after the test."""
    servers = []
    yield lambda *args: servers.append(Server(*args)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which(os.environ.get("TEST_CHROMIUM", "chromium"))
    if not chromium:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("there is no chromium on the PATH or in TEST_CHROMIUM; scripts/services installs it")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*quiet, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A tab that is offline, and fails its test on any error or any request for more than a local file."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True, has_touch=True)
    tab = context.new_page()
    problems = watch(tab, "file:")
    yield tab
    context.close()
    assert problems == []


@pytest.fixture
def visit(browser):
    """Open a page of a folder on a web server. The test fails on any error, or any request elsewhere."""
    hosts, tabs, problems = {}, [], []

    def open_page(folder, name="index.html", phone=False, dark=False, outside="data:"):
        host = hosts[folder] = hosts.get(folder) or Host(folder)
        size = {"width": 360, "height": 700} if phone else {"width": 1280, "height": 900}
        tab = browser.new_page(viewport=size, has_touch=phone, color_scheme="dark" if dark else "light")
        tabs.append(tab)
        problems.append(watch(tab, host.url, outside))
        tab.host = host
        tab.goto(host.url + name)
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    for host in hosts.values():
        host.stop()
    assert not any(problems), problems


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    jar = os.environ.get("TEST_ICEBERG_SPARK_JAR")
    if not jar:
        pytest.skip("TEST_ICEBERG_SPARK_JAR is not set; scripts/services provides Spark")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    scratch = tmp_path_factory.mktemp("spark")
    settings = {"jars": jar, "ui.enabled": "false", "driver.host": "127.0.0.1", "sql.warehouse.dir": scratch}
    settings["sql.catalogImplementation"] = "in-memory"
    settings["sql.catalog.local"] = "org.apache.iceberg.spark.SparkCatalog"
    settings["sql.catalog.local.type"] = "hadoop"
    settings["sql.catalog.local.warehouse"] = scratch
    settings["sql.defaultCatalog"] = "local"
    settings["sql.extensions"] = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
    if extensions := os.environ.get("TEST_NESSIE_SPARK_JAR"):
        settings["jars"] += f",{extensions}"
        settings["sql.extensions"] += ",org.projectnessie.spark.extensions.NessieSparkSessionExtensions"
    settings["sql.shuffle.partitions"] = 1
    builder = SparkSession.builder.master("local[1]")
    for key, value in settings.items():
        builder = builder.config(f"spark.{key}", str(value))
    session = builder.getOrCreate()
    yield session, scratch
    session.stop()
