"""A dirkd of the benchmark's own, and what tells one build of dirk from another."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dirkd

import dirk

BUILD = dirkd.BUILD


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
    with dirkd.serve() as server:
        yield Service(server.client, server.environment, cache)
