"""One list of requests gets the same answers from 'portolan serve' as from a real Nessie."""

import json
import os
import re
import urllib.error
import urllib.request

import pytest
from harness import REPOSITORY, Catalog, Server, portolan
from questions import QUESTIONS, Question

HASH = re.compile("[0-9a-f]{64}")
UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
RECENT_TIME = re.compile(r"(?!2020)\d{4}-\d\d-\d\dT[\d:.]+Z")


class Peer:
    """A server, whose answers are put in terms that another server's can be compared with."""

    def __init__(self, api, warehouse):
        self.api, self.warehouse, self.token = api, warehouse, ""

    def send(self, method, path, body=None, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        if path.startswith("v2"):
            headers.setdefault("Nessie-Client-Spec", "2")
        url = f"{self.api}/{path.replace('^', '%5E')}"
        request = urllib.request.Request(url, body and body.encode(), {k: v for k, v in headers.items() if v})
        request.method = method
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            text = reply.read().decode()
        return reply.status, json.loads(text) if text.startswith("{") else text

    def fill(self, match):
        """Return what a name in angle brackets stands for."""
        name, _, key = match[1].partition(" ")
        if name in ("warehouse", "token"):
            return getattr(self, name)
        if name == "short":
            return self.fill(["", "main"])[:12]
        if key:
            return self.send("GET", f"v2/trees/{name}/contents/{key}")[1]["content"]["id"]
        return self.send("GET", f"v2/trees/{name}/entries?max-records=1")[1]["effectiveReference"]["hash"]

    def ask(self, question: Question):
        method, path = re.sub("<(.+?)>", self.fill, question.line).split()
        body = json.dumps(question.body) if isinstance(question.body, dict) else question.body
        status, reply = self.send(method, path, body and re.sub("<(.+?)>", self.fill, body), question.headers)
        if isinstance(reply, dict) and reply.get("token"):
            self.token, reply["token"] = urllib.parse.quote(reply["token"]), "a token"
        if status in (404, 405) and (not reply or reply["errorCode"] == "UNKNOWN"):
            return status, "no such route"
        return status, self.plain(reply, keep_nulls=path.startswith("v1") and status < 300)

    def plain(self, value, keep_nulls):
        """Take out what is a server's own. pynessie tells null from absent, and so the comparison of v1 does."""
        if isinstance(value, list):
            return [self.plain(item, keep_nulls) for item in value]
        if isinstance(value, str):
            value = UUID.sub("an ID", RECENT_TIME.sub("a time", value.replace(self.warehouse, "the warehouse")))
            return HASH.sub(self.describe, value)
        if not isinstance(value, dict):
            return value
        if "errorCode" in value or "conflictType" in value:
            value = {name: "words" if name == "message" else item for name, item in value.items()}
        if "commitTime" in value:
            # Where nobody logs in, Nessie's committer has no name. It is the author of what has no other.
            nobody = value["committer"]
            value = {name: "nobody" if item in (nobody, [nobody]) else item for name, item in value.items()}
        plain = {name: self.plain(item, keep_nulls) for name, item in value.items() if keep_nulls or item is not None}
        # Nessie gives these in no particular order.
        for name in plain.keys() & {"addedContents", "conflicts", "contents", "details", "namespaces", "operations"}:
            if plain[name]:
                plain[name].sort(key=lambda item: item.get("key", item).get("elements", []))
        return plain

    def describe(self, match):
        """Name a commit by its message."""
        log = self.send("GET", f"v2/trees/@{match[0]}/history?max-records=1")[1].get("logEntries")
        return f"({HASH.sub('a hash', log[0]['commitMeta']['message'])})" if log else match[0]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    catalog = Catalog(tmp_path_factory.mktemp("compared"))
    portolan("init", catalog.root, "--backend", "nessie")
    server = Server(catalog)
    peers = [Peer(url, server.warehouse) for url in (f"{server.url}/api", os.environ["TEST_NESSIE_URI"][:-3])]
    yield [[peer.ask(question) for peer in peers] for question in QUESTIONS]
    server.stop()


@pytest.mark.parametrize("number", range(len(QUESTIONS)), ids=lambda n: f"{n} {QUESTIONS[n].line[:70]}")
def test_answer(answers, number):
    ours, theirs = answers[number]
    words = QUESTIONS[number].differs
    if not words:
        assert ours == theirs
        return
    assert ours != theirs and ours[0] < 500
    assert words in (REPOSITORY / "docs/clients.md").read_text().partition("## Where it differs from Nessie")[2]
