import csv
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import SAFETENSORS, rollout, vector_spec
from safetensors.numpy import load, save
from scenario import camera_spec, filmed, picture


@pytest.mark.parametrize("seed", range(3))
def test_every_version_keeps_the_rows_that_a_simple_model_gives(scenario, seed):
    chance = random.Random(seed)
    task = scenario(rollouts_per_round=999)
    experts = {name: task.server.user(name, "expert") for name in ("a", "b", "c")}
    driven, labels, excluded, names, versions, withdrawals = {}, {}, set(), [], {}, {}
    for _ in range(150):
        move = (
            chance.choice(["upload", "exclude", "withdraw", "restore"] + ["label"] * 8 + ["undo"] * 4 + ["skip"])
            if names
            else "upload"
        )
        expert, step = chance.choice("abc"), chance.randrange(3)
        name = f"r{len(names):03}" if move == "upload" else chance.choice(names[-3:])
        key = (name, step, expert)
        if move == "upload":
            flags = [chance.random() < 0.5 for _ in range(3)]
            task.upload(name, 3, expert=flags, expert_name=expert, expert_source="takeover")
            names.append(name)
            driven |= {(name, step, expert): ("takeover", [0.25]) for step in range(3) if flags[step]}
        elif move == "exclude":
            excluded ^= {name}
            task.operator.ok("PATCH", f"/tasks/t/rollouts/{name}", {"excluded": name in excluded})
        elif move == "withdraw":
            reply = task.operator.call("POST", "/tasks/t/withdrawals", {"expert": expert, "retrain": False})
            taken = [{key: rows.pop(key) for key in list(rows) if key[2] == expert} for rows in (driven, labels)]
            assert reply.status == (201 if any(taken) else 409)
            if any(taken):
                withdrawals[reply.json()["id"]] = taken
        elif move == "restore" and withdrawals:
            restored = max(withdrawals)
            task.operator.ok("DELETE", f"/tasks/t/withdrawals/{restored}")
            taken = withdrawals.pop(restored)
            driven, labels = driven | taken[0], labels | taken[1]
        elif move == "label":
            action = [chance.choice([0.25, 0.5, 2])]
            task.answer((name, step), expert=experts[expert], action=action)
            if (driven | labels).get(key, ("", None))[1] != action:
                labels[key] = ("label", action)
                for _, withdrawn_labels in withdrawals.values():
                    withdrawn_labels.pop(key, None)
        elif move != "restore":
            task.answer((name, step), expert=experts[expert], **{move: True if move == "undo" else "unclear"})
            if move == "undo":
                labels.pop(key, None)
        rows = sorted(key + value for key, value in (driven | labels).items() if key[0] not in excluded)
        status = task.status()
        assert status["counts"]["labels"] == len(rows)
        assert versions.setdefault(status["dataset"], rows) == rows
    for version, rows in versions.items():
        assert task.rows(f"&version={version}") == rows
    entries = task.worker.get("/tasks/t/log?after=0")["entries"]
    assert [entry["version"] for entry in entries] == list(range(1, max(versions) + 1))


def test_a_bad_label_spoils_its_whole_batch(scenario):
    task = scenario(rollouts_per_round=9)
    task.upload("a")
    state = {"rollout": "a", "step": 1}
    for entry, named in [
        (state, "labels[1]: needs exactly one of"),
        (state | {"action": [0], "skip": "unclear"}, "exactly one of"),
        (state | {"action": [0, 0]}, "labels[1].action: has 2 values"),
        (state | {"action": [1e39]}, "labels[1].action"),
        (state | {"skip": ""}, "labels[1].skip"),
        (state | {"action": [0], "step": 20}, "labels[1].step"),
        (state | {"action": [0], "step": -1}, "labels[1].step"),
        (state | {"action": [0], "rollout": "b"}, "labels[1].rollout"),
        (state | {"action": [0], "secs": 1}, "labels[1].secs: unknown field"),
    ]:
        reply = task.expert.call("POST", "/tasks/t/labels", {"labels": [state | {"action": [0.5]}, entry]})
        assert (reply.status, named in reply.detail) == (422, True), reply.detail
    assert (task.rows(), task.operator.get("/tasks/t/experts")) == ([], {"experts": []})
    assert "the newest is 1" in task.worker.call("GET", "/tasks/t/dataset?version=2").detail


def test_writers_who_share_a_commit_keep_their_own_outcomes(scenario):
    task = scenario(rollouts_per_round=9)
    task.upload("a", 100)

    def label(expert):
        for step in range(100):
            batch = [{"rollout": "a", "step": at, "action": [0]} for at in (step, step if step % 2 else 999)]
            assert expert.call("POST", "/tasks/t/labels", {"labels": batch}).status == (200 if step % 2 else 422)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(label, [task.server.user(f"expert-{n}", "expert") for n in range(8)]))
    task.server.kill()
    task.server.start()
    assert [row[1:3] for row in task.rows()] == [(step, f"expert-{n}") for step in range(1, 100, 2) for n in range(8)]


