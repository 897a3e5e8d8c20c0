"""The commands `dirk` and `dirkd`, which become the package's programs. Outside the package, so as not to load it."""

import os
import signal
import sys


def _become(name: str) -> None:
    program = os.path.join(os.path.dirname(__file__), "dirk", name)
    os.environ.setdefault("DIRK_PYTHON", sys.executable)  # for the formats that Python reads
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and the program would inherit that
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execv(program, sys.argv)
    except OSError as error:
        sys.exit(f"{name}: cannot run {program}: {error.strerror}. Was dirk installed with DIRK_PROGRAMS=0?")


def dirk() -> None:
    _become("dirk")


def dirkd() -> None:
    _become("dirkd")
