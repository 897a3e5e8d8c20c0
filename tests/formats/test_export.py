"""Exports, the dataset folder, and importing them again."""

import base64
import csv
import fcntl
import json
import os
import subprocess

import numpy as np
import pytest
import safetensors.numpy
from harness import BUILD, SAFETENSORS, rollout, vector_spec
from logs import frames, imported, listed, refusal, write
from scenario import Scenario, camera_spec, picture

FORMATS = ["safetensors", "csv", "jsonl"]
ODD_NAME = '=expert, "2"'


def fill(server, discrete):
    """A task with every kind of row, and of step that is none."""
    chance = np.random.default_rng(0)
    spec = camera_spec()
    spec["observation"]["state"]["names"] = ["x, or so", "X"]
    spec["observation"]["extra"] = {"type": "vector", "size": 1, "optional": True}
    if discrete:
        spec["action"] = {"type": "discrete", "names": list("abcdefgh")}
    scenario = Scenario(server, spec, rollouts_per_round=1000)

    def actions(count):
        return chance.integers(8, size=count).tolist() if discrete else chance.normal(size=(count, 1)).tolist()

    def upload(name, shades, extra=False, **more):
        images = [
            None if s is None else base64.b64encode(picture(s, "PNG" if s % 2 else "JPEG")).decode() for s in shades
        ]
        observation = {"state": chance.normal(size=(len(shades), 2)).tolist(), "front": images}
        observation |= {"extra": [[-0.0], [5e-324], [1e38]]} if extra else {}
        body = {"observation": observation, "action": actions(len(shades)), **more}
        scenario.robot.put(f"/tasks/t/rollouts/{name}", body)
        return body

    shown = upload("shown", [1, None, 2], expert=True, expert_name="expert-1", success=True, meta={"track": "7"})
    upload("taken", [3, 4, 5], True, expert=[False, True, True], expert_action=actions(3), policy=1, reward=[1, 2, 3])
    upload("part:2", [None, 8], episode="run", first_step=3, expert=[False, True], expert_source="mixed")
    upload("part:1", [6, 7, None], episode="run", first_step=0, time=[0, 0.5, 0.7])
    upload("part:3", [None, None], episode="run", first_step=5)
    upload("unlabeled", [9])
    upload("excluded", [10], expert=True)
    upload("withdrawn", [11, 12], expert=True, expert_name="expert-3")
    other = server.user(ODD_NAME, "expert")
    for expert in (scenario.expert, other):
        for state in [("taken", 0), ("taken", 1), ("part:1", 2), ("part:3", 1), ("withdrawn", 0)]:
            scenario.answer(state, expert=expert, action=actions(1)[0])
    scenario.answer(("shown", 1), action=(shown["action"][1] + 1) % 8 if discrete else [9.0])
    scenario.answer(("part:1", 2), undo=True)
    server.operator.ok("PATCH", "/tasks/t/rollouts/excluded", {"excluded": True})
    server.operator.post("/tasks/t/withdrawals", {"expert": "expert-3"})
    return scenario


def exact_rows(server, task, query=""):
    """With each frame in place of its URL, as text, in which -0.0 differs from 0.0."""
    rows = server.operator.rows(task, query)
    for row in rows:
        if "front" in row["observation"]:
            row["observation"]["front"] = server.operator.ok("GET", row["observation"]["front"], root=True).body
    return repr(rows)


def export(server, folder, *flags, task="t"):
    server.cli("export", task, folder, *flags)
    return json.loads((folder / "manifest.json").read_text())


