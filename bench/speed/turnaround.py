"""From a round's last label to the new policy's first action on a robot, against a round of `imitation`'s DAgger."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import dirkd
import numpy as np

from . import states
from .report import Row
from .session import LIBRARY, LOAD, PYTHON, Session, as_user, check, parse_spans, peer_python, spread

WORK, PEER, TARGET = "Round's turnaround", "`imitation`", 20
HIDDEN, BATCH, DEFAULT_MEMBERS = [64, 64], 32, 5
NEW_ROWS = 100
# Rows and updates: four passes, which is the peer's default, and between them dirk's own default for 2,000 rows.
CASES, QUICK_CASES = ((2000, 250), (2000, 2875), (50_000, 6250)), ((200, 250),)
TESTS = states.draw(200, seed=1)
MEMBERS_NOTE = (
    "A round's target is for one net on both sides. dirk's default trains five such nets, each for that many updates;"
    " those rows are against the same one net of the peer's, and have no target."
)


def new_rows(round_number: int) -> states.Floats:
    return states.draw(NEW_ROWS, seed=2 + round_number)


def check_learned(actions: Any, who: str) -> None:
    right = states.answer(TESTS)
    check(np.mean((np.array(actions) - right) ** 2) < 0.25 * right.var(), f"{who}'s policy learned the expert")


class Loop:
    """A task whose first policy is trained, so that its worker runs and holds the earlier rows, as the peer does."""

    def __init__(self, server: dirkd.Server, rows: states.Floats, updates: int, members: int) -> None:
        self.client, self.robot = server.client, as_user(server, "robot-1", "robot")
        learner = {"members": members, "hidden": HIDDEN, "batch": BATCH, "updates": updates}
        loop = {"select": "all", "rollouts_per_round": 1}
        self.task = states.create_task(server.client, paused=False, learner=learner, loop=loop)
        states.fill(self.task, rows, expert=True)
        self.task.advance()
        self.task.wait(policy=1, timeout=states.PATIENCE_S)

    def label_all_but_one(self) -> Callable[[], float]:
        """Returns what gives the last label, and the time at which it began to."""
        status = self.task.status()
        rows, name = new_rows(status.round), f"round-{status.round}"
        states.Episode(rows).upload(self.task, name, policy=status.policy)
        self.task.wait(phase="labeling", timeout=states.PATIENCE_S)
        places, actions = [(name, step) for step in range(NEW_ROWS)], states.answer(rows)
        states.label(self.client, self.task, places[:-1], actions[:-1])

        def finish() -> float:
            begin_s = time.monotonic()
            states.label(self.client, self.task, places[-1:], actions[-1:])
            return begin_s

        return finish

    def with_c_robot(self, finish: Callable[[], float]) -> float:
        command = [str(LOAD), "act", self.task.name, str(states.STATE_SIZE)]
        with subprocess.Popen(command, env=self.robot, stdout=subprocess.PIPE, text=True) as robot:
            assert robot.stdout
            check(robot.stdout.readline(), "the robot started")
            begin_s = finish()
            output = robot.stdout.read()
        check(robot.returncode == 0, "the robot acted with a new policy")
        return parse_spans(output)["acted"][0].end_s - begin_s

    def with_python_robot(self, finish: Callable[[], float]) -> float:
        with self.task.robot() as robot:
            old = robot.begin()
            robot.discard()
            begin_s = finish()
            robot.wait(states.PATIENCE_S)
            new = robot.begin()
            robot.act(TESTS[0])
            seconds = time.monotonic() - begin_s
        check(old and new == old + 1, "the robot acted with a new policy")
        return seconds

    def play_round(self, via: str) -> float:
        finish = self.label_all_but_one()
        seconds = self.with_c_robot(finish) if via == LIBRARY else self.with_python_robot(finish)
        policy = self.task.policy()
        check_learned([policy.act(state) for state in TESTS], "dirk")
        return seconds


class Imitation:
    def __init__(self, process: "subprocess.Popen[str]", file: Path) -> None:
        self.process, self.file = process, file
        self.round, self.threads = 0, 1

    def train(self, rows: states.Floats, updates: int, *, anew: bool = False) -> Any:
        assert self.process.stdin and self.process.stdout
        np.savez(self.file, states=rows, actions=states.answer(rows), tests=TESTS)
        order = {"file": str(self.file), "updates": updates, "anew": anew, "threads": self.threads}
        print(json.dumps(order), file=self.process.stdin, flush=True)
        check(answer := self.process.stdout.readline(), f"{PEER} ran")
        result = json.loads(answer)
        check(result["updates"] == updates, f"{PEER} made every update")
        return result

    def begin(self, rows: states.Floats) -> None:
        """Loads the earlier rows, and takes one thread or all the cores, whichever is quicker."""

        def trial_s(threads: int) -> float:
            self.threads = threads
            return float(self.train(new_rows(0), 200, anew=True)["seconds"])

        if not self.round:
            trial_s(1)  # its first round also loads modules
            self.threads = min({1, len(os.sched_getaffinity(0))}, key=trial_s)
        self.train(rows, 250, anew=True)
        self.round = 0

    def play_round(self, updates: int) -> float:
        self.round += 1
        result = self.train(new_rows(self.round), updates)
        check_learned(result["actions"], PEER)
        return float(result["seconds"])


@contextmanager
def start_imitation(scratch: Path) -> Iterator[Imitation]:
    shape = [states.STATE_SIZE, states.ACTION_SIZE, BATCH, *HIDDEN]
    command = [
        str(word)
        for word in (peer_python("IMITATION_VENV"), "-Wignore::UserWarning", "-m", "speed.imitation_round", *shape)
    ]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
    environment = os.environ | offline | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        yield Imitation(peer, scratch / "labeled.npz")


def compare(session: Session, peer: Imitation | None, count: int, updates: int) -> Iterator[Row]:
    rows = states.draw(count)
    ways = [(1, LIBRARY), (1, PYTHON), (DEFAULT_MEMBERS, LIBRARY)]
    cases = {(n, via): f"{count:,} rows, {updates:,} updates, {n} net{'s' * (n > 1)}" for n, via in ways}
    ways = [way for way in ways if session.wants(WORK, cases[way], way[1])]
    if not ways:
        return
    with session.serve("rounds") as server:
        sides = {way: partial(Loop(server, rows, updates, way[0]).play_round, way[1]) for way in ways}
        if peer:
            peer.begin(rows)
            sides[0, PEER] = partial(peer.play_round, updates)
        seconds = session.interleave(sides)
    peers = seconds.pop((0, PEER), None)
    for (members, via), ours in seconds.items():
        theirs, varied = (median(peers), spread(peers, ours)) if peers else (None, None)
        row = Row(WORK, cases[members, via], via, "s", median(ours), theirs, PEER, spread=varied, times_faster=True)
        yield replace(row, at_least=TARGET) if members == 1 else replace(row, note=MEMBERS_NOTE)


def measure(session: Session) -> Iterator[Row]:
    with nullcontext() if session.alone else start_imitation(session.scratch) as peer:
        for count, updates in QUICK_CASES if session.quick else CASES:
            yield from compare(session, peer, count, updates)
