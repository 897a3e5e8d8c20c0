import math
import random
import time

import pytest
from harness import vector_spec
from scenario import as_states


def right_answer(step):
    return 0.6 * math.sin(step / 5)


@pytest.fixture
def controlled(scenario):
    """A task whose queue holds every step of one long rollout, in which the policy gave the right answers."""

    def start(steps=600, **quality):
        task = scenario(vector_spec(quality=quality), select="all")
        task.upload("a", steps, action=[[right_answer(step)] for step in range(steps)])
        return task

    return start


def quality(task):
    return {expert["name"]: expert["quality"] for expert in task.operator.get("/tasks/t/experts")["experts"]}


def label_the_queue(task, answers):
    """Simulated experts take turns until the round is labeled."""
    experts = {name: task.server.user(name, "expert") for name in answers}
    while task.counts()["queued"]:
        for name, expert in experts.items():
            states = task.claim(20, expert)
            labels = [{"rollout": at, "step": step, "action": [answers[name](step)]} for at, step in states]
            expert.post("/tasks/t/labels", {"labels": labels})


def test_without_a_quality_section_each_state_goes_out_once(scenario):
    task = scenario(select="all")
    task.upload("a", 100)
    label_the_queue(task, {"a": right_answer, "b": right_answer})
    assert ([row[1] for row in task.rows()], quality(task)) == (list(range(100)), {"a": None, "b": None})


def test_a_check_is_a_lease_like_any_other_and_holds_up_no_round(controlled):
    task = controlled(3, overlap=1)
    other = task.server.user("expert-2", "expert")
    task.answer(*task.claim(1, other), expert=other)
    [check, real] = task.expert.post("/tasks/t/claims", {"count": 2})["claims"]
    assert (check["step"], real["step"], check.keys(), task.counts()["queued"]) == (0, 1, real.keys(), 2)
    for held in (task.expert.get("/tasks/t/claims"), task.expert.post("/tasks/t/claims/renew")):
        assert sorted(claim["step"] for claim in held["claims"]) == [0, 1]
    task.expert.post("/tasks/t/claims/release")
    assert (task.expert.get("/tasks/t/claims")["claims"], task.claim(1)) == ([], [("a", 0)])
    task.answer(("a", 1), ("a", 2), expert=other)
    assert (task.status("phase"), task.claim()) == (("training",), [])


@pytest.mark.parametrize("slip", [[0.5], [-1]])
def test_an_undone_repeat_is_asked_again_and_leaves_the_first_label(controlled, slip):
    task = controlled(12, repeats=1)
    task.answer(*[("a", step) for step in range(11)])
    assert task.claim(1) == [("a", 0)]
    task.answer(("a", 0), action=slip)
    for _ in range(2):
        task.answer(("a", 0), action=slip, undo=True)
    assert (task.rows()[0][1], task.rows()[0][-1], quality(task)["expert-1"]["consistency"]) == (0, [0.5], None)
    assert [claim["step"] for claim in task.expert.post("/tasks/t/claims/renew")["claims"]] == [0]
    task.answer(("a", 11))
    assert task.expert.post("/tasks/t/claims/renew") == task.expert.get("/tasks/t/claims") == {"claims": []}
    task.answer(("a", 0))
    assert quality(task)["expert-1"]["consistency"]["share"] == 1
    task.answer(("a", 0), action=[1])
    task.answer(("a", 0), action=[1], undo=True)
    assert (task.rows()[0][-1], quality(task)["expert-1"]["consistency"]["count"]) == ([0.5], 1)


@pytest.mark.parametrize("fault", ["none", "careless", "biased", "late"])
def test_the_bad_expert_among_four_is_named(controlled, fault):
    chance = random.Random(0)

    def good(step):
        return right_answer(step) + chance.gauss(0, 0.03)

    bad = {
        "none": good,
        "careless": lambda step: chance.uniform(-1, 1) if chance.random() < 0.5 else good(step),
        "biased": lambda step: good(step) + 0.3,
        "late": lambda step: good(step - 4),
    }[fault]
    task = controlled(overlap=0.4, repeats=0.1)
    label_the_queue(task, {"a": good, "b": good, "c": bad, "d": good})
    found = quality(task)
    assert [name for name in found if found[name]["suspect"]] == ([] if fault == "none" else ["c"])
    assert [found[name]["delay"] for name in "abd"] == [0, 0, 0]
    assert found["a"]["consistency"]["share"] == 1
    if fault == "late":
        assert found["c"]["delay"] == 4 / 20
    if fault == "biased":
        assert found["c"]["bias"] == [pytest.approx(0.3, abs=0.03)]
        assert found["c"]["agreement"]["share"] < 0.2 < found["a"]["agreement"]["share"]


def test_known_answers_tell_which_of_two_experts_is_wrong(controlled):
    task = controlled(100, known=0.5)
    task.operator.post("/tasks/t/pause")
    task.upload("gold", 21)
    answers = [{"rollout": "gold", "step": step, "action": [right_answer(step)]} for step in range(21)]
    task.operator.post("/tasks/t/answers", {"answers": [*answers, answers[20] | {"action": None}]})
    assert (task.operator.get("/tasks/t/answers"), task.rows()) == ({"answers": answers[:20]}, [])
    assert (
        "answers[0].action"
        in task.operator.call("POST", "/tasks/t/answers", {"answers": [{"rollout": "a", "step": 0}]}).detail
    )
    label_the_queue(task, {"a": right_answer, "b": lambda step: right_answer(step) - 0.25})
    found = quality(task)
    assert [(found[name]["known"]["share"], found[name]["suspect"]) for name in "ab"] == [(1, False), (0, True)]
    assert found["b"]["bias"] == [pytest.approx(-0.25)]