def test_the_three_formats_hold_the_same_rows(scenario):
    spec = vector_spec(40, 2)
    spec["observation"]["extra"] = {"type": "vector", "size": 1, "optional": True}
    task = scenario(spec, rollouts_per_round=9)
    values = np.random.default_rng(0).normal(size=(3000, 43)).astype(np.float32)
    long = {"observation.state": values[:, :40].copy(), "action": values[:, 40:42].copy(), "expert": values[:, 42] > 0}
    task.robot.ok("PUT", "/tasks/t/rollouts/long", save(long), kind=SAFETENSORS)
    task.robot.ok("PUT", "/tasks/t/rollouts/unlabeled", save(long | {"expert": np.zeros(3000, bool)}), kind=SAFETENSORS)
    task.robot.put(
        "/tasks/t/rollouts/short", {"observation": {"state": [[0.1] * 40], "extra": [3]}, "action": [[0, 0]]}
    )
    task.answer(("long", 2999), ("short", 0), action=[0.1, -7])

    rows = task.operator.rows("t")
    assert len(rows) == task.counts()["labels"] == long["expert"].sum() + 2
    states = [row["observation"]["state"] for row in rows]
    assert states[:-1] == values[[row["step"] for row in rows[:-1]], :40].tolist()

    file = task.worker.ok("GET", "/tasks/t/dataset?format=safetensors").body
    tensors, metadata = load(file), json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])["__metadata__"]
    for key in ("rollout", "expert", "source"):
        assert [json.loads(metadata[key + "s"])[index] for index in tensors[key]] == [row[key] for row in rows]
    assert tensors["observation.state"].tolist() == states
    assert (tensors["step"].tolist(), tensors["action"].tolist()) == tuple(
        [r[k] for r in rows] for k in ("step", "action")
    )
    assert np.isnan(tensors["observation.extra"][:-1]).all() and tensors["observation.extra"][-1] == 3

    table = list(csv.DictReader(io.StringIO(task.worker.ok("GET", "/tasks/t/dataset?format=csv").body.decode())))
    assert [[float(line[f"observation.state.{i}"]) for i in range(40)] for line in table] == states
    assert [table[-1][key] for key in ("rollout", "step", "action.0", "observation.extra.0")] == [
        "short",
        "0",
        "0.1",
        "3.0",
    ]
    assert table[0]["observation.extra.0"] == ""


def test_an_empty_dataset_is_a_valid_file(scenario):
    task = scenario()
    assert task.rows() == []
    assert load(task.worker.ok("GET", "/tasks/t/dataset?format=safetensors").body)["action"].shape == (0, 1)


def test_a_name_stays_text_in_a_spreadsheet(scenario):
    task = scenario(camera_spec())
    task.robot.put("/tasks/t/rollouts/a", filmed([picture(0)], expert=True, expert_name='=SUM(1,"2")'))
    [line] = csv.DictReader(io.StringIO(task.worker.ok("GET", "/tasks/t/dataset?format=csv").body.decode()))
    assert line["expert"] == '\'=SUM(1,"2")'
    assert line["observation.front"] == "/api/v1/tasks/t/rollouts/a/frames/front/0"


def test_a_field_that_is_added_later_changes_no_old_version(scenario):
    task = scenario()
    task.upload("a", expert=True)
    urls = [f"/tasks/t/dataset?version=1&format={name}" for name in ("jsonl", "csv", "safetensors")]
    before = [task.worker.ok("GET", url).body for url in urls]
    task.spec["observation"]["more"] = {"type": "vector", "size": 1, "optional": True}
    task.configure()
    task.robot.put("/tasks/t/rollouts/b", rollout(1, observation={"state": [[0, 0]], "more": [[1]]}, expert=True))
    assert [task.worker.ok("GET", url).body for url in urls] == before


def test_experts_time_is_counted_once_for_a_label_that_is_sent_twice(scenario):
    task = scenario(rollouts_per_round=9)
    task.upload("a", expert=[True] * 3 + [False] * 17, expert_name="expert-1", time=[step / 2 for step in range(20)])
    for _ in range(2):
        task.answer(("a", 5), action=[0], seconds=3, saw_policy=True)
        task.answer(("a", 6), skip="cannot tell", seconds=1)
    [expert] = task.operator.get("/tasks/t/experts")["experts"]
    wanted = {"labels": 1, "skips": 1, "driven_steps": 3, "seconds": 5.5, "seconds_per_label": 3, "saw_policy": 1}
    assert {key: expert[key] for key in wanted} == wanted
    [entry] = task.worker.get("/tasks/t/log?after=1")["entries"]
    assert (entry["seconds"], entry["saw_policy"]) == (3, True)


def test_a_segment_that_arrives_late_changes_no_old_version(scenario):
    task = scenario(camera_spec())
    task.robot.put("/tasks/t/rollouts/second", filmed([None], expert=True, episode="run", first_step=1))
    before = task.operator.rows("t")
    task.robot.put("/tasks/t/rollouts/first", filmed([picture(0)], episode="run"))
    assert task.operator.rows("t", "&version=1") == before


def test_a_dataset_too_large_for_one_pass_holds_the_same_values(scenario):
    task = scenario(camera_spec(optional=True) | {"action": {"type": "discrete", "names": ["a", "b"]}})
    task.spec["observation"]["wide"] = {"type": "vector", "size": 8000}
    task.configure()
    rng = np.random.default_rng(0)
    sent = {"observation.wide": rng.random((900, 8000), np.float32), "observation.state": rng.random((900, 2))}
    sent["action"] = rng.integers(0, 2, 900)
    task.robot.ok("PUT", "/tasks/t/rollouts/a", save(sent, {"expert": "true"}), kind=SAFETENSORS)
    tensors = load(task.worker.ok("GET", "/tasks/t/dataset?format=safetensors").body)
    assert all(np.array_equal(tensors[name], values) for name, values in (sent | {"step": np.arange(900)}).items())
