import random
from concurrent.futures import ThreadPoolExecutor

import pytest


def running(robot):
    reply = robot.call("GET", "/tasks/t/policies/current")
    return int(reply.headers["Dirk-Policy"]) if reply.status == 200 else None


def report(task):
    return task.operator.get("/tasks/t/policies")


def states(task):
    return [policy["state"] for policy in report(task)["policies"]]


def drive(task, policy, outcomes, robot=None):
    """An outcome is a success flag, or a return."""
    for outcome in outcomes:
        result = {"success": outcome} if isinstance(outcome, bool) else {"reward": [outcome]}
        task.upload(f"r{task.counts()['rollouts']}", 1, robot, policy=policy, **result)


def test_a_policy_of_any_format_comes_back_byte_for_byte(scenario):
    task = scenario()
    assert running(task.robot) is None
    assert "format: is required" in task.operator.call("POST", "/tasks/t/policies", b"x").detail
    assert "the body is empty" in task.operator.call("POST", "/tasks/t/policies?format=onnx", b"").detail
    files = [random.Random(0).randbytes(5_000_001), b"\0"]
    assert [task.push_policy(file) for file in files] == [1, 2]
    assert [task.worker.ok("GET", f"/tasks/t/policies/{n}").body for n in (1, 2, "current")] == [*files, files[1]]
    assert [task.worker.call("GET", f"/tasks/t/policies/{n}").status for n in (0, 3, "x")] == [404, 404, 422]


def test_a_robot_waits_for_the_next_policy(scenario):
    task = scenario()
    held = {}
    for version in (1, 2):
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(task.robot.ok, "GET", "/tasks/t/policies/current?wait=50", headers=held)
            task.push_policy()
            reply = waiting.result(30)
        assert (reply.headers["Dirk-Policy"], reply.headers["Dirk-Epoch"]) == (str(version), task.status()["epoch"])
        held = {"If-None-Match": reply.headers["ETag"]}
        assert task.robot.call("GET", "/tasks/t/policies/current?wait=0.05", headers=held).status == 304


def test_a_rollback_cancels_the_job_and_the_next_training_starts_from_it(scenario):
    task = scenario()
    task.push_policy(), task.push_policy()
    task.upload("a", expert=True)
    task.advance()
    job = task.lease()
    status = task.operator.put("/tasks/t/policies/current", {"version": 1})
    assert (status["phase"], status["policy"], status["job"], running(task.robot)) == ("collecting", 1, None, 1)
    assert "cancelled" in task.report(job, "policy", b"late", "&format=test").detail
    task.advance()
    assert task.train() == 3
    assert [policy["parent"] for policy in report(task)["policies"]] == [None, 1, 1]


def test_a_pinned_robot_keeps_its_version(scenario):
    task = scenario()
    task.push_policy()
    assert task.operator.call("POST", "/tasks/t/pins", {"robot": "robot-1", "policy": 2}).status == 404
    task.operator.post("/tasks/t/pins", {"robot": "robot-1", "policy": 1})
    task.push_policy()
    assert (running(task.robot), running(task.server.user("robot-2", "robot"))) == (1, 2)
    drive(task, 1, [True])
    robots = task.operator.get("/tasks/t/robots")["robots"]
    assert [(r["name"], r["pin"], r["policy"], r["rollouts"]) for r in robots] == [
        ("robot-1", 1, 1, 1),
        ("robot-2", None, None, 0),
    ]
    assert all(robot["last_seen"] for robot in robots)
    task.operator.post("/tasks/t/pins", {"robot": "robot-1", "policy": None})
    assert running(task.robot) == 2


def test_manual_promotion_keeps_a_new_policy_from_the_robots(scenario):
    task = scenario(promote="manual")
    task.upload("a", expert=True)
    task.advance()
    task.train()
    assert (running(task.robot), task.status("round", "waiting_for")) == (None, (1, "an operator to promote policy 1"))
    task.operator.put("/tasks/t/policies/current", {"version": 1})
    task.push_policy()
    assert (running(task.robot), states(task)) == (1, ["current", "candidate"])
    task.operator.ok("DELETE", "/tasks/t/policies/candidate")
    assert states(task) == ["current", "rejected"]


