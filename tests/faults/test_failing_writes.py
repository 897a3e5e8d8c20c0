"""Fails a request's first write or sync, then its second, and so on, until the request meets no fault."""

import errno
import itertools
import random
import re
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import tour
from faults.form import FIRST_SEED, sized
from faults.shims import FOR_EVER, Disk
from faults.store import check_folder
from harness import SAFETENSORS, Api, rollout, vector_spec


@pytest.fixture
def failing_server(new_server, compiled):
    server = new_server(*tour.FLAGS)
    disk = Disk.preload(server, compiled)
    return server.start(), disk


def check_refusal(reply):
    assert reply.status == 507, reply.body
    assert re.search("disk|No space left|Input/output error|File too large", reply.detail), reply.detail


def finish_erasure(api, request, state):
    """It had committed, and failed only to free the space."""
    reply = api.call(*request)
    assert reply.status in (200, 404)
    assert tour.visible_state(api) == state
    return reply


@pytest.mark.parametrize(
    ("count", "cause"),
    [(1, errno.EIO), (FOR_EVER, errno.ENOSPC), (1, errno.ENOSPC), (FOR_EVER, errno.EIO)][
        : sized(short=2, ci=2, full=4)
    ],
)
def test_each_failing_write_is_refused_and_changes_nothing(failing_server, record_property, count, cause):
    server, disk = failing_server
    chance, refusals = random.Random(FIRST_SEED), itertools.count()

    def write(*request, **options):
        before, first = tour.visible_state(server.operator), 1
        while True:
            with disk.failing(first, count, cause):
                reply = server.operator.call(*request, **options)
                if reply.status // 100 == 2:
                    assert first > 1 or count == 1, f"{request[:2]} succeeded, though every write failed"
                    return reply
                check_refusal(reply)
                state = tour.visible_state(server.operator)
            if state != before:
                assert request[:2] in tour.ERASURES, f"{request[:2]} changed something, at its write {first}"
                return finish_erasure(server.operator, request, state)
            next(refusals)
            first += chance.randint(1, sized(short=20 + 2 * first, ci=1 + first // 8, full=1 + first // 50))

    tour.make_every_write(write)
    record_property("failed writes and syncs, each refused", next(refusals))
    acknowledged = tour.visible_state(server.operator)
    server.kill()
    assert tour.visible_state(server.start().operator) == acknowledged
    check_folder(server)


def test_a_failure_in_a_shared_commit_refuses_all_that_it_loses(failing_server):
    server, disk = failing_server
    server.operator.put("/tasks/t", vector_spec(loop={"rollouts_per_round": 10**6}))
    server.operator.put("/tasks/t/rollouts/first", rollout(10_000))
    steps, chance, outcomes = itertools.count(), random.Random(FIRST_SEED), {}

    def label(api):
        for step in itertools.islice(steps, 4):
            reply = api.call("POST", "/tasks/t/labels", {"labels": [{"rollout": "first", "step": step, "action": [0]}]})
            outcomes[step] = reply.status

    experts = [Api(server, server.token) for _ in range(8)]
    with ThreadPoolExecutor(len(experts)) as pool:
        for _ in range(sized(short=10, ci=50, full=300)):
            with disk.failing(chance.randint(1, 40), chance.randint(1, 3), chance.choice((errno.EIO, errno.ENOSPC))):
                list(pool.map(label, experts))
    label(server.operator)
    assert set(outcomes.values()) == {200, 507}
    server.kill()
    stored = [row["step"] for row in server.start().operator.rows("t")]
    assert stored == sorted(step for step, status in outcomes.items() if status == 200)
    check_folder(server)


def test_a_request_whose_sync_failed_just_before_a_crash_is_stored_once_by_its_retry(failing_server):
    """Its bytes may have reached the disk all the same."""
    server, disk = failing_server
    server.operator.put("/tasks/t", vector_spec(loop={"rollouts_per_round": 100}))
    for first in itertools.count(1):
        with disk.failing(first, FOR_EVER, errno.EIO):
            reply = server.operator.call("PUT", f"/tasks/t/rollouts/r{first}", rollout())
            server.kill()
        server.start().operator.put(f"/tasks/t/rollouts/r{first}", rollout())
        assert server.operator.status("t")["dataset"] == first
        if reply.status == 201:
            break
    check_folder(server)


def test_a_limit_on_file_size_is_met_like_a_full_disk(new_server):
    server = new_server(*tour.FLAGS).start()
    server.operator.put("/tasks/t", vector_spec(loop={"rollouts_per_round": 100}))

    def upload(steps):
        return server.operator.call("PUT", "/tasks/t/rollouts/large", tour.large_rollout(steps), SAFETENSORS)

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
    for steps in (100_000, 400_000):  # one fails in the database, the other while it is spooled
        check_refusal(upload(steps))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert upload(400_000).status == 201
    check_folder(server)
