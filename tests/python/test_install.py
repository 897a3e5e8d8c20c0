"""Installing with pip, from the checkout and from a source distribution."""

import os
import re
import subprocess
import sys
import tarfile

import pytest
from harness import ROOT

VERSION = re.search(r'"(.*)"', (ROOT / "schema/version.h").read_text())[1]


def pip_install(source, target, **env):
    """Uses the environment's setuptools, so that it needs no network."""
    command = [sys.executable, "-m", "pip", "install", ".", "--target", target]
    command += ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    plain = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
    return subprocess.run(command, cwd=source, env=plain | env, capture_output=True, text=True)


@pytest.fixture
def unpacked_sdist(tmp_path):
    command = [sys.executable, "setup.py", "-q", "egg_info", "--egg-base", tmp_path, "sdist", "--dist-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(tmp_path / f"dirk-{VERSION}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / f"dirk-{VERSION}"


def test_pip_install_gives_a_package_that_works_outside_the_checkout(server, tmp_path):
    target = tmp_path / "target"
    result = pip_install(ROOT, target)
    assert result.returncode == 0, result.stderr
    assert (target / "dirk/py.typed").exists()
    assert re.search(r"Tag: py3-none-linux_\w+", (target / f"dirk-{VERSION}.dist-info/WHEEL").read_text())

    script = """
import dirk, dirk.gym, gymnasium
task = dirk.connect().create_task("t", dirk.gym.spec(gymnasium.make("CartPole-v1")))
task.upload([[0, 0, 0, 0]], [1], expert=True)
print(dirk.__version__, dirk.native._library._name, task.status().counts.labels)
"""
    env = server.env | {"PYTHONPATH": str(target)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True)
    assert output.split() == [VERSION, str(target / "dirk/libdirk.so"), "1"]


def test_a_missing_header_names_the_packages_and_installs_nothing(unpacked_sdist, tmp_path):
    needed = [path for part in ("schema", "client/lib", "client/policy") for path in (ROOT / part).rglob("*.[ch]")]
    assert [path for path in needed if not (unpacked_sdist / path.relative_to(ROOT)).exists()] == []

    mocks = tmp_path / "bin"
    mocks.mkdir()
    for program in ("apt-get", "sudo"):
        (mocks / program).write_text(f"#!/bin/sh\ntouch {tmp_path}/called\n")
        (mocks / program).chmod(0o755)
    bare = {"CPPFLAGS": "-nostdinc", "PKG_CONFIG_LIBDIR": str(mocks), "PATH": f"{mocks}:{os.environ['PATH']}"}
    result = pip_install(unpacked_sdist, tmp_path / "target", **bare)
    assert result.returncode != 0
    assert re.search(r"libjansson-dev libcurl4-openssl-dev.*scripts/deps\.sh library", result.stderr)
    assert not (tmp_path / "called").exists()
