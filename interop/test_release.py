"""What scripts/release makes can be installed, and runs the tutorial."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import manual
import pytest
from harness import REPOSITORY

# The other tests run with a home of their own. A build needs the real one, for its caches.
BUILDING = dict(os.environ)
NUMBER = "9.8.7"

pytestmark = [
    pytest.mark.xdist_group("release"),
    pytest.mark.skipif(
        not shutil.which("dpkg-deb") or platform.machine() != "x86_64", reason="it needs Debian or Ubuntu on x86-64"
    ),
]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def release(clone, *args):
    return subprocess.run([clone / "scripts/release", *args], env=BUILDING, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A clean clone of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("release") / "clone"
    shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(".git", "dist", "__pycache__", ".*_cache"))
    git = ["git", "-C", folder, "-c", "user.name=Tests", "-c", "user.email=tests@example.org"]
    run(*git, "init", "--quiet")
    run(*git, "add", ".")
    run(*git, "commit", "--quiet", "--message", "Release")
    return folder


@pytest.fixture(scope="module")
def dist(clone):
    done = release(clone, NUMBER, "linux/amd64")
    assert done.returncode == 0, done.stderr
    return clone / "dist" / NUMBER


def unpack_archive(dist, folder):
    run("tar", "-C", folder, "-xf", dist / f"portolan-{NUMBER}-linux-amd64.tar.gz")
    root = folder / f"portolan-{NUMBER}-linux-amd64"
    return root, root / "NOTICES", root / "testdata"


def install_package(dist, folder):
    (folder / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={folder}", f"--log={folder}/log", "--force-not-root", "--force-bad-path"]
    run(*dpkg, "--install", dist / f"portolan_{NUMBER}_amd64.deb")
    doc = folder / "usr/share/doc/portolan"
    return folder / "usr/bin", doc / "copyright", doc / "testdata"


def install_wheel(dist, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    run(*pip, "install", "--no-index", "--find-links", dist, "portolan")
    return folder / "bin", next(folder.rglob("NOTICES")), REPOSITORY / "testdata"


@pytest.mark.parametrize("install", [unpack_archive, install_package, install_wheel])
def test_an_installed_program_runs_the_tutorial(clone, dist, install, tmp_path):
    (tmp_path / "installed").mkdir()
    programs, notices, samples = install(dist, tmp_path / "installed")
    environment = {**os.environ, "PATH": f"{programs}:/usr/bin:/bin"}
    commit = run("git", "-C", clone, "rev-parse", "HEAD").strip()
    assert run("portolan", "--version", env=environment).startswith(f"portolan version {NUMBER} (commit {commit})\n")
    assert json.loads(run("portolan", "--version", "--json", env=environment))["data"]["commit"] == commit
    for work in ("EPSG", "The Go standard library", "github.com/apache/iceberg-go", "modernc.org/sqlite"):
        assert work in notices.read_text()

    shutil.copytree(samples, tmp_path / "start/testdata")
    consumer = manual.follow("docs/tutorial.md", tmp_path / "start", environment)
    assert (consumer / "old/parks/parks.parquet").read_bytes() == (samples / "parks.parquet").read_bytes()


def test_the_checksums_cover_every_file(dist):
    files = [file for file in dist.iterdir() if file.name != "SHA256SUMS"]
    assert len(files) == 3
    sums = {f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}" for file in files}
    assert set((dist / "SHA256SUMS").read_text().splitlines()) == sums


def test_the_program_is_static_and_stripped(dist, tmp_path):
    programs, _, _ = unpack_archive(dist, tmp_path)
    if not shutil.which("readelf"):
        pytest.skip("there is no readelf on the PATH")
    sections = run("readelf", "--sections", "--wide", programs / "portolan")
    assert ".text" in sections
    assert [name for name in (".interp", ".dynamic", ".symtab", ".debug_info") if name in sections] == []


@pytest.mark.parametrize(
    ("args", "cause"), [([], "number"), (["v1"], "number"), ([NUMBER, "plan9/386"], "no platform plan9/386")]
)
def test_a_bad_request_is_refused(clone, args, cause):
    done = release(clone, *args)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_a_changed_checkout_is_refused(clone: Path):
    (clone / "stray.go").write_text("package stray\n")
    done = release(clone, NUMBER)
    (clone / "stray.go").unlink()
    assert (done.returncode, "stray.go" in done.stderr) == (1, True), done.stderr
