"""Durable ingest of binary rollouts, against bare SQLite storing the same bytes on the same disk."""

import multiprocessing
import os
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.synchronize import Barrier
from pathlib import Path
from statistics import median

import dirkd

import dirk

from . import states
from .report import Row, number
from .session import CLI, DIRK, HTTP, LIBRARY, LOAD_WAYS, PYTHON, Session, as_user, check, load, load_s, spread

WORK, PEER, TARGET = "Ingest", "SQLite", 0.6
ROBOT = "C robot"
ROBOT_NOTE = (
    "A robot records step by step and syncs each rollout to its own spool first, which here is on the server's disk."
    " That is two durable writes against the peer's one, so those rows have no target."
)
PAGE_BYTES = (4096, 16384, 65536)
SEVERAL = 8
SIZES = (("small", 50, 1200), ("medium", 1000, 480), ("camera", 150, 16))  # steps, and rollouts in one measurement


@dataclass(frozen=True)
class Job:
    episode: states.Episode
    file: Path
    count: int
    clients: int


def store_in_sqlite(job: Job, page_bytes: int) -> float:
    """Several clients' blobs share each commit: the best that SQLite can do for them, with no waiting for a lock."""
    with tempfile.TemporaryDirectory(dir=job.file.parent) as folder:
        path = Path(folder, "peer.db")
        seconds = load_s({}, "sqlite", path, page_bytes, job.file, job.count, job.clients)
        with closing(sqlite3.connect(path)) as database:
            [(stored,)] = database.execute("SELECT sum(length(data)) FROM blobs")
    check(stored == job.count * job.file.stat().st_size, "SQLite stored every blob")
    return seconds


def through_load(via: str, job: Job, robot: dict[str, str], task: str) -> float:
    return load_s(robot, "upload", LOAD_WAYS[via], f"/tasks/{task}/rollouts/r", job.file, job.count, job.clients)


def through_python(job: Job, robot: dict[str, str], task: str) -> float:
    """A process for each client, as robots are. It starts from arrays, so the encoding is timed too."""

    def upload_share(client: int, gate: Barrier) -> None:
        own = dirk.connect(robot["DIRK_URL"], robot["DIRK_TOKEN"]).task(task)
        own.status()
        gate.wait()
        for index in range(client, job.count, job.clients):
            job.episode.upload(own, f"r{index}")
        gate.wait()

    forks = multiprocessing.get_context("fork")
    gate = forks.Barrier(job.clients + 1, timeout=states.PATIENCE_S)
    processes = [forks.Process(target=upload_share, args=(client, gate)) for client in range(job.clients)]
    for process in processes:
        process.start()
    gate.wait()
    begin_s = time.monotonic()
    gate.wait()
    seconds = time.monotonic() - begin_s
    for process in processes:
        process.join()
    return seconds


def through_cli(job: Job, robot: dict[str, str], task: str) -> float:
    files = [job.file.with_name(f"r{index}.safetensors") for index in range(job.count)]
    for file in files:
        if not file.exists():
            file.hardlink_to(job.file)
    os.sync()
    begin_s = time.monotonic()
    uploads = [
        subprocess.Popen(
            [DIRK, "rollouts", "upload", task, *files[client :: job.clients]], env=robot, stdout=subprocess.DEVNULL
        )
        for client in range(job.clients)
    ]
    check(not any([upload.wait() for upload in uploads]), "the uploads succeeded")  # noqa: C419 (waits for all)
    return time.monotonic() - begin_s


def through_robot(job: Job, robot: dict[str, str], task: str) -> float:
    with ThreadPoolExecutor(job.clients) as pool:
        record = partial(load, robot, "record", task, job.file, job.count // job.clients)
        spans = [done.result()["all"][0] for done in [pool.submit(record) for _ in range(job.clients)]]
    return max(span.end_s for span in spans) - min(span.begin_s for span in spans)


WAYS: dict[str, Callable[[Job, dict[str, str], str], float]] = {
    HTTP: partial(through_load, HTTP),
    LIBRARY: partial(through_load, LIBRARY),
    PYTHON: through_python,
    CLI: through_cli,
    ROBOT: through_robot,
}


def store_in_dirk(server: dirkd.Server, job: Job, via: str) -> float:
    task = states.create_task(server.client, camera=bool(job.episode.frames))
    robot = as_user(server, "robot-1", "robot")
    os.sync()  # so that nobody pays for another side's deleted files
    seconds = WAYS[via](job, robot, task.name)
    check(task.status().counts.steps == job.count * len(job.episode.states), "dirk stored every step")
    return seconds


def compare(session: Session, server: dirkd.Server, job: Job, case: str, vias: list[str]) -> Iterator[Row]:
    page_bytes = PAGE_BYTES[1] if session.quick else min(PAGE_BYTES, key=partial(store_in_sqlite, job))
    if not session.quick:
        store_in_dirk(server, job, HTTP)  # grows its WAL, as the peer's is
    sides = {via: partial(store_in_dirk, server, job, via) for via in vias}
    seconds = session.interleave({PEER: partial(store_in_sqlite, job, page_bytes), **sides})
    rates = {side: [job.count / each for each in all_s] for side, all_s in seconds.items()}
    for via in vias:
        ours, peer = rates[via], rates[PEER]
        row = Row(WORK, case, via, "rollouts/s", median(ours), median(peer), PEER, spread=spread(ours, peer))
        yield replace(row, note=ROBOT_NOTE) if via == ROBOT else replace(row, at_least=TARGET)


def measure(session: Session) -> Iterator[Row]:
    for size, steps, count in SIZES:
        steps, count = (steps // 5, 2 * SEVERAL) if session.quick else (steps, count)
        episode = states.Episode(states.draw(steps), states.film(steps) if size == "camera" else [])
        with tempfile.TemporaryDirectory(dir=session.scratch) as folder:
            file = episode.save(Path(folder, "rollout.safetensors"))
            for clients, who in ((1, "1 client"), (SEVERAL, f"{SEVERAL} clients")):
                case = f"{size} ({number(file.stat().st_size / 1000)} kB), {who}"
                if vias := [via for via in WAYS if session.wants(WORK, case, via)]:
                    with session.serve("ingest") as server:
                        yield from compare(session, server, Job(episode, file, count, clients), case, vias)