def folder_rows(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    rows = {name: values.tolist() for name, values in safetensors.numpy.load_file(folder / "rows.safetensors").items()}
    keys = zip(rows["rollout"], rows["step"], rows["expert"], rows["source"], rows["action"], strict=True)
    return [
        (manifest["rollouts"][index]["id"], step, manifest["experts"][expert], manifest["sources"][source], action)
        for index, step, expert, source, action in keys
    ]


def files(folder):
    return {path.name: path.stat().st_ino for path in (folder / "rollouts").iterdir()}


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("form", FORMATS)
def test_export_and_then_import_gives_the_same_dataset(server, tmp_path, form, discrete):
    fill(server, discrete)
    export(server, tmp_path / "out", "--format", form)
    summary = imported(server, tmp_path / "out/manifest.json", task="copy")
    assert exact_rows(server, "copy") == exact_rows(server, "t")
    assert summary["labels"] == len(server.operator.rows("t")) == 15
    assert server.operator.status("copy")["spec"] == server.operator.status("t")["spec"]

    export(server, tmp_path / "a")
    export(server, tmp_path / "b", task="copy")
    for ours, theirs in zip(*(sorted((tmp_path / name / "rollouts").iterdir()) for name in "ab"), strict=True):
        ours, theirs = (safetensors.numpy.load_file(path) | {"expert": np.zeros(0)} for path in (ours, theirs))
        assert {k: v.tobytes() for k, v in ours.items()} == {k: v.tobytes() for k, v in theirs.items()}
    kept = ("id", "episode", "first_step", "success", "meta")
    assert [[r[key] for key in kept] for r in listed(server, "copy")] == [
        [r[key] for key in kept] for r in listed(server) if not r["excluded"]
    ]
    for task in ("copy", "t"):
        version = server.operator.status(task)["dataset"]
        assert imported(server, tmp_path / "out", task=task)["added"] == 0
        assert server.operator.status(task)["dataset"] == version


@pytest.mark.parametrize("form", FORMATS)
def test_f32_values_keep_their_type(server, tmp_path, form):
    server.operator.put("/tasks/t", vector_spec())
    values = np.random.default_rng(1).normal(size=(50, 3)).astype(np.float32)
    sent = {"observation.state": values[:, :2].copy(), "action": values[:, 2:].copy()}
    server.operator.ok("PUT", "/tasks/t/rollouts/a", safetensors.numpy.save(sent, {"expert": "true"}), kind=SAFETENSORS)
    export(server, tmp_path / "out", "--format", form)
    imported(server, tmp_path / "out", task="copy")
    back = safetensors.numpy.load(server.operator.ok("GET", "/tasks/copy/rollouts/a?format=safetensors").body)
    assert all(back[name].tobytes() == tensor.tobytes() for name, tensor in sent.items())


def test_a_table_holds_only_labels_and_names_its_images(server, tmp_path):
    scenario = fill(server, discrete=False)
    export(server, tmp_path / "out", "--format", "csv")
    with open(tmp_path / "out/rows.csv", newline="") as file:
        table = list(csv.DictReader(file))
    assert [(row["rollout"], int(row["step"])) for row in table] == [row[:2] for row in scenario.rows()]
    for row, served in zip(table, server.operator.rows("t"), strict=True):
        frame = server.operator.ok("GET", served["observation"]["front"], root=True).body
        assert (tmp_path / "out" / row["observation.front"]).read_bytes() == frame

    (tmp_path / "out/images/unlabeled/front/000000.png").unlink()
    assert "unlabeled/front/000000" in refusal(tmp_path / "out")
    assert list(imported(server, tmp_path / "out", "--no-images", task="u")["spec"]["observation"]) == [
        "state",
        "extra",
    ]


def test_an_edited_table_is_imported_as_it_stands(server, tmp_path):
    scenario = Scenario(server)
    scenario.upload("a", 3, expert=True)
    scenario.upload("b", 1, expert=True)
    export(server, tmp_path / "out", "--format", "jsonl")
    table = tmp_path / "out/rows.jsonl"
    rows = [json.loads(line) for line in table.read_text().splitlines()]
    del rows[1]
    rows[0]["action"], rows[1]["observation"]["state"] = [0.75], [8, 9]
    write(table, "".join(json.dumps(row) + "\n" for row in rows))
    imported(server, table, task="copy")
    assert server.operator.rows("copy") == rows
    write(table, "".join(json.dumps(row) + "\n" for row in rows[::-1]))
    assert "rows.jsonl, line 2" in refusal(table)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_rows_without_their_folder_keep_their_experts_and_sources(server, tmp_path, form):
    scenario = fill(server, discrete=False)
    write(tmp_path / "rows", server.operator.ok("GET", f"/tasks/t/dataset?format={form}").body)
    imported(server, tmp_path / "rows", "--no-images", task="copy")
    copied = server.operator.rows("copy")
    assert [(r["expert"], r["source"], r["action"]) for r in copied] == [row[2:] for row in scenario.rows()]
    assert [r["observation"]["state"] for r in copied] == [r["observation"]["state"] for r in server.operator.rows("t")]


def test_the_folder_of_each_version(server, tmp_path):
    scenario = fill(server, discrete=False)
    newest = server.operator.status("t")["dataset"]
    for version in (0, 3, newest - 2, newest):
        manifest = export(server, tmp_path / "out", "--version", version, "--force")
        assert folder_rows(tmp_path / "out") == scenario.rows(f"&version={version}")
        assert sorted(f"rollouts/{name}" for name in files(tmp_path / "out")) == [
            r["file"] for r in manifest["rollouts"]
        ]
        assert ("excluded" in [entry["id"] for entry in manifest["rollouts"]]) == (version == newest - 2)
    links = {entry["id"]: (entry["previous"], entry["next"]) for entry in manifest["rollouts"] if entry["episode"]}
    assert links == {"part:1": (None, 2), "part:2": (3, 4), "part:3": (2, None)}
    rows = safetensors.numpy.load_file(tmp_path / "out/rows.safetensors")
    for index, entry in enumerate(manifest["rollouts"]):
        assert np.flatnonzero(rows["rollout"] == index).tolist() == [
            entry["first_row"] + n for n in range(entry["rows"])
        ]
    assert "the newest is" in server.cli("export", "t", tmp_path / "new", "--version", 999, check=False).stderr


def test_rare_labels_weigh_as_much_as_the_demonstrations(server, tmp_path):
    scenario = Scenario(server, rollouts_per_round=1000)
    scenario.upload("shown", 40, expert=True)
    scenario.upload("driven", 5)
    scenario.answer(("driven", 1), ("driven", 3))
    export(server, tmp_path / "out")
    assert safetensors.numpy.load_file(tmp_path / "out/rows.safetensors")["weight"].tolist() == [1] * 40 + [20] * 2


def test_a_pull_fetches_only_what_is_missing_or_damaged(server, tmp_path):
    scenario, out = Scenario(server, rollouts_per_round=1000), tmp_path / "out"
    for name in "abc":
        scenario.upload(name, expert=True)
    cut, *others = (out / entry["file"] for entry in export(server, out)["rollouts"])
    whole, before = cut.read_bytes(), [path.stat().st_mtime_ns for path in others]
    write(cut, whole[:-1])
    (out / "manifest.json").unlink()  # as an interruption leaves it
    write(out / ".part", "half a file")
    assert "interrupted" in refusal(out)
    scenario.upload("d", expert=True)
    export(server, out)
    assert (cut.read_bytes(), [path.stat().st_mtime_ns for path in others]) == (whole, before)
    assert folder_rows(out) == scenario.rows()
    assert sorted(os.listdir(out)) == [".dirk-lock", "manifest.json", "rollouts", "rows.safetensors"]


def test_another_epoch_s_rollouts_are_not_reused(start_server, tmp_path):
    for start in (0, 100):
        server = start_server("--launcher", "none")
        Scenario(server).upload("a", start=start, expert=True)
        export(server, tmp_path / "out", "--force")
        (file,) = (tmp_path / "out/rollouts").iterdir()
        assert safetensors.numpy.load_file(file)["observation.state"][0, 0] == start / 8


def test_pulls_into_one_folder_take_turns(server, tmp_path):
    scenario, out = Scenario(server, rollouts_per_round=1000), tmp_path / "out"
    for index in range(20):
        scenario.upload(f"r{index}", expert=True)
    with open(write(out / ".dirk-lock", "")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [BUILD / "dirk", "export", "t", out, "--force"]
        pulls = [subprocess.Popen(command, env=server.client_env(), stdout=subprocess.DEVNULL) for _ in range(4)]
        with pytest.raises(subprocess.TimeoutExpired):
            pulls[0].wait(0.3)
        assert os.listdir(out) == [".dirk-lock"]
    assert [pull.wait(60) for pull in pulls] == [0] * 4
    assert folder_rows(out) == scenario.rows()


def test_a_rollout_too_large_for_one_reply_is_still_one_file(server, tmp_path):
    spec = camera_spec()
    spec["observation"]["late"] = spec["observation"]["front"] | {"optional": True}
    server.operator.put("/tasks/t", spec)
    shots = {
        "front": [b"" if step % 3 else picture(step) + bytes([step]) * 3_000_000 for step in range(70)],
        "late": [b""] * 50 + [picture(1)] + [b""] * 19,
    }
    sent = {"observation.state": np.arange(140.0).reshape(70, 2), "action": np.ones((70, 1), np.float32)}
    for field, images in shots.items():
        sent[f"observation.{field}"] = np.frombuffer(b"".join(images), np.uint8)
        sent[f"observation.{field}.offsets"] = np.cumsum([0, *map(len, images)])
    server.operator.ok("PUT", "/tasks/t/rollouts/big", safetensors.numpy.save(sent), kind=SAFETENSORS)
    assert server.operator.call("GET", "/tasks/t/rollouts/big?format=safetensors").status == 413
    (entry,) = export(server, tmp_path / "out")["rollouts"]
    pulled = safetensors.numpy.load_file(tmp_path / "out" / entry["file"])
    assert pulled.keys() == sent.keys()
    assert all(np.array_equal(pulled[name], tensor) for name, tensor in sent.items())
    assert frames(pulled, "late") == shots["late"]


@pytest.mark.parametrize("form", FORMATS)
def test_nothing_of_the_user_s_is_overwritten_unasked(server, tmp_path, form):
    server.operator.put("/tasks/t", vector_spec())
    server.operator.put("/tasks/t/rollouts/a", rollout(expert=True))
    notes = write(tmp_path / "mine/notes.txt", "mine")
    for target, flags in [(notes, []), (notes.parent, []), (notes.parent, ["--force"])]:
        assert server.cli("export", "t", target, "--format", form, *flags, check=False).returncode == 1
    assert (os.listdir(notes.parent), notes.read_text()) == (["notes.txt"], "mine")
    out = tmp_path / "new/out"
    export(server, out, "--format", "csv", "--version", 0)
    assert "--force" in server.cli("export", "t", out, "--format", form, check=False).stderr
    assert export(server, out, "--format", form, "--force")["rows"] == 20
    assert os.listdir(out.parent) == ["out"]
    script = write(out / "train.py", "mine")
    assert "holds train.py" in server.cli("export", "t", out, "--format", "csv", "--force", check=False).stderr
    assert script.exists()


def test_an_id_that_another_rollout_has_is_an_error(server, tmp_path):
    for task, start in (("t", 0), ("other", 5)):
        server.operator.put(f"/tasks/{task}", vector_spec())
        server.operator.put(f"/tasks/{task}/rollouts/a", rollout(start=start, expert=True))
    export(server, tmp_path / "out")
    assert "taken by another rollout" in server.cli("import", tmp_path / "out", "--task", "other", check=False).stderr
