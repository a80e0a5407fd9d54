import os
import subprocess
from pathlib import Path

import pytest
from harness import REPOSITORY, Catalog


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    """Build the program once, and keep every client away from this machine's own settings."""
    folder = tmp_path_factory.mktemp("bin")
    subprocess.run(
        ["go", "build", "-o", folder / "portolan", "./cmd/portolan"],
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
