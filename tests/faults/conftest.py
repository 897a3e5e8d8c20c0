import contextlib
import functools
import os
import shlex
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, Server


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """compiled(name, *flags) is the path of what tests/faults/NAME.c compiles to."""
    folder = tmp_path_factory.mktemp("compiled")

    @functools.cache
    def build(name, *flags):
        source = ROOT / f"tests/faults/{name}.c"
        subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{ROOT}", source, "-o", folder / name, *flags], check=True)
        return folder / name

    return build


@pytest.fixture(scope="session")
def robot_program(compiled):
    includes = [f"-I{ROOT / folder}" for folder in ("schema", "client/lib", "client/policy")]
    sanitizers = shlex.split(os.environ.get("CFLAGS", ""))  # if the library has them
    return compiled("robot", *sanitizers, *includes, f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ldirk")


@pytest.fixture
def new_server(tmp_path_factory):
    """new_server(*flags) is a server that has not started yet. Its folder, which may be large, goes with the test."""
    with contextlib.ExitStack() as stack:

        def new(*flags):
            server = Server(tmp_path_factory.mktemp("server"), *flags)
            stack.callback(shutil.rmtree, server.data, ignore_errors=True)
            stack.callback(lambda: server.process and server.stop())
            return server

        yield new


def pytest_terminal_summary(terminalreporter):
    """Adds up what the tests counted with record_property."""
    totals = {}
    for report in terminalreporter.getreports("passed"):
        for name, count in report.user_properties:
            totals[name] = totals.get(name, 0) + count
    if "DIRK_FAULTS" in os.environ:
        for name, total in sorted(totals.items()):
            terminalreporter.write_line(f"{total:>9,} {name}")
