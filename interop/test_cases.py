"""Small inputs modelled on public bug reports, against the right results."""

import datetime
import json
import re
import subprocess

import pytest
from harness import SAMPLES, need_gdal, samples, tree

EXPECTED = SAMPLES / "cases/expected.json"
CASES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else [{}]


def publish(catalog, case):
    """Run the case's commands, and return the message of the first that fails."""
    for arguments in case["publish"]:
        command = ["portolan", "--catalog", catalog.root, "publish", "c", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=SAMPLES / "cases" / case["case"])
        if done.returncode:
            assert done.returncode == 1, done.stderr
            return done.stderr
    return None


def typed(values):
    return sorted(repr(v.isoformat() if isinstance(v, datetime.date) else v) for v in values)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.get("case"))
def test_case(catalog, tmp_path, case):
    samples("cases")
    if case["case"] in ("kml", "file-geodatabase"):
        need_gdal()
    refusal = publish(catalog, case)
    if refusal or "refused" in case:
        pattern = case.get("refused") or case.get("or_refused")
        assert refusal and pattern and re.search(pattern, refusal), refusal
        return
    info = catalog.run("info", "c")
    for field in ("rows", "version"):
        assert info[field] == case.get(field, info[field])
    if "bbox" in case:
        assert info["bbox"] == pytest.approx(case["bbox"], abs=0.003)
    for name, values in case.get("values", {}).items():
        assert typed(catalog.scan("c")[name].to_pylist()) == typed(values)
    if "restores" in case:
        catalog.run("restore", "c", "--output", tmp_path / "out")
        assert set(case["restores"]) <= {path.as_posix() for path in tree(tmp_path / "out/c")}