def test_a_dispute_waits_for_review_and_its_labels_are_never_merged(controlled):
    task = controlled(9)
    other = task.server.user("expert-2", "expert")
    task.answer(("a", 0), ("a", 1), ("a", 2), action=[-1])
    task.answer(("a", 0), ("a", 1), expert=other, action=[1])
    task.answer(("a", 2), expert=other, action=[-0.9])

    def disputed():
        return [dispute["step"] for dispute in task.operator.get("/tasks/t/disputes")["disputes"]]

    labels = [{"expert": "expert-1", "action": [-1]}, {"expert": "expert-2", "action": [1]}]
    first = {"rollout": "a", "step": 1, "distance": 1, "labels": labels}
    assert task.operator.get("/tasks/t/disputes?limit=1") == {"disputes": [first], "total": 2}
    assert task.operator.call("POST", "/tasks/t/reviews", {"rollout": "a", "step": 0, "drop": ["x"]}).status == 409
    task.operator.post("/tasks/t/reviews", {"rollout": "a", "step": 0, "drop": ["expert-1"]})
    task.operator.post("/tasks/t/reviews", {"rollout": "a", "step": 1})
    assert (disputed(), [row[-1] for row in task.rows()][:3]) == ([], [[1], [-1], [1]])
    assert quality(task)["expert-1"]["agreement"]["count"] == 3
    task.answer(("a", 1), action=[-0.5])
    assert disputed() == [1]


def test_a_period_is_withdrawn_and_restored(scenario):
    task = scenario(rollouts_per_round=9)
    task.upload("a")
    moments = []
    for step in range(3):
        moments.append(time.time())
        task.answer(("a", step))
        task.upload(f"shown-{step}", 1, expert=True, expert_name="expert-1")
    [version], everything = task.status("dataset"), task.rows()
    period = {"expert": "expert-1", "from": moments[1], "to": moments[2], "retrain": False}
    for _ in range(2):  # a restored label keeps its time
        withdrawal = task.operator.post("/tasks/t/withdrawals", period)
        assert [row[:2] for row in task.rows()] == [("a", 0), ("a", 2), ("shown-0", 0), ("shown-2", 0)]
        assert (withdrawal["rows"], task.rows(f"&version={version}"), task.status("job")) == (2, everything, (None,))
        assert (
            "nothing in the dataset from that period"
            in task.operator.call("POST", "/tasks/t/withdrawals", period).detail
        )
        statuses = [task.operator.call("DELETE", f"/tasks/t/withdrawals/{withdrawal['id']}").status for _ in range(2)]
        assert (statuses, task.rows()) == ([200, 404], everything)
    assert all(item["restored"] for item in task.operator.get("/tasks/t/withdrawals")["withdrawals"])


def test_no_training_starts_from_a_policy_that_saw_withdrawn_rows(scenario):
    task = scenario()

    def start_of_training():
        job = task.lease()
        task.report(job, "policy", b"weights", "&format=test")
        return job["policy"]

    for name in ("good", "bad", "other"):
        task.upload(name, expert=True, expert_name=name)
    task.advance()
    assert start_of_training() is None
    task.advance()
    under_way = task.lease()
    task.operator.post("/tasks/t/withdrawals", {"expert": "bad"})
    assert (under_way["policy"], task.report(under_way, "heartbeat", {}).status) == (1, 409)
    assert start_of_training() is None
    assert task.operator.get("/tasks/t/policies")["policies"][1]["sources"]["demonstration"] == 40
    task.advance()
    assert start_of_training() == 2
    task.operator.put("/tasks/t/policies/current", {"version": 1})
    task.advance()
    assert start_of_training() is None
    task.operator.ok("PATCH", "/tasks/t/rollouts/other", {"excluded": True})
    task.advance()
    assert start_of_training() is None


def test_beta_decays_to_its_floor_and_comes_with_the_policy(scenario):
    task = scenario(beta={"floor": 0.2})
    task.upload("a", expert=True)
    betas = []
    for _ in range(4):
        betas += task.status("beta")
        task.advance()
        task.train()
    assert betas == [1, 0.5, 0.25, 0.2]


def test_overlapping_withdrawals_are_restored_in_reverse_and_spare_earlier_labels(scenario):
    task = scenario(rollouts_per_round=9)
    task.upload("a")
    task.answer(("a", 0), action=[0.1])
    since = time.time()
    for action in (0.2, 0.3):
        task.answer(("a", 0), action=[action])

    def actions():
        return [row[-1] for row in task.rows()]

    for period, left in (({"from": since}, [[0.1]]), ({}, [])):
        task.operator.post("/tasks/t/withdrawals", {"expert": "expert-1", "retrain": False} | period)
        assert actions() == left
    assert "restore that first" in task.operator.call("DELETE", "/tasks/t/withdrawals/1").detail
    for withdrawal, left in ((2, [[0.1]]), (1, [[0.3]])):
        task.operator.ok("DELETE", f"/tasks/t/withdrawals/{withdrawal}")
        assert actions() == left


def test_every_one_of_many_experts_is_held_against_a_known_answer(controlled):
    task = controlled(9)
    states = [("a", step) for step in range(5)]
    task.operator.post("/tasks/t/answers", {"answers": [state | {"action": [0]} for state in as_states(states)]})
    for number in range(20):
        task.answer(*states, expert=task.server.user(f"e{number:02}", "expert"), action=[int(number == 19)])
    assert [name for name, found in quality(task).items() if found["suspect"]] == ["e19"]
