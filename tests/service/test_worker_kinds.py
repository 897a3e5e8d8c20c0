from concurrent.futures import ThreadPoolExecutor

from harness import rollout, vector_spec

TORCH = vector_spec(learner={"worker": "torch", "options": {"epochs": 3}})


def lease(worker, **wanted):
    return worker.post("/jobs/lease", wanted)["job"]


def test_training_goes_only_to_the_tasks_kind_and_the_status_says_what_is_missing(scenario):
    task = scenario(TORCH)
    task.upload("a", expert=True)
    task.advance()
    assert [lease(task.worker), lease(task.worker, kind="jax", selects=True)] == [None, None]
    no_worker, waiting_for, blocked = task.status("no_worker", "waiting_for", "blocked")
    assert 'kind "torch"' in no_worker and 'kind "torch"' in waiting_for and blocked is None
    assert no_worker in task.server.cli("status", "t").stdout
    assert "training, no worker" in task.server.cli("status").stdout
    assert b'dirk_no_worker{task="t"} 1' in task.operator.ok("GET", "/metrics", root=True).body
    assert lease(task.worker, kind="torch")["spec"]["learner"]["options"] == {"epochs": 3}
    assert task.status("no_worker") == (None,)


def test_another_kind_takes_none_of_dirks_own_jobs(scenario):
    task = scenario()
    task.upload("a")
    assert lease(task.worker, kind="torch", selects=True) is None
    assert "`dirk worker`" in task.status()["no_worker"]
    assert "kind" in task.worker.call("POST", "/jobs/lease", {"kind": "two words"}).detail


def test_selection_goes_to_dirks_worker_unless_the_tasks_kind_selects(scenario):
    task = scenario(TORCH)
    task.upload("a")
    assert lease(task.worker, kind="torch") is None
    assert lease(task.worker)["kind"] == "select"

    task = scenario(TORCH)
    own = task.server.user("gpu-box", "worker")
    assert lease(own, kind="torch", selects=True) is None
    task.upload("a")
    assert (lease(task.worker), *task.status("no_worker")) == (None, None)
    assert lease(own, kind="torch", selects=True)["kind"] == "select"


def test_selection_falls_back_once_that_worker_has_gone(scenario):
    task = scenario(TORCH, flags=("--job-lease", "1"))
    lease(task.server.user("gpu-box", "worker"), kind="torch", selects=True)
    task.upload("a")
    assert task.lease(wait=30)["kind"] == "select"


def test_a_change_of_kind_hands_the_job_to_a_worker_that_is_waiting(scenario):
    task = scenario()
    task.upload("a", expert=True)
    task.advance()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(lease, task.worker, kind="torch", wait=50)
        task.operator.put("/tasks/t", TORCH)
        assert waiting.result(30)["kind"] == "train"


def test_the_launcher_selects_for_another_kind_and_leaves_its_training_alone(server):
    api = server.operator
    api.put("/tasks/t", TORCH | {"loop": {"rollouts_per_round": 1, "labels_per_round": 2}})
    api.put("/tasks/t/rollouts/a", rollout(expert=[True] + [False] * 19))
    api.until("t", phase="labeling")
    assert 'kind "torch"' in api.post("/tasks/t/advance")["no_worker"]

    api.put("/tasks/native", vector_spec(learner={"updates": 10, "members": 1}))
    api.put("/tasks/native/rollouts/a", rollout(expert=True))
    assert api.post("/tasks/native/advance")["no_worker"] is None
    api.until("native", policy=1)
    assert api.status("t")["job"]["attempt"] == 0
