import os
import socket
import subprocess
import time
from pathlib import Path

import pytest
from engines import TOKEN, Flink, Spark, Trino

# These clients are too heavy for every run of the tests. scripts/engines installs them.
collect_ignore_glob = [] if "TEST_TRINO_HOME" in os.environ else ["test_*.py"]

QUICK_START = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


@pytest.fixture
def engine(request, branched, serve, tmp_path):
    """The engine and the API that a parameter such as "trino-rest" names. Its server asks for a token."""
    name, api = request.param.split("-")
    running = request.getfixturevalue(name)
    (tmp_path / "tokens").write_text(f"write {TOKEN}\n")
    servers = serve(branched, "--token-file", str(tmp_path / "tokens")), serve(branched)
    kind = {"spark": Spark, "flink": Flink, "trino": Trino}[name]
    return kind(running[0] if kind is Spark else running, api, *servers)


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    from trino.dbapi import connect

    home, folder = Path(os.environ["TEST_TRINO_HOME"]), tmp_path_factory.mktemp("trino")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "node.external-address": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": home / "plugin",
        "catalog.management": "dynamic",
        "catalog.store": "memory",
    }
    (folder / "config").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    options = ["-Xmx3g", "-Djdk.attach.allowAttachSelf=true", "--add-modules=jdk.incubator.vector", "-Dconfig=config"]
    command = [os.environ["TEST_TRINO_JAVA"], *QUICK_START, *options, "-cp", f"{home}/lib/*"]
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen([*command, "io.trino.server.TrinoServer"], cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while "SERVER STARTED" not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-5000:]
            time.sleep(1)
        yield connect(host="127.0.0.1", port=port, user="test", request_timeout=300)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def flink():
    """A table environment, which runs each job in its own process. PySpark has the Hadoop client that it needs."""
    import pyspark
    from py4j.java_gateway import JavaGateway

    hadoop = Path(pyspark.__path__[0], "jars")
    jars = [f"{os.environ['TEST_FLINK_HOME']}/lib/*", os.environ["TEST_ICEBERG_FLINK_JAR"]]
    jars += [*hadoop.glob("hadoop-client-*.jar"), *hadoop.glob("commons-logging-*.jar")]
    opened = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "util", "nio")]
    gateway = JavaGateway.launch_gateway(
        classpath=os.pathsep.join(map(str, jars)), javaopts=QUICK_START + opened, die_on_exit=True
    )
    api = gateway.jvm.org.apache.flink
    settings = api.configuration.Configuration()
    for key in ("jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address"):
        settings.setString(key, "127.0.0.1")
    settings.setString("parallelism.default", "1")
    # Otherwise Flink drops the deletion of a row that the same job has not written.
    settings.setString("table.exec.sink.upsert-materialize", "NONE")
    yield api.table.api.TableEnvironment.create(settings)
    gateway.shutdown()
    gateway.java_process.kill()
    gateway.java_process.wait()
