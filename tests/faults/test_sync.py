"""The sync comes before the reply: seen in the real server's system calls."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from api_description import OPERATIONS
from faults import tour
from faults.shims import Disk
from faults.trace import SYNCS, WRITES, Trace
from harness import Api, rollout, vector_spec


def start_traced(server, text_bytes, *options):
    trace = Trace(server.folder, text_bytes, *options)
    server.wrapper = trace.wrapper
    server.start()
    return trace


def trace_the_tour(server):
    """Returns the requests, and those of them whose reply did not wait for the sync of their last write."""
    trace, requests = start_traced(server, 400), []

    def write(method, path, body=None, headers=None, **options):
        requests.append((method, path))
        return server.operator.ok(
            method, path, body, headers={"Mark": f"<{len(requests)}>"} | (headers or {}), **options
        )

    tour.make_every_write(write)
    server.stop()
    trace.read(server.process)
    early = []
    for number, made in enumerate(requests, 1):
        request, reply = trace.exchange(f"Mark: <{number}>")
        writes = [call for call in trace.find(WRITES, "dirk.db-wal", after=request.ended) if call.began < reply.began]
        if not writes or not trace.synced_between(writes[-1], reply):
            early.append(made)
    return requests, early


def test_each_kind_of_write_is_synced_before_its_reply(new_server, record_property):
    requests, early = trace_the_tour(new_server(*tour.FLAGS))
    assert not early
    record_property("traced writes, one at a time", len(requests))
    made = [f"{method} /api/v1{path.split('?')[0]}" for method, path in requests]
    for method, path in OPERATIONS:
        pattern = re.sub(r"\{\w+\}", "[^/]+", f"{method} {path}")
        stores_nothing = method == "GET" or "/live/" in path
        assert stores_nothing or any(re.fullmatch(pattern, one) for one in made), f"add {method} {path} to tour.py"


def test_the_trace_shows_up_a_server_that_does_not_sync(new_server, compiled):
    server = new_server(*tour.FLAGS)
    Disk.preload(server, compiled).skips_syncs = True
    requests, early = trace_the_tour(server)
    assert early == requests


@pytest.mark.parametrize("skips_syncs", [False, True])
def test_writers_who_share_a_commit_all_wait_for_its_sync(new_server, compiled, record_property, skips_syncs):
    """Each request holds a text of its own, which finds the write of its page. Slow syncs make the groups."""
    server = new_server(*tour.FLAGS)
    Disk.preload(server, compiled).skips_syncs = skips_syncs
    trace = start_traced(server, 128 << 10, "--inject=fsync,fdatasync:delay_enter=30ms")
    server.operator.put("/tasks/t", vector_spec(loop={"rollouts_per_round": 1000}))
    server.operator.put("/tasks/t/rollouts/first", rollout(100))
    marks = [f"mark-{number}-end" for number in range(8 if skips_syncs else 64)]

    def write(number):
        api, label = Api(server, server.token), {"rollout": "first", "step": number, "skip": marks[number]}
        if number % 4 == 3:  # a refusal, which is undone in the midst of the others' work
            assert api.call("POST", "/tasks/t/labels", {"labels": [label | {"skip": "undone"}, {}]}).status == 422
        if number % 2:
            api.post("/tasks/t/labels", {"labels": [label]})
        else:
            api.put(f"/tasks/t/rollouts/{marks[number]}", rollout())

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(len(marks))))
    server.stop()
    trace.read(server.process)
    stored = {mark: trace.find(WRITES, "dirk.db-wal", mark)[0] for mark in marks}
    early = [mark for mark in marks if not trace.synced_between(stored[mark], trace.exchange(mark)[1])]
    assert early == (marks if skips_syncs else [])
    if not skips_syncs:
        commits = {trace.find(SYNCS, "dirk.db-wal", after=call.ended)[0].began for call in stored.values()}
        assert len(commits) < len(marks), "no two writers shared a commit"
        record_property("traced writes, under group commit", len(marks))
        record_property("traced writes, under group commit: their syncs", len(commits))


def test_a_robot_syncs_a_rollout_and_its_name_before_finish_returns(new_server, robot_program):
    server = new_server("--launcher", "none").start()
    server.operator.put("/tasks/t", vector_spec(4))
    command, env = (robot_program, "t", "1", "20", "4"), server.client_env()
    subprocess.run(command, env=env, input=b"", check=True)  # from now on it can start without the server
    server.stop()
    trace = Trace(server.folder, 400)
    with subprocess.Popen([*trace.wrapper, *command], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as robot:
        os.write(robot.stdin.fileno(), b"...")
        names = [robot.stdout.readline().split()[-1].decode() for _ in range(3)]
        robot.kill()
    trace.read(robot)
    for name in names:
        (returned,) = [call for call in trace.find(WRITES, text=name) if call.file.startswith("pipe:")]
        (renamed,) = trace.find(("rename", "renameat", "renameat2"), text=name)
        draft, final = re.findall(r'"(/[^"]+)"', renamed.text)
        assert trace.synced_between(trace.find(WRITES, draft)[-1], renamed)
        assert trace.synced_between(renamed, returned, str(Path(final).parent))