@pytest.mark.parametrize(
    ("before", "trial", "promoted"),
    [
        ([True, False], [True, False], True),
        ([True, True], [True, False], False),
        ([1.0, 2.0], [3.0, 1.0], True),
        ([1.0, 2.0], [1.0, 1.0], False),
    ],
)
def test_a_trial_promotes_a_candidate_that_does_no_worse(scenario, before, trial, promoted):
    task = scenario(rollouts_per_round=3)
    task.push_policy()
    drive(task, 1, before)
    task.configure(promote="trial", trial_robots=["pilot"], trial_episodes=2)
    pilot = task.server.user("pilot", "robot")
    task.push_policy()
    assert (running(task.robot), running(pilot)) == (1, 2)
    drive(task, 2, trial[:1], pilot)
    drive(task, 2, trial[:1])  # by a robot that is not on trial
    assert (task.status("candidate", "job"), "1 more trial episode " in task.status()["waiting_for"]) == (
        (2, None),
        True,
    )
    drive(task, 2, trial[1:], pilot)
    assert states(task) == (["retired", "current"] if promoted else ["current", "rejected"])
    assert running(task.robot) == running(pilot) == 1 + promoted
    assert task.status()["job"]["kind"] == "select"


def test_intervals_match_the_textbook(scenario):
    task = scenario(rollouts_per_round=99)
    drive(task, 1, [False])  # names a policy that is not there yet
    task.push_policy(), task.push_policy()
    drive(task, 1, [True] * 8 + [False] * 2)
    drive(task, 2, [float(value) for value in range(10)])
    first, second = report(task)["policies"]
    assert first["success"] == pytest.approx({"mean": 0.8, "low": 0.4902, "high": 0.9433, "episodes": 10}, abs=1e-4)
    assert second["return"] == pytest.approx({"mean": 4.5, "low": 2.334, "high": 6.666, "episodes": 10}, abs=1e-3)
    assert (first["return"], second["success"]) == (None, None)


def test_a_policy_gets_no_credit_for_an_experts_driving(scenario):
    task = scenario(rollouts_per_round=99)
    task.push_policy()
    result = {"policy": 1, "success": True, "reward": [1, 1]}
    task.upload("first-half", 2, policy=1, reward=[1, 1], episode="run")
    task.upload("second-half", 2, **result, episode="run", first_step=2)
    task.upload("helped", 2, **result, expert=[False, True])
    task.upload("abandoned", 2, policy=1, expert=[False, True])
    task.upload("shown", 2, **result, expert=True)
    task.answer(("helped", 0), action=[1])
    task.answer(("helped", 0), ("helped", 1), action=[0.75])
    [policy] = report(task)["policies"]
    assert (policy["episodes"], policy["success"]["mean"], policy["return"]["mean"]) == (3, 1 / 3, 4)
    assert policy["disagreement"] == 0.25


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([False] * 8, [True] * 8, "improving"),
        ([True] * 8, [True] * 7 + [False], "flat"),
        ([True] * 8, [False] * 8, "worse"),
        ([True], [False], "unknown"),
        ([10.0, 11.0, 9.0, 10.0, 10.5], [5.0, 6.0, 4.0, 5.0, 5.5], "worse"),
        ([10.0, 20.0, 0.0, 5.0, 15.0], [9.0, 19.0, 1.0, 4.0, 14.0], "flat"),
    ],
)
def test_the_trend_and_the_regression_flag_allow_for_chance(scenario, before, after, verdict):
    task = scenario(labels_per_round=0, rollouts_per_round=99)
    task.upload("shown", expert=True)
    for outcomes in (before, after):
        task.advance()
        drive(task, task.train(), outcomes)
    assert report(task)["trend"]["verdict"] == verdict
    newest = report(task)["policies"][1]
    assert newest["regression"] == (verdict == "worse")
    assert (newest["labels"], newest["sources"]["demonstration"], newest["expert_seconds"]) == (20, 20, 1)


def test_the_trend_is_flat_once_everything_succeeds(scenario):
    task = scenario(rollouts_per_round=99)
    verdicts = []
    for success in (False, False, True, True):
        drive(task, task.push_policy(), [success] * 6)
        verdicts.append(report(task)["trend"]["verdict"])
    assert verdicts == ["unknown", "flat", "improving", "flat"]


@pytest.mark.parametrize(("reward", "verdict"), [(101, "flat"), (120, "improving")])
def test_beside_full_success_only_a_real_gain_in_return_counts(scenario, reward, verdict):
    task = scenario(rollouts_per_round=99)
    for policy, earned in enumerate((100, 100, reward, reward), 1):
        task.push_policy()
        for episode in range(3):
            task.upload(f"r{policy}-{episode}", 1, policy=policy, success=True, reward=[earned])
    assert report(task)["trend"]["verdict"] == verdict
