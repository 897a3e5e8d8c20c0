"""A dirkd of the benchmark's own, and what tells one build of dirk from another."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dirk

BUILD = Path(os.environ.get("DIRK_BUILD", "build")).resolve()


@dataclass(frozen=True)
class Service:
    client: dirk.Client
    environment: dict[str, str]  # that points the command line at it
    cache: Path  # for what all runs of this build share


def fingerprint(files: Iterable[Path]) -> str:
    return hashlib.blake2b(b"".join(file.read_bytes() for file in files), digest_size=6).hexdigest()


def build_fingerprint() -> str:
    package = sorted(Path(dirk.__file__).parent.rglob("*.py"))
    return fingerprint([BUILD / "dirkd", BUILD / "dirk", BUILD / "libdirk.so", *package])


@contextmanager
def serve(cache: Path) -> Iterator[Service]:
    with tempfile.TemporaryDirectory(prefix="dirk-bench-") as home:
        data = Path(home, "data")
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("DIRK_", "XDG_"))}
        environment["HOME"] = home
        command = [str(BUILD / "dirkd"), "--data", str(data), "--listen", "127.0.0.1:0"]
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
                    yield Service(client, environment | {"DIRK_URL": url, "DIRK_TOKEN": token}, cache)
            finally:
                server.terminate()
