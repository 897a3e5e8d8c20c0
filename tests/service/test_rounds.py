import pytest


def test_a_round_goes_from_rollouts_through_labels_to_a_policy(scenario):
    task = scenario(rollouts_per_round=2)
    task.upload("a")
    assert (task.lease(wait=0), task.status("waiting_for")) == (None, ("1 more rollout",))
    task.upload("b")
    assert task.status("phase", "waiting_for") == ("collecting", "a worker to start selection")
    assert task.advance().status == 409
    task.select(("b", 7), ("a", 3), ("b", 1))
    assert (task.status("phase"), task.counts()["queued"]) == (("labeling",), 3)
    assert task.claim() == [("b", 7), ("a", 3), ("b", 1)]
    task.answer(("b", 7), ("a", 3))
    assert task.status("phase", "waiting_for") == ("labeling", "1 more label")
    task.answer(("b", 1), skip="cannot tell")
    assert (task.status("phase"), task.advance().status) == (("training",), 409)
    assert task.train(b"first") == 1
    assert task.status("round", "phase", "policy", "job") == (1, "collecting", 1, None)
    assert task.robot.ok("GET", "/tasks/t/policies/current").body == b"first"


def test_demonstrations_alone_wait_for_advance(scenario):
    task = scenario()
    assert "nothing to label or train on" in task.advance().detail
    task.upload("a", expert=True)
    task.upload("b", expert=True)
    assert task.status("phase", "job") == ("collecting", None)
    assert [task.advance(round=1).status, task.advance(phase="labeling").status] == [409, 409]
    assert task.advance(round=0, phase="collecting").json()["phase"] == "training"
    task.train()
    assert "round: the task is now collecting in round 1" in task.advance(round=0, phase="collecting").detail


@pytest.mark.parametrize(("lag", "counted"), [(0, [0, 0, 1, 2, 3, 3, 4, 4]), (1, [0, 1, 2, 3, 4, 4, 5, 5])])
def test_which_rollouts_count_toward_a_round(scenario, lag, counted):
    task = scenario(rollouts_per_round=99, max_policy_lag=lag)
    for _ in range(3):
        task.push_policy()
    uploads = [
        {"policy": 1},
        {"policy": 2},
        {"policy": 3},
        {},
        {"policy": 3, "episode": "run"},
        {"policy": 3, "episode": "run", "first_step": 20},
        {"policy": 3, "expert": [True] + [False] * 19},
        {"policy": 3, "epoch": "of-an-earlier-task"},
    ]
    for index, (fields, expected) in enumerate(zip(uploads, counted, strict=True)):
        task.upload(f"r{index}", **fields)
        assert task.status()["progress"]["collected"] == expected, fields


def test_selection_sees_each_rollout_once_and_never_takes_a_settled_step(scenario):
    task = scenario(labels_per_round=4)
    task.operator.post("/tasks/t/pause")
    task.upload("a", 6, expert=[True] + [False] * 5)
    task.answer(("a", 1))
    task.answer(("a", 2), skip="beyond recovery")
    assert task.status("job", "waiting_for") == (None, "an operator to resume")
    task.operator.post("/tasks/t/resume")
    task.upload("late", 2)
    task.answer(("a", 3))  # after the job was created
    job = task.select(("a", 0), ("a", 1), ("a", 2), ("a", 3), ("a", 5), ("a", 5))
    assert (job["after"], job["count"], job["skipped"]) == (0, 4, [{"rollout": "a", "step": 2}])
    assert task.claim() == [("a", 5), ("a", 4)]

    task.advance()
    task.train()
    assert task.status()["progress"]["collected"] == 0
    task.upload("b", 1)
    assert task.select()["after"] == job["dataset"]
    assert task.claim() == [("late", 0), ("late", 1), ("b", 0)]


def test_select_all_queues_every_state_without_a_worker(scenario):
    task = scenario(select="all", labels_per_round=1)
    task.upload("a", 5, expert=[False, True, False, False, False])
    assert task.claim() == [("a", 0), ("a", 2), ("a", 3), ("a", 4)]


def test_a_takeover_only_loop_passes_over_labeling(scenario):
    task = scenario(labels_per_round=0)
    task.upload("alone")
    assert (task.status("round", "phase", "job"), task.status()["progress"]["collected"]) == (
        (0, "collecting", None),
        0,
    )
    task.upload("helped", 2, expert=[False, True])
    assert task.train() == 1


def test_skipping_everything_returns_to_collecting(scenario):
    task = scenario()
    task.upload("a")
    task.select()
    task.answer(*task.claim(), skip="cannot tell")
    assert task.status("round", "phase", "policy", "job", "dataset") == (0, "collecting", None, None, 1)


def test_the_deadline_drops_unsettled_states_and_a_late_label_is_kept(scenario):
    task = scenario()
    task.upload("a")
    task.select()
    first, late, _ = task.claim()
    task.answer(first)
    task.configure(label_deadline=0.3)
    assert task.operator.until("t", phase="training")["counts"]["queued"] == 0
    task.answer(late)
    job = task.lease()
    assert [row[:2] for row in task.rows(f"&version={job['dataset']}")] == [first]
    assert [row[:2] for row in task.rows()] == [first, late]


def test_a_deadline_that_passed_while_the_server_was_down_ends_labeling(scenario):
    task = scenario(label_deadline=0.5, select="all")
    task.upload("a", expert=[True] + [False] * 19)
    task.server.kill()
    task.server.start()
    assert task.operator.until("t", phase="training")["counts"]["queued"] == 0


def test_excluding_a_rollout_takes_its_states_out_of_the_round(scenario):
    task = scenario(rollouts_per_round=2)
    task.upload("good")
    task.upload("bad")
    task.select(("good", 0), ("bad", 0), ("bad", 1))
    task.answer(("good", 0), ("bad", 0))
    task.operator.ok("PATCH", "/tasks/t/rollouts/bad", {"excluded": True})
    assert (task.status("phase"), task.counts()["labels"]) == (("training",), 1)


def test_the_deadline_starts_over_on_resume(scenario):
    task = scenario(select="all", label_deadline=1000)
    task.upload("a")
    first = task.status()["progress"]["deadline"]
    assert task.operator.post("/tasks/t/pause")["progress"]["deadline"] is None
    assert task.operator.post("/tasks/t/resume")["progress"]["deadline"] > first
