"""The requests that are sent, in this order, to a real Nessie and to 'portolan serve'.

In a path or a body, <dev~1> stands for the hash of that commit on the server that is asked, <dev shop.books> for
the ID of that content, and <warehouse> for the warehouse.
"""

from typing import Any, NamedTuple
from urllib.parse import quote

Json = dict[str, Any]


class Question(NamedTuple):
    line: str
    body: Json | str | None = None
    # The words in which the manual says that the answers differ.
    differs: str = ""
    headers: dict[str, str] | None = None


Q = Question
UNKNOWN = "ab" * 32
BAD_PARAMETER = "A wrong or missing parameter is always a 400"
NO_COMMIT = "that names no commit is refused"
ONLY_CONFLICTS = "lists only the keys that conflict"
CODES = "`NAMESPACE_NOT_EMPTY`"


def key(name: str) -> Json:
    return {"elements": [part.replace("|", ".") for part in name.split(".")]}


def table(snapshot: int, **more: Any) -> Json:
    ids = {"snapshotId": snapshot, "schemaId": 1, "specId": 2, "sortOrderId": 3}
    return {"type": "ICEBERG_TABLE", "metadataLocation": f"<warehouse>/t/{snapshot}.json", **ids, **more}


def put(name: str, content: Json, **more: Any) -> Json:
    return {"type": "PUT", "key": key(name), "content": content, **more}


def update(ref: str, name: str, snapshot: int) -> Json:
    return put(name, table(snapshot, id=f"<{ref} {name}>"))


def folder(name: str, **properties: str) -> Json:
    return put(name, {"type": "NAMESPACE", **key(name), "properties": properties})


def drop(name: str) -> Json:
    return {"type": "DELETE", "key": key(name)}


def changes(message: str, *operations: Json, **meta: Any) -> Json:
    return {"commitMeta": {"message": message, "author": "etl", **meta}, "operations": operations}


def commit(spec: str, message: str, *operations: Json, **meta: Any) -> Question:
    at = f"{spec}@<{spec}>" if spec.isalnum() else spec
    return Q(f"POST v2/trees/{at}/history/commit", changes(message, *operations, **meta))


def source(name: str, at: str = "", kind: str = "BRANCH") -> Json:
    return {"type": kind, "name": name, "hash": at or f"<{name}>"}


def branch(name: str, start: str = "main") -> Question:
    return Q(f"POST v2/trees?name={name}&type=BRANCH", source(start))


def merge(into: str, name: str, **more: Any) -> Question:
    return Q(f"POST v2/trees/{into}@<{into}>/history/merge", {"fromRefName": name, "fromHash": f"<{name}>", **more})


def transplant(into: str, *hashes: str, **more: Any) -> Question:
    body = {"fromRefName": "dev", "hashesToTransplant": hashes, **more}
    return Q(f"POST v2/trees/{into}@<{into}>/history/transplant", body)


def cel(expression: str) -> str:
    return "filter=" + quote(expression)


def mode(name: str, behavior: str, **more: Any) -> list[Json]:
    return [{"key": key(name), "mergeBehavior": behavior, **more}]


def differs(words: str, question: Question) -> Question:
    return question._replace(differs=words)


VIEW = {"type": "ICEBERG_VIEW", "metadataLocation": "<warehouse>/v/1.json", "versionId": 1, "schemaId": 0}
FUNCTION = {"type": "UDF", "metadataLocation": "<warehouse>/f/1.json", "versionId": "one", "signatureId": "s"}

