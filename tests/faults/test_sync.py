"""The sync comes before the reply: seen in the real server's system calls."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from api_description import OPERATIONS
from faults import tour
from faults.shims import Disk
from harness import Api, rollout, vector_spec

WRITES, SYNCS = ("pwrite64", "pwritev", "write"), ("fsync", "fdatasync")
RECEIVES, SENDS = ("recvfrom", "read"), ("sendto", "sendmsg", "writev")


@dataclass
class Call:
    name: str
    file: str
    text: str
    began: int  # lines of the trace
    ended: int


class Trace:
    def __init__(self, server, text_bytes, *options):
        self.server, self.path = server, server.folder / "trace"
        calls = ",".join(WRITES + SYNCS + RECEIVES + SENDS)
        server.wrapper = ("strace", "-Dfy", f"-s{text_bytes}", f"-o{self.path}", f"--trace={calls}", *options)
        server.env["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0"  # the leak checker is a tracer too
        server.start()

    def finish(self):
        self.server.stop()
        deadline = time.monotonic() + 60
        while not re.search(rf"^{self.server.process.pid} +\+\+\+ exited", text := self.path.read_text(), re.M):
            assert time.monotonic() < deadline, "strace never finished"
            time.sleep(0.02)
        self.calls, unfinished = [], {}
        for number, line in enumerate(text.splitlines()):
            thread, rest = line.split(None, 1)
            if begun := re.match(r"(\w+)\(\d+<([^>]*)>(.*)", rest):
                unfinished[thread] = Call(*begun.groups(), number, number)
                self.calls.append(unfinished[thread])
            elif rest.startswith("<..."):
                unfinished[thread].text += rest
                unfinished[thread].ended = number

    def find(self, names, file="", text="", after=-1):
        return [
            c for c in self.calls if c.name in names and c.file.endswith(file) and text in c.text and c.began > after
        ]

    def exchange(self, mark):
        """The calls that received the request with this mark, and began to send its reply."""
        request = self.find(RECEIVES, text=mark)[0]
        return request, self.find(SENDS, request.file, '"HTTP/1.1 2', request.ended)[0]

    def synced_between(self, write, reply):
        return any(
            sync.ended < reply.began and re.search(r"\) += 0", sync.text)
            for sync in self.find(SYNCS, write.file, after=write.ended)
        )


def trace_the_tour(server):
    """Returns the requests, and those of them whose reply did not wait for the sync of their last write."""
    trace, requests = Trace(server, 400), []

    def write(method, path, body=None, headers=None, **options):
        requests.append((method, path))
        return server.operator.ok(
            method, path, body, headers={"Mark": f"<{len(requests)}>"} | (headers or {}), **options
        )

    tour.make_every_write(write)
    trace.finish()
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
        assert method == "GET" or any(re.fullmatch(pattern, one) for one in made), f"add {method} {path} to tour.py"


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
    trace = Trace(server, 8300, "--inject=fsync,fdatasync:delay_enter=30ms")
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
    trace.finish()
    stored = {mark: trace.find(WRITES, "dirk.db-wal", mark)[0] for mark in marks}
    early = [mark for mark in marks if not trace.synced_between(stored[mark], trace.exchange(mark)[1])]
    assert early == (marks if skips_syncs else [])
    if not skips_syncs:
        commits = {trace.find(SYNCS, "dirk.db-wal", after=call.ended)[0].began for call in stored.values()}
        assert len(commits) < len(marks), "no two writers shared a commit"
        record_property("traced writes, under group commit", len(marks))
        record_property("traced writes, under group commit: their syncs", len(commits))
