"""The package in a fresh environment, from `make wheel` and from a git URL. pip fetches numpy and the like."""

import os
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest
from harness import BUILD, ROOT
from python.installation import check_installation

pytestmark = pytest.mark.timeout(1200)
# What the manylinux standard lets a wheel take from the machine.
EVERYWHERE = re.compile(r"(linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+|mvec)\.so)")


def install(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    env = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS", "DIRK_"))}
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", requirement], cwd=folder, env=env, check=True)
    return check_installation(folder / "venv/bin/python", folder / "venv/bin", folder)


def test_the_wheel_runs_a_loop_and_needs_no_library_of_the_machine(tmp_path):
    [wheel] = (BUILD / "dist").glob("dirk-*-manylinux*.whl")
    package = install(tmp_path, f"{wheel}[formats]")
    for name in ("dirk", "dirkd", "libdirk.so"):
        loaded = subprocess.check_output(["ldd", package / name], text=True).splitlines()
        assert [line for line in loaded if str(tmp_path) not in line and not EVERYWHERE.search(line)] == []
    place = {"cwd": tmp_path, "env": {"HOME": str(tmp_path)}, "text": True}
    assert "Success on" in subprocess.check_output([tmp_path / "venv/bin/dirk", "demo", "--exit"], **place)

    with h5py.File(tmp_path / "d4rl.hdf5", "w") as file:
        file.update(observations=np.ones((5, 2)), actions=np.ones((5, 1)), rewards=np.ones(5))
        file.update(terminals=np.arange(5) == 4, timeouts=np.zeros(5, bool))
    command = [tmp_path / "venv/bin/dirk", "import", "d4rl.hdf5", "--task", "imported", "--dry-run"]
    assert "D4RL" in subprocess.check_output(command, **place)  # through the environment's Python, with no PATH


def test_a_git_url_runs_a_loop(tmp_path):
    """It installs the last commit, not the working tree."""
    install(tmp_path, f"git+{ROOT.resolve().as_uri()}")
