"""Claim, label and status in a task of ten million steps, against one of ten thousand. Each has its own server."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

import dirkd
import numpy as np

import dirk

from . import states
from .report import Row
from .session import CLI, DIRK, HTTP, LIBRARY, LOAD_WAYS, PYTHON, Session, as_user, check, load, run, spread, timed

TARGET = 1.5
ROLLOUTS, QUICK_ROLLOUTS = (10, 10_000), (2, 20)
LABELS_A_ROLLOUT, EARLIER_EXPERTS = 20, 10
TURNS, REQUESTS_A_TURN, COMMANDS_A_TURN = 4, 50, 3  # short turns, since the disk's speed drifts


@dataclass(frozen=True)
class Subject:
    task: dirk.Task
    expert: dict[str, str]
    requests: int

    @property
    def own_task(self) -> dirk.Task:
        return dirk.connect(self.expert["DIRK_URL"], self.expert["DIRK_TOKEN"]).task(self.task.name)


def grow(server: dirkd.Server, rollouts: int, queued: int) -> dirk.Task:
    task = states.create_task(server.client, loop={"select": "random", "labels_per_round": queued})
    episode = states.Episode(states.draw(states.ROLLOUT_STEPS))
    for number in range(rollouts):
        episode.upload(task, f"r{number}")
    steps = range(0, states.ROLLOUT_STEPS, states.ROLLOUT_STEPS // LABELS_A_ROLLOUT)
    for expert in range(EARLIER_EXPERTS):
        places = [(f"r{number}", step) for number in range(expert, rollouts, EARLIER_EXPERTS) for step in steps]
        actions = states.answer(episode.states[np.array([step for _, step in places], int)])
        with dirk.connect(server.client.url, server.client.create_token(f"expert-{expert + 2}", "expert")) as client:
            states.label(client, task, places, actions)
    states.select(task)
    counts = task.status().counts
    expected = (rollouts * states.ROLLOUT_STEPS, rollouts * LABELS_A_ROLLOUT, queued)
    check((counts.steps, counts.labels, counts.queued) == expected, "the task has its steps, labels and queue")
    return task


def through_load(via: str, subject: Subject) -> dict[str, list[float]]:
    spans = load(subject.expert, "label", LOAD_WAYS[via], subject.task.name, subject.requests, 1, 0)
    spans |= load(subject.expert, "status", LOAD_WAYS[via], subject.task.name, subject.requests)
    names = {"Claim": "claims", "Label": "labels", "Status": "status"}
    return {work: [span.seconds for span in spans[name]] for work, name in names.items()}


def through_python(subject: Subject) -> dict[str, list[float]]:
    task = subject.own_task
    with task.expert(lambda seen: states.answer(seen["state"])) as expert:
        cycles = [timed(lambda: expert.label(1))[0] for _ in range(subject.requests)]
        check(expert.labeled == subject.requests, "the expert labeled a state each time")
    return {"Claim and label": cycles, "Status": [timed(task.status)[0] for _ in range(subject.requests)]}


def through_cli(subject: Subject) -> dict[str, list[float]]:
    command = partial(run, subject.expert, DIRK, "status", subject.task.name)
    return {"Status": [timed(command)[0] for _ in range(COMMANDS_A_TURN)]}


WAYS: dict[str, Callable[[Subject], dict[str, list[float]]]] = {
    HTTP: partial(through_load, HTTP),
    LIBRARY: partial(through_load, LIBRARY),
    PYTHON: through_python,
    CLI: through_cli,
}


def compare(session: Session, small: Subject, large: Subject, via: str, turns: int) -> dict[str, list[list[float]]]:
    """For each work, the median of each turn at the large size and at the small."""
    medians: dict[str, list[list[float]]] = {}
    for _ in range(turns):
        results = session.interleave({0: partial(WAYS[via], large), 1: partial(WAYS[via], small)})
        for side, repeats in results.items():
            for repeat in repeats:
                for work, seconds in repeat.items():
                    medians.setdefault(work, [[], []])[side].append(median(seconds))
    return medians


def measure(session: Session) -> Iterator[Row]:
    few, many = QUICK_ROLLOUTS if session.quick else ROLLOUTS
    turns, requests = (1, 5) if session.quick else (TURNS, max(1, 3 * REQUESTS_A_TURN // session.repeats))
    queued = turns * session.repeats * requests * len(WAYS)
    case, peer = f"at {many * states.ROLLOUT_STEPS:,} steps", f"at {few * states.ROLLOUT_STEPS:,}"
    with session.serve(f"a task {peer} steps") as first, session.serve(f"a task {case}") as second:
        small, large = (
            Subject(grow(server, rollouts, queued), as_user(server, "expert-1", "expert"), requests)
            for server, rollouts in ((first, few), (second, many))
        )
        os.sync()
        for via in WAYS:
            for work, (ours, peers) in compare(session, small, large, via, turns).items():
                if session.wants(work, case, via):
                    varied = spread(ours, peers)
                    yield Row(work, case, via, "s", median(ours), median(peers), peer, at_most=TARGET, spread=varied)
