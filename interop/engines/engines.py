"""Spark, Flink and Trino as clients of a server, with the settings that the manual gives."""

import base64
import itertools
import json
import re
import tempfile
from typing import Any

from harness import REPOSITORY, Server

TOKEN = "a-token-for-tests"
Rows = list[tuple[Any, ...]]
numbers = itertools.count()


def from_manual(heading: str, block: int, server: Server, ref: str) -> str:
    """Return a block of a section of the manual, with the server's addresses and the ref in it."""
    section = (REPOSITORY / "docs/clients.md").read_text().partition(f"\n## {heading}\n")[2]
    text: str = re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)[block]
    text = re.sub(r"\b(dev|main)\b", ref, text).replace("http://127.0.0.1:19120", server.url)
    return text.replace("file:///data/city/.portolan/warehouse", server.warehouse)


def token_settings(api: str) -> dict[str, str]:
    return {"token": TOKEN} if api == "rest" else {"authentication.type": "BEARER", "authentication.token": TOKEN}


class Engine:
    """An engine that reaches a server through one API. In a statement, "city" is the catalog on a ref."""

    # This makes a query read a version.
    at_version = "VERSION AS OF 'v{}'"
    # This follows ALTER TABLE, and releases a collection with a message.
    release = "SET TBLPROPERTIES ('portolake.release' = '{}')"

    def __init__(self, running: Any, api: str, server: Server, unguarded: Server) -> None:
        self.running, self.api, self.server, self.unguarded = running, api, server, unguarded
        self.catalogs: dict[str, str] = {}

    def sql(self, ref: str, *statements: str) -> Rows:
        """Run statements on NAME or NAME@HASH, and return the rows of the last."""
        if ref not in self.catalogs:
            self.catalogs[ref] = f"city{next(numbers)}"
            self.attach(self.catalogs[ref], ref)
        return [self.run(re.sub(r"\bcity\b", self.catalogs[ref], statement)) for statement in statements][-1]

    def attach(self, name: str, ref: str) -> None:
        raise NotImplementedError

    def run(self, statement: str) -> Rows:
        raise NotImplementedError

    def branch(self, name: str) -> None:
        self.unguarded.branch(name)

    def merge(self, name: str) -> None:
        assert self.unguarded.merge(name)["wasApplied"]

    def edit(self, ref: str, add: int, rename: int, delete: int) -> None:
        """Add, rename and delete one park each."""
        self.sql(
            ref,
            f"INSERT INTO city.portolake.parks SELECT {add}, 'added', geometry FROM city.portolake.parks WHERE id = 0",
            f"UPDATE city.portolake.parks SET name = 'renamed' WHERE id = {rename}",
            f"DELETE FROM city.portolake.parks WHERE id = {delete}",
        )


class Spark(Engine):
    """Spark makes and merges branches itself, with Nessie's extensions."""

    def attach(self, name: str, ref: str) -> None:
        branch, _, commit = ref.partition("@")
        if self.api == "rest":
            text = from_manual("Spark", 0, self.server, ref)
        elif self.api == "v1":
            text = from_manual("Branches in Spark", 0, self.server, branch)
        else:
            text = from_manual("Spark", 1, self.server, branch) + "spark.sql.catalog.city.client-api-version 2"
        settings = dict(re.findall(r"^spark.sql.catalog.city(\S*) +(\S+)", text, re.MULTILINE))
        more = {"cache-enabled": "false", **token_settings(self.api), **({"ref.hash": commit} if commit else {})}
        for key, value in (settings | {f".{key}": value for key, value in more.items()}).items():
            # The extensions read the settings that Spark was started with, and not those of the session.
            for conf in (self.running.conf, self.running.sparkContext._jsc.sc().conf()):
                conf.set(f"spark.sql.catalog.{name}{key}", value)

    def sql(self, ref: str, *statements: str) -> Rows:
        return super().sql(ref, "USE city", *statements)

    def run(self, statement: str) -> Rows:
        return [tuple(row) for row in self.running.sql(statement).collect()]

    def branch(self, name: str) -> None:
        self.sql("main", f"CREATE BRANCH {name} IN city FROM main")

    def merge(self, name: str) -> None:
        self.sql("main", f"MERGE BRANCH {name} INTO main IN city")


