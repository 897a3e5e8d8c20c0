"""Purging a rollout and deleting a task."""

import contextlib
import http.client
import os
import pty
import random
import sqlite3
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import safetensors.numpy
from harness import BUILD, rollout, vector_spec
from scenario import camera_spec, filmed
from service.upkeep import edit, frame_at, holds_part_of, noisy, problems, stored_bytes


def purge(task, name):
    return task.operator.ok("DELETE", f"/tasks/t/rollouts/{name}").json()


def test_a_purged_rollout_leaves_the_disk_with_its_copies(scenario):
    task = scenario(camera_spec(), rollouts_per_round=100)
    frames = [noisy(seed) for seed in range(12)]
    face = filmed(frames[4:8], episode="e", first_step=4, meta={"place": "a-private-address"})
    face["observation"]["state"] = [[1234.5678, 0]] * 4
    task.robot.put("/tasks/t/rollouts/before", filmed(frames[:4], episode="e", first_step=0))
    task.robot.put("/tasks/t/rollouts/face", face)
    task.robot.put("/tasks/t/rollouts/still", filmed([None, None], episode="e", first_step=8))
    task.robot.put("/tasks/t/rollouts/after", filmed([None, *frames[8:]], episode="e", first_step=10))
    task.answer(("face", 1), action=[0.123456789])
    task.answer(("face", 2), skip="a-private-remark")
    traces = [b"a-private-address", b"a-private-remark", struct.pack("d", 1234.5678), struct.pack("d", 0.123456789)]
    assert frame_at(task, "after", 0) == frames[7]
    assert all(trace in stored_bytes(task.server) for trace in traces)
    assert holds_part_of(stored_bytes(task.server), frames[5])

    assert purge(task, "face") == {"rollouts": 1, "steps": 4, "labels": 1}
    stored = stored_bytes(task.server)
    assert not any(trace in stored for trace in traces)
    assert [holds_part_of(stored, frame) for frame in frames] == [True] * 4 + [False] * 4 + [True] * 4
    assert [frame_at(task, "still", 1), frame_at(task, "after", 0), frame_at(task, "after", 1)] == [
        None,
        None,
        frames[8],
    ]
    assert "was purged" in task.operator.call("GET", "/tasks/t/rollouts/face").detail
    assert task.operator.call("PATCH", "/tasks/t/rollouts/face", {"excluded": False}).status == 404
    assert [each["id"] for each in task.operator.get("/tasks/t/rollouts")["rollouts"]] == ["after", "still", "before"]
    assert task.counts() == {"rollouts": 3, "steps": 11, "labels": 0, "queued": 0}

    assert task.robot.call("PUT", "/tasks/t/rollouts/face", face).status == 200
    assert task.robot.call("PUT", "/tasks/t/rollouts/renamed", face).status == 409
    other = task.robot.call("PUT", "/tasks/t/rollouts/face", face | {"action": [[0.5]] * 4})
    assert (other.status, "was purged" in other.detail) == (409, True)
    assert task.answer(("face", 0), ("before", 0))["changed"] == 1
    assert purge(task, "face")["rollouts"] == 0
    assert not holds_part_of(stored_bytes(task.server), frames[5])
    assert problems(task.server) == []


def test_no_copy_that_sqlite_made_while_moving_rows_stays_behind(scenario):
    task = scenario(camera_spec(width=16, height=4), rollouts_per_round=1000)
    chance = random.Random(0)
    films = {
        f"r{n}": [
            noisy(1000 * n + step, (16, 4)) + bytes(chance.randrange(600)) for step in range(chance.randint(5, 40))
        ]
        for n in range(40)
    }
    for name, frames in films.items():
        task.robot.put(f"/tasks/t/rollouts/{name}", filmed(frames))
    for name in chance.sample(list(films), 30):
        purge(task, name)
        stored = stored_bytes(task.server)
        assert not any(holds_part_of(stored, frame) for frame in films[name]), name
    database = (task.server.data / "dirk.db").read_bytes()
    leaves = [database[at : at + 4096] for at in range(0, len(database), 4096) if database[at] == 13]
    unused = [page[8 + 2 * int.from_bytes(page[3:5]) : int.from_bytes(page[5:7])] for page in leaves]
    assert len(leaves) > 10 and not any(map(any, unused))
    assert problems(task.server) == []


