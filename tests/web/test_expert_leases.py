"""Sharing the queue."""

import time

from playwright.sync_api import expect
from web.expert_page import DISCRETE, TASK, create_task, enqueue, labels

CLAIMS = f"/tasks/{TASK}/claims"


def leases_become(desk, api, wanted):
    """Waits until the `prefetch` flags of an expert's leases are these."""
    deadline = time.monotonic() + 30
    while (flags := sorted(claim["prefetch"] for claim in api.get(CLAIMS)["claims"])) != wanted:
        assert time.monotonic() < deadline, flags
        desk.page.wait_for_timeout(50)


def test_two_experts_share_a_queue_that_one_has_prefetched(server, open_desk):
    create_task(server, DISCRETE, (20, 30, 40, 50))
    watcher = server.user("expert-1", "expert")
    first = open_desk("expert-1")
    leases_become(first, watcher, [False, True, True, True])
    second = open_desk("expert-2")
    second_steps = [second.answer("2"), second.answer("2")]
    second.look()
    first_steps = [first.answer("1")]
    expect(first.waiting).to_contain_text("The last state is being labeled")

    last = second.look()
    second.page.goto("about:blank")
    assert first.answer("1") == last
    first.saved()
    rows = sorted((row["expert"], row["step"]) for row in server.operator.rows(TASK))
    assert sorted(step for _, step in rows) == [20, 30, 40, 50]
    assert [step for expert, step in rows if expert == "expert-2"] == sorted(second_steps)
    assert labels(server)[first_steps[0]] == 0


def test_a_lease_is_renewed_only_while_the_expert_is_active(server, open_desk):
    create_task(server, DISCRETE, [20], loop={"lease_seconds": 1})
    desk = open_desk()
    desk.look()
    renewals = []
    desk.page.on("response", lambda reply: reply.url.endswith("/renew") and renewals.append(reply))
    while len(renewals) < 3:
        desk.page.mouse.move(100, 100)
        desk.page.wait_for_timeout(100)
    leases_become(desk, server.user("expert-1", "expert"), [])

    other = server.user("expert-2", "expert")
    assert other.post(CLAIMS)["claims"][0]["step"] == 20
    other.post(f"/tasks/{TASK}/labels", {"labels": [{"rollout": "run", "step": 20, "action": 1}]})
    expect(desk.waiting).to_be_visible()


def test_a_state_that_reaches_an_unattended_page_stays_free_for_others(server, open_desk):
    create_task(server, DISCRETE, ())
    desk = open_desk()
    expect(desk.waiting).to_be_visible()
    desk.page.clock.install()
    desk.page.clock.fast_forward("05:00")
    enqueue(server, 20)
    desk.look()
    watcher = server.user("expert-1", "expert")
    leases_become(desk, watcher, [True])
    desk.page.mouse.move(100, 100)
    leases_become(desk, watcher, [False])


def test_a_backlog_keeps_the_expert_busy_while_no_round_is_labeling(server, open_desk):
    create_task(server, DISCRETE, (), loop={"backlog": 2, "rollouts_per_round": 5})
    desk = open_desk()
    steps = {desk.answer("1") for _ in range(5)}
    desk.saved()
    assert labels(server) == dict.fromkeys(steps, 0)
    assert len(steps) == 5
    assert server.operator.status(TASK)["phase"] == "collecting"