COMMITS = [
    Q("GET v2/config"),
    Q("GET v2/trees"),
    Q("GET v2/trees/-"),
    Q("GET v2/trees/main?fetch=ALL"),
    Q("GET v2/trees/main/history"),
    Q("GET v2/trees/main/entries"),
    Q("GET v1/trees?fetch=ALL"),
    Q("GET v1/trees/tree/main/log"),
    branch("early"),
    commit("main", "folders", folder("shop", owner="gis"), folder("shop.old"), properties={"job": "7"}),
    commit("main", "tables", put("shop.books", table(1)), put("shop.old.maps", table(-1)), put("top", table(2))),
    commit("main", "a view", put("shop.cheap", VIEW), authors=["etl", "gis"], allSignedOffBy=["lead"]),
    commit("main", "a view with its text", put("shop.dear", {**VIEW, "sqlText": "SELECT 1", "dialect": "spark"})),
    commit("main", "a function", put("shop.vat", FUNCTION)),
    commit("main", "a function with its text", put("shop.net", {"type": "UDF", "sqlText": "x / 2", "dialect": "d"})),
    commit("main", "a dot", put("shop.a|b", table(3)), authorTime="2020-01-02T03:04:05Z"),
    commit("main", "an update", update("main", "shop.books", 4), {"type": "UNCHANGED", "key": key("top")}),
    commit("main@<main~1>", "a stale hash", put("shop.pens", table(5))),
    commit("main@<main>~1", "a relative hash", put("shop.inks", table(6))),
    commit("main~1", "a relative name", put("shop.nibs", table(6))),
    commit("main@<main>^1", "a relative parent", put("shop.pads", table(6))),
    commit("main@<main>*2999-01-01T00:00:00Z", "a relative time", put("shop.tags", table(6))),
    commit("-@<main>", "the default branch", put("shop.clips", table(6))),
    commit("main", "a rename", drop("shop.pens"), put("shop.quills", table(5, id="<main shop.pens>"))),
    commit("main", "made again", drop("top"), put("top", table(7))),
    Q(
        "POST v2/trees/main@<main>/history/commit",
        changes("overruled", put("shop.pins", table(8))),
        headers={"Nessie-Commit-Message": "headers", "Nessie-Commit-Authors": "a,b", "Nessie-Commit-Property-k": "v"},
    ),
    commit("main@<main~3>", "changed since", put("top", table(9, id="<main~3 top>"))),
    commit("main@<main~1>", "made since", put("shop.pins", table(9))),
    commit("main@<main~3>", "unchanged", {"type": "UNCHANGED", "key": key("top")}),
    commit("main", "no ID", put("top", table(9))),
    commit("main", "a wrong ID", put("top", table(9, id="<main shop.books>"))),
    commit("main", "an ID for a new key", put("new", table(9, id="<main top>"))),
    commit("main", "absent", drop("absent")),
    commit("main", "no namespace", put("no.such.table", table(9))),
    commit("main", "not a namespace", put("top.table", table(9))),
    commit("main", "not empty", drop("shop.old")),
    commit("main", "twice", put("new", table(9)), put("new", table(9))),
    commit("main", "nothing"),
    commit("main", "an empty part", put("shop.", table(9))),
    commit("main", "a long key", put("k" * 501, table(9))),
    commit("main", "a committer", put("new", table(9)), committer="me"),
    commit("main", "no such type", put("new", {"type": "SPREADSHEET"})),
    commit("main", "no location", put("new", {"type": "ICEBERG_TABLE", "snapshotId": 1})),
    commit(f"main@{UNKNOWN}", "an unknown hash", put("new", table(9))),
    commit("absent@<main>", "no such branch", put("new", table(9))),
    commit("@<main>", "detached", put("new", table(9))),
    Q("POST v2/trees/main/history/commit", changes("no hash", put("new", table(9)))),
    Q("POST v2/trees/main@<main>/history/commit", "{"),
    Q("POST v2/trees/main@<main>/history/commit", "{}", headers={"Content-Type": "text/plain"}),
]

