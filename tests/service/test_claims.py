import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from scenario import as_states


@pytest.fixture
def labeling(scenario):
    """A task whose queue holds the first steps of the rollout "a", with a second expert."""

    def start(states=3, **loop):
        task = scenario(labels_per_round=states, **loop)
        task.upload("a", 200)
        task.select()
        task.other = task.server.user("expert-2", "expert")
        return task

    return start


def steps(states):
    return [state["step"] if isinstance(state, dict) else state[1] for state in states]


def test_no_state_goes_to_two_experts(labeling):
    task = labeling(200)

    def drain(expert):
        return [state for claims in iter(lambda: task.claim(3, expert), []) for state in claims]

    with ThreadPoolExecutor(6) as pool:
        shares = pool.map(drain, [task.server.user(f"e{n}", "expert") for n in range(6)])
        assert sorted(step for share in shares for step in steps(share)) == list(range(200))
    assert task.counts()["queued"] == 200


def test_a_lapsed_lease_goes_to_whoever_waits(labeling):
    task = labeling(1, lease_seconds=0.3)
    assert task.claim() == [("a", 0)]
    task.configure(lease_seconds=60)
    assert task.claim(expert=task.other, wait=30) == [("a", 0)]
    assert task.expert.post("/tasks/t/claims/renew") == task.expert.get("/tasks/t/claims") == {"claims": []}
    task.answer(("a", 0))
    assert task.status("phase") == ("training",)


def test_a_holder_lists_renews_and_releases_only_their_own(labeling):
    task = labeling()
    first, second = task.expert.post("/tasks/t/claims", {"count": 2})["claims"]
    assert second["observation"] == {"state": [0.125, 0.25]}
    assert task.server.user("expert-1", "expert").get("/tasks/t/claims")["claims"] == [first, second]
    states = {"states": as_states([("a", 0)])}
    assert task.other.post("/tasks/t/claims/renew", states) == {"claims": []}
    task.other.post("/tasks/t/claims/release", states)
    [renewed] = task.expert.post("/tasks/t/claims/renew", states)["claims"]
    assert (renewed["step"], renewed["expires"] > first["expires"]) == (0, True)
    task.expert.post("/tasks/t/claims/release", states)
    assert steps(task.claim(expert=task.other)) == [0, 2]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(task.claim, expert=task.other, wait=50)
        task.expert.post("/tasks/t/claims/release")
        assert steps(waiting.result(30)) == [1]


def test_a_prefetched_state_gives_way_to_an_idle_expert(labeling):
    task = labeling()
    assert steps(task.claim(prefetch=True)) == [0, 1, 2]
    task.expert.post("/tasks/t/claims/renew", {"states": [{"rollout": "a", "step": 0, "prefetch": False}]})
    assert task.claim(expert=task.other, prefetch=True) == []
    assert [steps(task.claim(1, task.other)) for _ in range(3)] == [[2], [1], []]
    assert steps(task.expert.post("/tasks/t/claims/renew")["claims"]) == [0]


def test_a_waiter_who_hung_up_is_leased_nothing(scenario):
    task = scenario()
    body = b'{"count": 3, "wait": 50}'
    head = f"POST /api/v1/tasks/t/claims HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {task.expert.token}\r\n"
    with socket.create_connection(("127.0.0.1", task.server.port), timeout=30) as gone:
        gone.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        gone.shutdown(socket.SHUT_WR)
        gone.recv(1)
    task.upload("a")
    task.select()
    assert len(task.claim()) == 3


def test_undo_puts_a_state_back_unless_another_expert_settled_it(labeling):
    task = labeling()
    task.answer(("a", 0))
    task.answer(("a", 1), skip="cannot tell")
    task.answer(("a", 1), expert=task.other)
    assert task.answer(("a", 0), ("a", 1), undo=True)["changed"] == 2
    assert task.answer(("a", 0), undo=True)["changed"] == 0
    assert [row[1:3] for row in task.rows()] == [(1, "expert-2")]
    assert (task.counts()["queued"], steps(task.expert.get("/tasks/t/claims")["claims"])) == (2, [0])


def test_a_requested_state_comes_first_and_no_round_waits_for_it(labeling):
    task = labeling(1)
    task.operator.post("/tasks/t/queue", {"states": as_states([("a", 150), ("a", 0)])})
    assert steps(task.claim()) == [150, 0]
    task.answer(("a", 0))
    assert (task.status("phase"), task.counts()["queued"]) == (("training",), 1)
    assert "states[0].step" in task.operator.call("POST", "/tasks/t/queue", {"states": as_states([("a", 200)])}).detail


def test_the_backlog_keeps_experts_busy_through_a_training(scenario):
    task = scenario(labels_per_round=1, backlog=2)
    task.upload("a", 12)
    assert task.select(("a", 9), ("a", 8), ("a", 7), ("a", 6))["count"] > 3
    assert steps(task.claim()) == [9, 8]
    task.answer(("a", 9), ("a", 8))
    assert (task.status("phase"), steps(task.claim())) == (("training",), [7, 6])
    task.answer(("a", 7), ("a", 6))
    while claims := task.claim():
        assert len(claims) <= 2
        task.answer(*claims)
    assert [row[1] for row in task.rows()] == list(range(12))
    assert task.status("phase") == ("training",)


def test_stretches_never_overlap_or_cover_settled_steps(scenario):
    task = scenario(stretch=5)
    task.upload("a", expert=[step == 13 for step in range(20)])
    task.select(("a", 10), ("a", 11), ("a", 7), ("a", 18))
    claims = task.expert.post("/tasks/t/claims", {"count": 9})["claims"]
    assert [(claim["step"], claim["steps"]) for claim in claims] == [(10, 3), (7, 3), (18, 2)]
    assert [observation["state"][0] for observation in claims[2]["observations"]] == [18 / 8, 19 / 8]


@pytest.mark.parametrize("select", ["auto", "all"])
def test_a_round_takes_the_states_that_the_backlog_got_to_first(scenario, select):
    task = scenario(rollouts_per_round=9, labels_per_round=10, backlog=20, select=select)
    task.upload("a", 10)
    held = task.claim(4)
    assert task.advance().status == 200
    if select == "auto":
        task.select()
    assert (task.status("phase"), task.status()["progress"]["selected"]) == (("labeling",), 10)
    assert sorted(steps(held + task.claim())) == list(range(10))


def test_undoing_one_answer_restores_what_it_replaced(labeling):
    task = labeling()
    for answer in ({"action": [0.1]}, {"action": [0.2]}, {"skip": "cannot tell"}):
        task.answer(("a", 0), **answer)
    for answer, left in (({"skip": "cannot tell"}, [[0.2]]), ({"action": [0.2]}, [[0.1]]), ({"action": [0.1]}, [])):
        assert [task.answer(("a", 0), undo=True, **answer)["changed"] for _ in range(2)] == [1, 0]
        assert ([row[-1] for row in task.rows()], task.counts()["queued"]) == (left, 3 - len(left))