def test_every_version_loses_the_purged_rollout_and_nothing_else(scenario):
    task = scenario(rollouts_per_round=100)
    other = task.server.user("expert-2", "expert")
    task.upload("gone", 3, expert=[True, False, True], expert_name="expert-1")
    task.upload("kept", 3, expert=True)
    task.answer(("gone", 0), ("gone", 1), ("kept", 1))
    task.answer(("gone", 1), expert=other)
    for excluded in (True, False):
        task.operator.ok("PATCH", "/tasks/t/rollouts/gone", {"excluded": excluded})
    withdrawal = task.operator.post("/tasks/t/withdrawals", {"expert": "expert-1", "retrain": False})
    [newest] = task.status("dataset")
    before = [task.rows(f"&version={version}") for version in range(newest + 1)]
    assert task.status("redacted") == (None,)

    purge(task, "gone")
    [redacted] = task.status("redacted")
    for version, rows in enumerate(before):
        kept = [row for row in rows if row[0] == "kept"]
        reply = task.operator.ok("GET", f"/tasks/t/dataset?format=safetensors&version={version}")
        assert task.rows(f"&version={version}") == kept
        assert len(safetensors.numpy.load(reply.body)["step"]) == int(reply.headers["Dirk-Rows"]) == len(kept)
        assert reply.headers["Dirk-Redacted"] == ("true" if version else None)
    assert "Dirk-Redacted" not in task.operator.ok("GET", "/tasks/t/dataset").headers
    log = task.operator.get("/tasks/t/log")["entries"]
    assert [entry["version"] for entry in log] == list(range(1, redacted + 1))
    assert {(e["kind"], *sorted(e)) for e in log if e["rollout"] == "gone"} == {
        ("purged", "kind", "rollout", "time", "version")
    }
    task.operator.ok("DELETE", f"/tasks/t/withdrawals/{withdrawal['id']}")
    assert len(task.rows()) == task.counts()["labels"] == 4
    assert problems(task.server) == []


def test_a_purge_empties_the_queue_and_restarts_the_job_without_a_warm_start(scenario):
    task = scenario()
    task.upload("shown", expert=True)
    task.upload("face", expert=True)
    task.push_policy()
    task.upload("queued", policy=1)
    task.select(("queued", 0))
    purge(task, "queued")
    first = task.lease()
    assert (first["kind"], first["policy"]) == ("train", 1)
    purge(task, "face")
    assert task.report(first, "policy", b"weights", "&format=test").status == 409
    second = task.lease()
    assert (second["kind"], second["policy"], second["dataset"]) == ("train", None, *task.status("dataset"))


def test_a_real_worker_goes_on_without_the_purged_rollout(server):
    api = server.operator
    api.put("/tasks/t", vector_spec(learner={"updates": 20, "members": 1}))
    for name in ("face", "kept"):
        api.put(f"/tasks/t/rollouts/{name}", rollout(30, expert=True))
    api.post("/tasks/t/advance")
    api.until("t", policy=1)
    api.ok("DELETE", "/tasks/t/rollouts/face")
    api.post("/tasks/t/advance")
    assert api.until("t", lambda status: status["blocked"] or status["policy"] == 2)["blocked"] is None
    job = api.get("/tasks/t/policies")["policies"][1]["job"]
    assert " 30 rows" in "".join(line["text"] for line in api.get(f"/jobs/{job}")["log"])


@pytest.mark.parametrize("path", ["/tasks/t/rollouts/a", "/tasks/t"])
def test_a_download_that_is_under_way_breaks_off(scenario, path):
    task = scenario(vector_spec(200))
    task.robot.put(
        "/tasks/t/rollouts/a", {"observation": {"state": [[0.1] * 200] * 9000}, "action": [0] * 9000, "expert": True}
    )
    download = http.client.HTTPConnection("127.0.0.1", task.server.port, timeout=30)
    download.request("GET", "/api/v1/tasks/t/dataset", headers={"Authorization": f"Bearer {task.worker.token}"})
    rows = download.getresponse()
    task.operator.ok("DELETE", path)
    with pytest.raises(http.client.IncompleteRead):
        rows.read()