REFS = [
    branch("dev"),
    branch("team/a"),
    Q("POST v2/trees?name=v1&type=TAG", source("main", "<main~2>")),
    Q("POST v2/trees?name=loose&type=branch", {"type": "DETACHED", "hash": "<main~1>"}),
    Q("POST v2/trees?name=back&type=BRANCH", source("main", "<main>~1")),
    Q("POST v2/trees?name=behind&type=BRANCH", source("main", "~1")),
    branch("tagged", "v1"),
    branch("dev"),
    branch("1st"),
    branch("HEAD"),
    branch("deadbeef"),
    Q("POST v2/trees?name=x&type=OTHER", source("main")),
    Q("POST v2/trees?name=x", source("main")),
    Q("POST v2/trees?type=BRANCH", source("main")),
    Q("POST v2/trees?name=x&type=BRANCH", {"type": "BRANCH", "name": "main"}),
    Q("POST v2/trees?name=x&type=BRANCH", source("main", UNKNOWN)),
    Q("POST v2/trees?name=x&type=BRANCH", source("absent", "<main>")),
    commit("v1", "on a tag", put("new", table(9))),
    commit("dev", "on dev", update("dev", "shop.books", 10)),
    commit("dev", "more on dev", put("shop.lamps", table(11)), drop("shop.pins")),
    Q("GET v2/trees"),
    Q("GET v2/trees?fetch=ALL"),
    Q("GET v2/trees?max-records=2"),
    Q("GET v2/trees?max-records=2&page-token=<token>"),
    Q("GET v2/trees?" + cel("refType == 'TAG'")),
    Q("GET v2/trees?" + cel("ref.name.startsWith('team') || ref.name.contains('oos')")),
    Q("GET v2/trees?fetch=ALL&" + cel("commit.message == 'more on dev' && refMeta.numCommitsAhead == 2")),
    Q("GET v2/trees?" + cel("ref.")),
    differs(BAD_PARAMETER, Q("GET v2/trees?fetch=SOME")),
    Q("GET v2/trees/dev?fetch=ALL"),
    Q("GET v2/trees/v1?fetch=ALL"),
    Q("GET v2/trees/team%2Fa"),
    Q("GET v2/trees/team/a@"),
    Q("GET v2/trees/absent"),
    Q("GET v2/trees/main@<main>"),
    Q("GET v2/trees/main~1"),
    Q("PUT v2/trees/loose@<loose>", source("dev")),
    Q("PUT v2/trees/v1@<v1>?type=TAG", source("main", "<main~1>")),
    Q("PUT v2/trees/loose@<loose>", source("dev", "<dev>~1")),
    Q("PUT v2/trees/loose@<main>", source("dev")),
    Q("PUT v2/trees/loose@<dev>~1", source("dev")),
    Q("PUT v2/trees/loose@<loose>?type=TAG", source("dev")),
    Q("PUT v2/trees/loose@<loose>?type=OTHER", source("dev")),
    Q("PUT v2/trees/loose@<loose>", {"type": "BRANCH", "name": "dev"}),
    Q("PUT v2/trees/loose", source("dev")),
    Q("PUT v2/trees/absent@<main>", source("dev")),
    Q("DELETE v2/trees/loose@<main>"),
    Q(f"DELETE v2/trees/loose@{UNKNOWN}"),
    Q("DELETE v2/trees/loose"),
    Q("DELETE v2/trees/loose@<loose>?type=TAG"),
    Q("DELETE v2/trees/loose@<loose>"),
    Q("DELETE v2/trees/back@<main>~1"),
    Q("DELETE v2/trees/main@<main>"),
    Q("DELETE v2/trees/absent@<main>"),
]

