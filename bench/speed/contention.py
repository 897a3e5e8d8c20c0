"""The p99 of a label with 50 experts at work, during a large upload and an export, against those experts alone."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import dirkd
import numpy as np

import dirk

from . import states
from .report import Row
from .session import HTTP, LOAD, Session, Span, as_user, check, load, parse_spans, spread

WORK, PEER, TARGET = "Label p99", "experts alone", 5
LABELS_AN_EXPERT_A_TURN, REST_S = 25, 0.25
UPLOADS_MB, QUICK_UPLOADS_MB = (50, 500), (3,)


class Crowd(NamedTuple):
    experts: int
    pause_ms: int  # the mean, between one label and the next claim
    queued: int
    exported_rows: int


CROWD, QUICK_CROWD = Crowd(50, 100, 100_000, 50_000), Crowd(2, 4, 20_000, 1000)


@contextmanager
def experts_at_work(server: dirkd.Server, task: dirk.Task, crowd: Crowd) -> Iterator[list[Span]]:
    """Each is a process with its own token. The list has their labels' spans once the block has ended."""
    labels: list[Span] = []
    before = task.status().counts.labels
    command = [str(word) for word in (LOAD, "label", "http", task.name, crowd.queued, 1, crowd.pause_ms)]
    logs = [server.home / f"expert-{number}" for number in range(1, crowd.experts + 1)]
    with ExitStack() as stack:  # closes their standard input, which ends them
        experts = []
        for log in logs:
            user, output = as_user(server, log.name, "expert"), stack.enter_context(log.open("w"))
            experts.append(
                stack.enter_context(subprocess.Popen(command, env=user, stdin=subprocess.PIPE, stdout=output))
            )
        task.wait(lambda status: status.counts.labels >= before + 2 * crowd.experts, timeout=states.PATIENCE_S)
        yield labels
    check(not any(expert.returncode for expert in experts), "every claim and label succeeded")
    labels += [span for log in logs for span in parse_spans(log.read_text()).get("labels", [])]
    check(task.status().counts.labels == before + len(labels), "dirk stored every label")


def rest() -> Span:
    begin_s = time.monotonic()
    time.sleep(REST_S)
    return Span(begin_s, time.monotonic())


def upload(server: dirkd.Server, file: Path, steps: int) -> Span:
    task = states.create_task(server.client, camera=True)
    [span] = load(server.environment, "upload", "library", f"{task.path}/rollouts/r", file, 1, 1)["all"]
    check(task.status().counts.steps == steps, "dirk stored the upload")
    return span


def repeat_for(labels: int, task: dirk.Task, work: Callable[[], Span]) -> list[Span]:
    """Repeats the work until the experts have given that many more labels, which a p99 needs."""
    enough, deadline_s = task.status().counts.labels + labels, time.monotonic() + states.PATIENCE_S
    spans = [work()]
    while task.status().counts.labels < enough:
        check(time.monotonic() < deadline_s, "the experts went on labeling")
        spans.append(work())
    return spans


def while_exporting(server: dirkd.Server, task: dirk.Task, work: Callable[[], list[Span]]) -> list[Span]:
    done = threading.Event()

    def export() -> None:
        while not done.is_set():
            load(server.environment, "download", f"{task.path}/dataset?format=jsonl", os.devnull)

    with ThreadPoolExecutor() as pool:
        exports = pool.submit(export)
        try:
            spans = work()
        finally:
            done.set()
        exports.result()
    return spans


def latency(labels: list[Span], windows: list[Span], percentile: float = 99) -> float:
    """Of every label that was under way at any moment of the windows."""
    seconds = [it.seconds for it in labels if any(it.begin_s < end and it.end_s > begin for begin, end in windows)]
    check(seconds, "labels were given meanwhile")
    return float(np.percentile(seconds, percentile))


def compare(session: Session, server: dirkd.Server, megabytes: int, case: str) -> Row:
    crowd = QUICK_CROWD if session.quick else CROWD
    frame_bytes = np.mean([len(frame) for frame in states.film(states.DISTINCT_FRAMES)])
    steps = int(megabytes * 1e6 / frame_bytes) + 1
    file = states.Episode(states.draw(steps), states.film(steps)).save(server.home / "episode.safetensors")
    exported = states.create_task(server.client)
    states.fill(exported, states.draw(crowd.exported_rows), expert=True)
    task = states.queued_task(server.client, states.draw(crowd.queued))
    os.sync()
    turn = partial(repeat_for, LABELS_AN_EXPERT_A_TURN * crowd.experts, task)
    heavy = partial(while_exporting, server, exported, partial(turn, partial(upload, server, file, steps)))
    with experts_at_work(server, task, crowd) as labels:
        turns = session.interleave({PEER: partial(turn, rest), WORK: heavy})
    varied = spread(*([latency(labels, windows) for windows in turns[side]] for side in (WORK, PEER)))
    ours, peer = (latency(labels, list(chain(*turns[side]))) for side in (WORK, PEER))
    return Row(WORK, case, HTTP, "s", ours, peer, PEER, at_most=TARGET, spread=varied)


def measure(session: Session) -> Iterator[Row]:
    for megabytes in QUICK_UPLOADS_MB if session.quick else UPLOADS_MB:
        case = f"a {megabytes} MB upload and an export"
        if session.wants(WORK, case, HTTP):
            with session.serve(case) as server:
                yield compare(session, server, megabytes, case)