class Trino(Engine):
    at_version = "FOR VERSION AS OF 'v{}'"
    release = "SET PROPERTIES extra_properties = MAP(ARRAY['portolake.release'], ARRAY['{}'])"

    def attach(self, name: str, ref: str) -> None:
        # Trino's Nessie catalog takes no hash.
        if self.api == "rest" or "@" in ref:
            text = from_manual("Trino", 0, self.server, ref)
            more = {"rest-catalog.security": "OAUTH2", "rest-catalog.oauth2.token": TOKEN}
        else:
            text = from_manual("Trino", 1, self.server, ref)
            more = {f"nessie-catalog.{key}": value for key, value in token_settings(self.api).items()}
        more |= {"remove-orphan-files.min-retention": "0s", "expire-snapshots.min-retention": "0s"}
        settings = dict(line.split("=") for line in text.split()) | {f"iceberg.{k}": v for k, v in more.items()}
        connector = settings.pop("connector.name")
        listed = ", ".join(f"\"{key}\" = '{value}'" for key, value in settings.items())
        self.run(f"CREATE CATALOG {name} USING {connector} WITH ({listed})")

    def run(self, statement: str) -> Rows:
        return [tuple(row) for row in self.running.cursor().execute(statement).fetchall()]


class Flink(Engine):
    at_version = "/*+ OPTIONS('tag' = 'v{}') */"
    release = "SET ('portolake.release' = '{}')"
    keyed = False

    def attach(self, name: str, ref: str) -> None:
        branch, _, commit = ref.partition("@")
        text = from_manual("Flink", *((0, self.server, ref) if self.api == "rest" else (1, self.server, branch)))
        more = {"cache-enabled": "false", **token_settings(self.api), **({"ref.hash": commit} if commit else {})}
        listed = "".join(f", '{key}' = '{value}'" for key, value in more.items())
        self.run(text.replace("CATALOG city", f"CATALOG {name}").replace(");", f"{listed})"))

    def run(self, statement: str) -> Rows:
        found = self.running.executeSql(statement).collect()
        rows = []
        while found.hasNext():
            row = found.next()
            rows.append(tuple(row.getField(i) for i in range(row.getArity())))
        return rows

    def edit(self, ref: str, add: int, rename: int, delete: int) -> None:
        """Send a stream of changes, which Flink writes as rows and equality deletes."""
        parks = f"SELECT id, geometry FROM city.portolake.parks WHERE id IN (0, {rename})"
        shapes = {id_: base64.b64encode(shape).decode() for id_, shape in self.sql(ref, parks)}
        events = [
            {"op": "c", "after": {"id": add, "name": "added", "geometry": shapes[0]}},
            {"op": "c", "after": {"id": rename, "name": "renamed", "geometry": shapes[rename]}},
            {"op": "d", "before": {"id": delete}},
        ]
        # The key is set once, and must outlast merges and releases.
        if not self.keyed:
            table = self.unguarded.rest(ref).load_table("portolake.parks")
            exec(from_manual("Flink", 3, self.server, ref), {"table": table})
            self.keyed = True
        with tempfile.NamedTemporaryFile("w") as stream:
            print(*map(json.dumps, events), sep="\n", file=stream, flush=True)
            self.sql(
                ref,
                "DROP TABLE IF EXISTS events",
                "CREATE TABLE events (id BIGINT NOT NULL, name STRING, geometry BYTES) WITH"
                f" ('connector' = 'filesystem', 'path' = '{stream.name}', 'format' = 'debezium-json')",
                "INSERT INTO city.portolake.parks /*+ OPTIONS('upsert-enabled' = 'true') */ SELECT * FROM events",
            )