def fill(task, frames=()):
    """Gives the task a row in every table."""
    task.robot.put("/tasks/t/rollouts/a", filmed([*frames, *(noisy(seed) for seed in range(100))]))
    task.select(("a", 90), ("a", 91), ("a", 92))
    task.answer(("a", 90))
    task.answer(("a", 91), skip="blurred")
    task.operator.post("/tasks/t/answers", {"answers": [{"rollout": "a", "step": 95, "action": [0]}]})
    task.operator.post("/tasks/t/reviews", {"rollout": "a", "step": 90})
    task.operator.post("/tasks/t/pins", {"robot": "robot-1", "policy": task.push_policy()})
    task.operator.post("/tasks/t/prune", {"before": 1e10})
    task.answer(("a", 93), expert=task.server.user("expert-2", "expert"))
    task.operator.post("/tasks/t/withdrawals", {"expert": "expert-2"})
    job = task.lease()
    task.report(job, "heartbeat", {"log": "working"})
    task.operator.post("/tasks/t/queue", {"states": [{"rollout": "a", "step": 94}]})
    return job


def row_counts(server):
    with contextlib.closing(sqlite3.connect(f"file:{server.data}/dirk.db?mode=ro", uri=True)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        unrelated = {"tokens", "audit", "workers", "sqlite_sequence"}
        return {t: database.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables if t not in unrelated}


def test_deleting_a_task_removes_every_row_and_frees_the_space_and_the_name(scenario):
    task = scenario(camera_spec())
    server = task.server
    server.operator.put("/tasks/other", vector_spec())
    server.operator.put("/tasks/other/rollouts/a", rollout(expert=True))
    rows, counts, [epoch] = server.operator.rows("other"), row_counts(server), task.status("epoch")
    job = fill(task)
    task.robot.put("/tasks/t/rollouts/large", filmed([noisy(seed) + bytes(100_000) for seed in range(50)]))
    assert len(stored_bytes(server)) > 5e6
    waiter = server.user("robot-2", "robot")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(waiter.call, "GET", "/tasks/t?after=9999&wait=50")
        assert "Deleted t." in server.cli("tasks", "delete", "t", "--yes").stdout
        assert waiting.result(30).status == 404

    assert len(stored_bytes(server)) < 1e6
    assert not holds_part_of(stored_bytes(server), noisy(99))
    assert row_counts(server) == counts | {"tasks": 1}
    assert task.report(job, "heartbeat", {}).status == 404
    assert server.operator.rows("other") == rows
    assert server.operator.put("/tasks/t", vector_spec(5))["epoch"] != epoch
    assert problems(server) == []


def test_a_deletion_that_a_crash_cut_short_is_finished_at_the_next_start(scenario):
    task = scenario(camera_spec())
    fill(task)
    task.server.stop()
    edit(task.server.data / "dirk.db", "UPDATE tasks SET deleted = 1, name = '/' || id, job = NULL")
    task.server.cli("check", task.server.data)
    assert not any(row_counts(task.server.start()).values())


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["tasks", "delete", "t"], "its 1 rollouts, 20 labels"),
        (["rollouts", "purge", "t", "a"], "erases the rollout a"),
    ],
)
def test_it_asks_first(scenario, words, told):
    task = scenario()
    task.upload("a", expert=True)

    def typing(answer):
        terminal, its_end = pty.openpty()
        os.write(terminal, answer)
        try:
            return subprocess.run(
                [BUILD / "dirk", *words],
                stdin=its_end,
                env=task.server.client_env(),
                capture_output=True,
                text=True,
                timeout=60,
            )
        finally:
            os.close(terminal)
            os.close(its_end)

    piped = task.server.cli(*words, stdin="yes\n", check=False)
    assert (piped.returncode, "--yes" in piped.stderr) == (1, True)
    refused = typing(b"no\n")
    assert (refused.returncode, told in refused.stderr, task.counts()["rollouts"]) == (1, True, 1)
    assert typing(b"yes\n").returncode == 0
    assert task.operator.call("GET", "/tasks/t/rollouts/a").status == 404