READS = [
    Q("GET v2/trees/main/entries"),
    Q("GET v2/trees/main/entries?content=true"),
    Q("GET v2/trees/main/entries?max-records=3"),
    Q("GET v2/trees/main/entries?max-records=3&page-token=<token>"),
    Q("GET v2/trees/main/entries?prefix-key=shop.old"),
    Q("GET v2/trees/main/entries?min-key=shop.cheap&max-key=shop.old"),
    Q("GET v2/trees/main/entries?key=top&key=shop.books&key=absent"),
    differs("`prefix-key` may go with `min-key`", Q("GET v2/trees/main/entries?prefix-key=shop&min-key=shop.old")),
    Q("GET v2/trees/main/entries?" + cel("entry.contentType == 'NAMESPACE' && size(entry.keyElements) == 1")),
    # These two are the kinds of filter with which Dremio lists a folder, and searches its information schema.
    Q(
        "GET v2/trees/main/entries?content=true&"
        + cel("(entry.encodedKey.startsWith('shop.')) && (entry.contentType in ['ICEBERG_VIEW', 'UDF'])")
    ),
    Q("GET v2/trees/main/entries?" + cel("(r'city' + '.' + entry.namespace).matches(r'^\\Qcity.shop.o\\E.*$')")),
    Q("GET v2/trees/main/entries?" + cel("entry.name == 'a.b'")),
    Q("GET v2/trees/main/entries?" + cel("entry.colour == 'red'")),
    differs(BAD_PARAMETER, Q("GET v2/trees/main/entries?max-records=many")),
    Q("GET v2/trees/@<main~2>/entries?prefix-key=top"),
    Q("GET v2/trees/DETACHED@<main~2>/entries?prefix-key=top"),
    Q("GET v2/trees/main~99/entries"),
    Q("GET v2/trees/main*2001-01-01T00:00:00Z/entries"),
    Q("GET v2/trees/main@<dev>/entries?key=shop.lamps"),
    Q(f"GET v2/trees/main@{UNKNOWN}/entries"),
    Q("GET v2/trees/absent/entries"),
    Q("GET v2/trees/main/contents/shop.books"),
    Q("GET v2/trees/main/contents/shop"),
    Q("GET v2/trees/main/contents/shop.old?with-doc=true"),
    Q("GET v2/trees/main/contents/shop.vat?for-write=true"),
    Q("GET v2/trees/main/contents/shop.a%1Db"),
    Q("GET v2/trees/main/contents/.shop.a*.b"),
    Q("GET v2/trees/v1/contents/shop.dear"),
    Q("GET v2/trees/main/contents/absent"),
    Q("GET v2/trees/main/contents/absent", headers={"Nessie-Client-Spec": ""}),
    Q("GET v2/trees/main/contents?key=top&key=absent"),
    Q("GET v2/trees/main/contents"),
    Q("POST v2/trees/dev/contents", {"requestedKeys": [key("shop.lamps"), key("shop.pins")]}),
    Q("POST v2/trees/dev/contents", {"requestedKeys": []}),
    Q("GET v2/trees/main/history"),
    Q("GET v2/trees/dev/history?fetch=ALL&max-records=2"),
    Q("GET v2/trees/dev/history?fetch=ALL&max-records=4&page-token=<token>"),
    Q("GET v2/trees/dev/history?limit-hash=<dev~1>"),
    Q("GET v2/trees/dev/history?limit-hash=~1"),
    differs(NO_COMMIT, Q(f"GET v2/trees/dev/history?limit-hash={UNKNOWN}")),
    Q("GET v2/trees/@<dev>/history?max-records=1&fetch=MINIMAL"),
    Q(f"GET v2/trees/@{UNKNOWN}/history?max-records=1"),
    Q("GET v2/trees/dev^1/history?max-records=1"),
    differs(NO_COMMIT, Q("GET v2/trees/dev^2/history?max-records=1")),
    differs(NO_COMMIT, Q("GET v2/trees/dev^3/history")),
    Q("GET v2/trees/main/history?" + cel("'job' in commit.properties && commit.properties['job'] == '7'")),
    Q("GET v2/trees/main/history?" + cel("timestamp(commit.authorTime) <= timestamp('2021-01-01T00:00:00Z')")),
    Q("GET v2/trees/main/history?fetch=ALL&" + cel("operations.exists(op, op.key == 'shop.vat' && op.type == 'PUT')")),
    Q("GET v2/trees/main/diff/dev"),
    Q("GET v2/trees/main/diff/dev?max-records=1"),
    Q("GET v2/trees/main/diff/dev?max-records=1&page-token=<token>"),
    Q("GET v2/trees/dev~1/diff/@<dev>?key=shop.lamps"),
    Q("GET v2/trees/early/diff/team/a@?prefix-key=shop.old"),
    Q("GET v2/trees/main/diff/dev?" + cel("key.name == 'pins'")),
    Q("GET v2/trees/main/diff/main"),
    Q("GET v2/trees/main/diff/absent"),
    Q("GET v2/config/repository?type=GARBAGE_COLLECTOR"),
    Q("GET v2/nothing"),
    Q("DELETE v2/config"),
]

