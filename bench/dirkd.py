"""A dirkd of a benchmark's own, on loopback, with a home and a data folder that go when it does."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dirk

BUILD = Path(os.environ.get("DIRK_BUILD", "build")).resolve()


@dataclass(frozen=True)
class Server:
    client: dirk.Client
    environment: dict[str, str]  # that points other programs at it, as its operator
    home: Path
    pid: int


@contextmanager
def serve(*flags: str, under: Path | None = None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="dirk-bench-", dir=under) as home:
        data = Path(home, "data")
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("DIRK_", "XDG_"))}
        environment["HOME"] = home
        command = [str(BUILD / "dirkd"), "--data", str(data), "--listen", "127.0.0.1:0", *flags]
        log = Path(home, "log")
        with (
            log.open("w") as errors,
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
        ):
            try:
                assert server.stdout
                if not (ready := server.stdout.readline()):
                    raise RuntimeError(f"dirkd did not start: {log.read_text()}")
                url, token = ready.split()[-1], (data / "operator.token").read_text().strip()
                with dirk.connect(url, token) as client:
                    yield Server(client, environment | {"DIRK_URL": url, "DIRK_TOKEN": token}, Path(home), server.pid)
            finally:
                server.terminate()
