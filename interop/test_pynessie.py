"""pynessie, which speaks version 1 of Nessie's API, as a library and as a command."""

import json

import pyarrow as pa
import pynessie
import pytest
from click.testing import CliRunner
from pyiceberg.table import StaticTable
from pynessie import cli, error
from pynessie.model import ContentKey, Delete, Put

PARKS = ContentKey(["portolake", "parks"])


@pytest.fixture
def server(branched, serve, monkeypatch):
    branched.publish("parks", id=[1])
    server = serve(branched)
    monkeypatch.setenv("NESSIE_ENDPOINT", f"{server.url}/api/v1")
    return server


def test_story(server, branched):
    client = pynessie.init()

    def rows(ref):
        table = StaticTable.from_metadata(client.get_content(ref, PARKS).metadata_location)
        return sorted(table.scan().to_arrow()["id"].to_pylist())

    earlier = client.get_reference(client.get_default_branch()).hash_
    client.create_branch("scratch", "main", earlier)
    server.rest("scratch").load_table("portolake.parks").append(pa.table({"id": [2]}))
    written = client.get_content("scratch", PARKS)
    dev = client.create_branch("team/dev", "main", earlier)
    client.commit(dev.name, dev.hash_, "Add a park", "etl", Put(PARKS, written))
    assert (rows("team/dev"), rows("main")) == ([1, 2], [1])
    assert [diff.content_key for diff in client.get_diff("main", "team/dev").diffs] == [PARKS]
    assert next(client.get_log("team/dev", fetch_all=True)).commit_meta.author == "etl"

    assert client.merge("team/dev", "main").was_applied
    assert (rows("main"), rows(f"main@{earlier}")) == ([1, 2], [1])
    assert branched.run("release", "parks")["rows"] == 2

    with pytest.raises(error.NessieReferenceConflictException):
        client.commit(dev.name, dev.hash_, "Too late", "etl", Put(PARKS, written))
    with pytest.raises(error.NessieContentNotFoundException):
        client.get_content("main", ContentKey(["absent"]))
    with pytest.raises(error.NessieException, match="released versions"):
        client.commit("main", server.head("main"), "Drop it", "etl", Delete(PARKS))


def test_commands(server):
    def nessie(line, stdin=None):
        done = CliRunner().invoke(cli.cli, ["--json", *line.split()], input=stdin, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.output) if done.output.startswith(("[", "{")) else done.output

    for line in ("branch dev main", "branch picked", "tag before main"):
        nessie(line)
    ids = {"snapshotId": 1, "schemaId": 0, "specId": 0, "sortOrderId": 0}
    table = {"type": "ICEBERG_TABLE", "id": None, "metadataLocation": f"{server.warehouse}/t.json", **ids}
    nessie(f"content commit books --stdin --ref dev -m Add -c {server.head('dev')}", json.dumps(table))
    assert nessie("content view books --ref dev")[0]["metadataLocation"] == table["metadataLocation"]
    assert len(nessie("content list --ref dev --type ICEBERG_TABLE")) == 2
    assert [diff["key"]["elements"] for diff in nessie("diff main dev")["diffs"]] == [["books"]]
    assert nessie("log dev -n 1 --extended")[0]["operations"][0]["type"] == "PUT"
    assert nessie("branch --list --extended dev")["metadata"]["numCommitsAhead"] == 1

    nessie(f"cherry-pick {server.head('dev')} --branch picked --source-ref dev --force")
    nessie("merge dev --branch main --force")
    assert nessie("diff main picked")["diffs"] == []
    for line in ("branch dev before --force", "branch --delete picked", "tag --delete before"):
        nessie(line)
    assert [len(nessie(f"log {ref['name']}")) for ref in nessie("branch --list")] == [1, 2]


def test_a_token_is_asked_for(branched, serve, tmp_path):
    (tmp_path / "tokens").write_text("read reader\n")
    endpoint = ["--endpoint", f"{serve(branched, '--token-file', str(tmp_path / 'tokens')).url}/api/v1"]
    lines = ["branch --list", "--auth-token reader branch --list", "--auth-token reader branch dev main"]
    assert [CliRunner().invoke(cli.cli, endpoint + line.split()).exit_code for line in lines] == [1, 0, 1]