MERGES = [
    branch("picked"),
    branch("rival"),
    commit("rival", "on rival", update("rival", "shop.books", 12)),
    branch("forced", "rival"),
    branch("dropped", "rival"),
    branch("resolved", "rival"),
    differs(ONLY_CONFLICTS, merge("rival", "dev")),
    merge("rival", "dev", isReturnConflictAsResult=True),
    differs(ONLY_CONFLICTS, merge("rival", "dev", isDryRun=True)),
    merge("forced", "dev", defaultKeyMergeMode="FORCE", message="forced"),
    merge("dropped", "dev", keyMergeModes=mode("shop.books", "DROP"), commitMeta={"message": "dropped"}),
    merge("rival", "dev", keyMergeModes=mode("top", "FORCE"), defaultKeyMergeMode="FORCE"),
    merge("rival", "dev", defaultKeyMergeMode="GENTLE"),
    merge(
        "resolved",
        "dev",
        keyMergeModes=mode(
            "shop.books",
            "NORMAL",
            expectedTargetContent=table(12, id="<dev shop.books>"),
            resolvedContent=table(13, id="<dev shop.books>"),
        ),
    ),
    Q("GET v2/trees/forced/diff/dropped"),
    Q("GET v2/trees/resolved/contents/shop.books"),
    merge("main", "dev", isDryRun=True, isFetchAdditionalInfo=True),
    merge("main", "dev", fromHash="<dev>~1"),
    merge("main", "dev"),
    merge("main", "dev"),
    Q("GET v2/trees/main/history?max-records=2&fetch=ALL"),
    differs("is no longer ahead", Q("GET v2/trees/dev?fetch=ALL")),
    Q("GET v2/trees/main^2/history?max-records=1"),
    merge("v1", "dev"),
    merge("main", "dev", fromHash=UNKNOWN),
    merge("main", "dev", fromRefName="absent"),
    merge("main", "dev", fromHash=None),
    Q("POST v2/trees/main/history/merge", {"fromRefName": "dev", "fromHash": "<dev>"}),
    Q("POST v2/trees/main@<main>~1/history/merge", {"fromRefName": "dev", "fromHash": "<dev>", "isDryRun": True}),
    transplant("picked", "<dev>", "<dev~1>"),
    transplant("picked"),
    transplant("picked", UNKNOWN),
    transplant("picked", "<dev~1>", "<dev>", isDryRun=True),
    transplant("picked", "<dev>~1", message="picked"),
    transplant("picked", "<dev>"),
    Q("GET v2/trees/picked/history?max-records=2&fetch=ALL"),
    transplant("rival", "<dev~1>"),
    transplant("rival", "<dev~1>", isReturnConflictAsResult=True),
]


def old_commit(name: str, message: str, *operations: Json, at: str = "", **meta: Any) -> Question:
    line = f"POST v1/trees/branch/{name}/commit?expectedHash={at or f'<{name}>'}"
    return Q(line, changes(message, *operations, **meta))


def old_replay(verb: str, into: str, **body: Any) -> Question:
    return Q(f"POST v1/trees/branch/{into}/{verb}?expectedHash=<{into}>", {"fromRefName": "one", **body})


