"""A label's latency while twenty live robots stream to a wall, against the same experts alone."""

import http.client
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path

import dirkd
import numpy as np
import safetensors.numpy

import dirk

from . import states
from .contention import CROWD, LABELS_AN_EXPERT_A_TURN, PEER, QUICK_CROWD, experts_at_work, latency, repeat_for, rest
from .report import Row
from .session import HTTP, LOAD, Session, Span, as_user, check, parse_spans, spread

FPS, ROBOTS, QUICK_ROBOTS, TARGET, LEAST_SHARE_SENT = 30, 20, 2, 2, 0.8
PERCENTILES = {"Label median": 50, "Label p99": 99}


def count_connected(server: dirkd.Server, task: dirk.Task) -> int:
    connection = http.client.HTTPConnection(server.environment["DIRK_URL"].removeprefix("http://"))
    bearer = {"Authorization": f"Bearer {server.environment['DIRK_TOKEN']}"}
    connection.request("GET", f"/api/v1{task.path}/live?frames=false", headers=bearer)
    robots = json.load(connection.getresponse())["robots"]
    connection.close()
    return sum(robot["connected"] for robot in robots)


class Fleet:
    def __init__(self, server: dirkd.Server, size: int) -> None:
        self._server = server
        action = {"type": "continuous", "size": states.ACTION_SIZE, "stop": [0] * states.ACTION_SIZE}
        self._task = states.create_task(server.client, camera=True, action=action, fps=FPS)
        self._users = {server.home / f"robot-{n}": as_user(server, f"robot-{n}", "robot") for n in range(1, size + 1)}
        self._file = server.home / "frame.safetensors"
        image = np.frombuffer(states.film(1)[0], np.uint8)
        safetensors.numpy.save_file({"observation.state": states.draw(1)[0], "observation.front": image}, self._file)
        self.shares_sent: list[float] = []

    def _await(self, connected: int) -> None:
        deadline_s = time.monotonic() + states.PATIENCE_S
        while count_connected(self._server, self._task) != connected:
            check(time.monotonic() < deadline_s, f"{connected} robots were live")
            time.sleep(0.05)

    def stream_during(self, work: "partial[list[Span]]") -> list[Span]:
        def start(log: Path, user: dict[str, str], *words: object) -> "subprocess.Popen[bytes]":
            command, output = [str(word) for word in (LOAD, *words, FPS)], stack.enter_context(log.open("w"))
            return stack.enter_context(subprocess.Popen(command, env=user, stdin=subprocess.PIPE, stdout=output))

        with ExitStack() as stack:  # closes their standard input, which ends them
            programs = [start(log, user, "live", self._task.name, self._file) for log, user in self._users.items()]
            programs.append(start(self._server.home / "wall", self._server.environment, "wall", self._task.name))
            self._await(len(self._users))
            spans = work()
            for program in programs:
                assert program.stdin
                program.stdin.close()
        check(not any(program.returncode for program in programs), "every frame was taken, and every view given")
        self._await(0)
        begin_s, end_s = spans[0].begin_s, spans[-1].end_s
        frames = [span for log in self._users for span in parse_spans(log.read_text())["frames"]]
        sent = sum(begin_s <= frame.begin_s < end_s for frame in frames)
        self.shares_sent.append(sent / (len(self._users) * FPS * (end_s - begin_s)))
        return spans


def measure(session: Session) -> Iterator[Row]:
    crowd, size = (QUICK_CROWD, QUICK_ROBOTS) if session.quick else (CROWD, ROBOTS)
    case = f"{size} live robots at {FPS} frames a second"
    if not (works := [work for work in PERCENTILES if session.wants(work, case, HTTP)]):
        return
    with session.serve(case) as server:
        fleet, task = Fleet(server, size), states.queued_task(server.client, states.draw(crowd.queued))
        turn = partial(repeat_for, LABELS_AN_EXPERT_A_TURN * crowd.experts, task, rest)
        with experts_at_work(server, task, crowd) as labels:
            turns = session.interleave({PEER: turn, case: partial(fleet.stream_during, turn)})
    check(session.quick or min(fleet.shares_sent) >= LEAST_SHARE_SENT, "the robots kept their pace")
    for work in works:
        of = partial(latency, labels, percentile=PERCENTILES[work])
        varied = spread(*([of(windows) for windows in turns[side]] for side in (case, PEER)))
        ours, peer = (of(list(chain(*turns[side]))) for side in (case, PEER))
        yield Row(work, case, HTTP, "s", ours, peer, PEER, at_most=TARGET, spread=varied)
