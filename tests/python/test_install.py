"""Installing with pip, from the checkout and from a source distribution."""

import os
import re
import subprocess
import sys
import tarfile

import pytest
from harness import BUILD, ROOT
from python.installation import check_installation

VERSION = re.search(r'"(.*)"', (ROOT / "schema/version.h").read_text())[1]


def pip_install(source, target, **env):
    """Uses the environment's setuptools, so that it needs no network."""
    command = [sys.executable, "-m", "pip", "install", ".", "--target", target]
    command += ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    plain = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS", "DIRK_"))}
    return subprocess.run(command, cwd=source, env=plain | env, capture_output=True, text=True)


@pytest.fixture
def unpacked_sdist(tmp_path):
    command = [sys.executable, "setup.py", "-q", "egg_info", "--egg-base", tmp_path, "sdist", "--dist-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(tmp_path / f"dirk-{VERSION}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / f"dirk-{VERSION}"


def test_pip_install_gives_a_package_that_runs_a_loop_outside_the_checkout(tmp_path):
    target = tmp_path / "target"
    result = pip_install(ROOT, target, DIRK_BUILD=str(BUILD))  # with what is built already
    assert result.returncode == 0, result.stderr
    assert (target / "dirk/py.typed").exists()
    assert re.search(r"Tag: py3-none-linux_\w+", (target / f"dirk-{VERSION}.dist-info/WHEEL").read_text())
    check_installation(sys.executable, target / "bin", tmp_path, PYTHONPATH=str(target))


def test_a_missing_header_names_the_packages_and_installs_nothing(unpacked_sdist, tmp_path):
    needed = [path for part in ("schema", "client", "server") for path in (ROOT / part).rglob("*.[ch]")]
    needed += (ROOT / "web").rglob("*.*")
    assert [path for path in needed if not (unpacked_sdist / path.relative_to(ROOT)).exists()] == []

    mocks = tmp_path / "bin"
    mocks.mkdir()
    for program in ("apt-get", "sudo"):
        (mocks / program).write_text(f"#!/bin/sh\ntouch {tmp_path}/called\n")
        (mocks / program).chmod(0o755)
    bare = {"CPPFLAGS": "-nostdinc", "PKG_CONFIG_LIBDIR": str(mocks), "PATH": f"{mocks}:{os.environ['PATH']}"}
    result = pip_install(unpacked_sdist, tmp_path / "target", **bare)
    assert result.returncode != 0
    assert re.search(
        r"libjansson-dev libcurl4-openssl-dev.*libsqlite3-dev.*scripts/deps\.sh library programs", result.stderr
    )
    assert not (tmp_path / "called").exists()