VERSION_1 = [
    Q("GET v1/config"),
    Q("GET v1/trees/tree"),
    Q("POST v1/trees/tree?sourceRefName=main", source("one", "<main>")),
    Q("POST v1/trees/tree?sourceRefName=main", source("two", "<main>")),
    Q("POST v1/trees/tree?sourceRefName=DETACHED", source("three", "<main>")),
    Q("POST v1/trees/tree", source("old/tag", "<main~1>", "TAG")),
    Q("POST v1/trees/tree?sourceRefName=main", source("one", "<main>")),
    Q("POST v1/trees/tree?sourceRefName=absent", source("x", "<main>")),
    Q("POST v1/trees/tree?sourceRefName=main", source("x", UNKNOWN)),
    Q("POST v1/trees/tree?sourceRefName=main", source("1st", "<main>")),
    Q("POST v1/trees/tree?sourceRefName=main", {"type": "BRANCH", "name": "bare"}),
    Q("POST v1/trees/tree", {"type": "BRANCH", "name": "blank", "hash": None, "metadata": None}),
    Q("POST v1/trees/tree?sourceRefName=main", {"type": "TAG", "name": "x"}),
    old_commit("one", "first on one", put("shop.rugs", table(20)), properties={"k": "v"}, signedOffBy="lead"),
    old_commit("one", "second on one", {**update("one", "shop.books", 21), "expectedContent": table(10)}),
    old_commit("one", "stale", update("one", "shop.books", 22), at="<one~1>"),
    old_commit("one", "relative", put("shop.mats", table(22)), at="<one>~1"),
    old_commit("absent", "no branch", put("new", table(9)), at="<main>"),
    old_commit("v1", "on a tag", put("new", table(9))),
    Q("POST v1/trees/branch/one/commit", changes("no hash", put("new", table(9)))),
    Q("GET v1/trees?maxRecords=2"),
    Q("GET v1/trees?maxRecords=2&pageToken=<token>"),
    Q("GET v1/trees?fetch=ALL&" + cel("refType == 'TAG'")),
    Q("GET v1/trees/tree/one?fetch=ALL"),
    Q("GET v1/trees/tree/old%2Ftag?fetch=ALL"),
    Q("GET v1/trees/tree/absent"),
    Q("GET v1/trees/tree/1st"),
    Q("GET v1/trees/tree/one/entries"),
    Q("GET v1/trees/tree/one/entries?maxRecords=2"),
    Q("GET v1/trees/tree/one/entries?maxRecords=2&pageToken=<token>"),
    Q("GET v1/trees/tree/one/entries?namespaceDepth=1"),
    Q("GET v1/trees/tree/one/entries?namespaceDepth=2&" + cel("entry.namespace.matches('shop(\\\\.|$)')")),
    Q("GET v1/trees/tree/one/entries?namespaceDepth=2&" + cel("entry.contentType == 'ICEBERG_TABLE'")),
    Q("GET v1/trees/tree/one/entries?namespaceDepth=0&" + cel("entry.contentType in ['UDF']")),
    Q("GET v1/trees/tree/DETACHED/entries?hashOnRef=<main>&" + cel("entry.name == 'rugs'")),
    differs(BAD_PARAMETER, Q("GET v1/trees/tree/DETACHED/entries")),
    Q(f"GET v1/trees/tree/one/entries?hashOnRef={UNKNOWN}"),
    Q("GET v1/trees/tree/one/entries?hashOnRef=xyz"),
    Q("GET v1/trees/tree/one/log"),
    Q("GET v1/trees/tree/one/log?maxRecords=2&fetch=ALL"),
    Q("GET v1/trees/tree/one/log?maxRecords=3&fetch=ALL&pageToken=<token>"),
    Q("GET v1/trees/tree/one/log?startHash=<one~2>&endHash=<one~1>"),
    Q("GET v1/trees/tree/DETACHED/log?endHash=<one~1>&maxRecords=1"),
    Q("GET v1/trees/tree/one/log?hashOnRef=<one~1>&maxRecords=1"),
    Q("GET v1/trees/tree/one/log?" + cel("commit.author=='etl' && commit.message.startsWith('first')")),
    Q("GET v1/trees/tree/absent/log"),
    Q("GET v1/contents/shop.books"),
    Q("GET v1/contents/shop.books?ref=one&hashOnRef=<one~1>"),
    Q("GET v1/contents/shop?ref=one"),
    Q("GET v1/contents/shop.old?ref=one"),
    Q("GET v1/contents/shop.cheap?ref=one"),
    Q("GET v1/contents/shop.dear?ref=one"),
    Q("GET v1/contents/shop.vat?ref=one"),
    Q("GET v1/contents/shop.a%1Db?ref=DETACHED&hashOnRef=<one>"),
    Q("GET v1/contents/absent?ref=one"),
    Q("GET v1/contents/top?ref=absent"),
    Q("POST v1/contents?ref=one", {"requestedKeys": [key("shop.rugs"), key("absent")]}),
    Q("GET v1/diffs/main...one"),
    Q("GET v1/diffs/one*<one~1>...old%2Ftag"),
    Q("GET v1/diffs/DETACHED*<one>...*<main>"),
    Q("GET v1/diffs/main...absent"),
    Q("GET v1/diffs/main"),
    old_replay("merge", "two", fromHash="<one>", isDryRun=True, isFetchAdditionalInfo=True),
    old_replay("merge", "two", fromHash="<one>", keepIndividualCommits=True),
    old_replay("merge", "two", fromHash="<one>"),
    old_replay("merge", "two", fromHash="<one>"),
    old_replay("merge", "rival", fromHash="<one>"),
    old_replay("merge", "rival", fromHash="<one>", isReturnConflictAsResult=True),
    old_replay("merge", "two"),
    old_replay("transplant", "three", hashesToTransplant=["<one~1>"], keepIndividualCommits=False),
    old_replay("transplant", "three", hashesToTransplant=["<one>"], keepIndividualCommits=True),
    Q(
        "POST v1/trees/branch/three/transplant?expectedHash=<three>&message=renamed",
        {"fromRefName": "one", "hashesToTransplant": ["<one~1>"]},
    ),
    Q("GET v1/trees/tree/three/log?maxRecords=2"),
    Q("PUT v1/trees/branch/three?expectedHash=<three>", source("one")),
    Q("PUT v1/trees/branch/three?expectedHash=<main>", source("one")),
    Q("PUT v1/trees/tag/three?expectedHash=<three>", source("one")),
    Q("PUT v1/trees/branch/three", source("one")),
    Q("PUT v1/trees/branch/three?expectedHash=<three>", {"type": "BRANCH", "name": "main"}),
    Q("PUT v1/trees/tag/old%2Ftag?expectedHash=<old%2Ftag>", {"type": "DETACHED", "name": "DETACHED", "hash": "<one>"}),
    Q("DELETE v1/trees/branch/three?expectedHash=<rival>"),
    Q("DELETE v1/trees/branch/three"),
    Q("DELETE v1/trees/branch/three?expectedHash=<three>"),
    Q("DELETE v1/trees/tag/old%2Ftag?expectedHash=<old%2Ftag>"),
    Q("DELETE v1/trees/branch/main?expectedHash=<main>"),
    Q("DELETE v1/trees/branch/absent?expectedHash=<main>"),
    Q("PUT v1/namespaces/namespace/one/depot", {"type": "NAMESPACE", **key("depot"), "properties": {"a": "1"}}),
    Q("PUT v1/namespaces/namespace/one/depot.north", {"type": "NAMESPACE", **key("depot.north")}),
    Q("PUT v1/namespaces/namespace/one/depot", {"type": "NAMESPACE", **key("depot")}),
    Q("PUT v1/namespaces/namespace/one/top", {"type": "NAMESPACE", **key("top")}),
    differs(CODES, Q("PUT v1/namespaces/namespace/one/no.parent", {"type": "NAMESPACE", **key("no.parent")})),
    Q("PUT v1/namespaces/namespace/absent/depot", {"type": "NAMESPACE", **key("depot")}),
    Q("POST v1/namespaces/namespace/one/depot", {"propertyUpdates": {"b": "2"}, "propertyRemovals": ["a"]}),
    Q("POST v1/namespaces/namespace/one/absent", {"propertyUpdates": {"b": "2"}}),
    Q("GET v1/namespaces/namespace/one/depot"),
    Q("GET v1/namespaces/namespace/one/depot?hashOnRef=<one~1>"),
    Q("GET v1/namespaces/namespace/one/top"),
    Q("GET v1/namespaces/namespace/one/absent"),
    Q("GET v1/namespaces/one"),
    Q("GET v1/namespaces/one?name=depot"),
    Q("GET v1/namespaces/one?name=absent"),
    Q("GET v1/namespaces/absent"),
    differs(CODES, Q("DELETE v1/namespaces/namespace/one/depot")),
    Q("DELETE v1/namespaces/namespace/one/depot.north"),
    Q("DELETE v1/namespaces/namespace/one/top"),
    Q("GET v1/trees/tree/one/log?maxRecords=4"),
    Q("GET v1/reflogs"),
]

# These come last, because the servers hold different things afterwards.
DIFFERENCES = [
    commit("early", "on early", put("early", table(30))),
    differs("cut from an empty `main`", merge("two", "early")),
    differs("may be shortened", Q("GET v2/trees/main@<short>/contents/top")),
    differs("`recent-changes`", Q("GET v2/trees/main/recent-changes")),
    differs(
        "`/config/repository`",
        Q("POST v2/config/repository", {"config": {"type": "GARBAGE_COLLECTOR", "defaultCutoffPolicy": "P30D"}}),
    ),
    differs(
        "must be in the warehouse", commit("dev", "outside", put("out", table(1, metadataLocation="file:///t.json")))
    ),
    differs(
        "`DELTA_LAKE_TABLE`",
        commit("dev", "delta", put("delta", {"type": "DELTA_LAKE_TABLE", "metadataLocationHistory": ["a"]})),
    ),
]

QUESTIONS = COMMITS + REFS + READS + MERGES + VERSION_1 + DIFFERENCES
