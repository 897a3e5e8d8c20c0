"""A dataset version as samples."""

import copy
import io
import json
import random

import numpy as np
import pytest
from harness import vector_spec
from PIL import Image
from scenario import picture

import dirk

MANUAL = {"rollouts_per_round": 1000}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DIRK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def label(expert, rollout, step, action):
    expert.post("/tasks/t/labels", {"labels": [{"rollout": rollout, "step": step, "action": action}]})


def test_windows_cross_segments_but_no_gap_and_no_episodes_start(client, server):
    task, draw = client.create_task("t", vector_spec(loop=MANUAL)), random.Random(1)
    experts = {name: server.user(name, "expert") for name in ("expert-1", "expert-2")}
    segments = [(e, first, size) for e in (1, 2) for first, size in [(0, 3), (3, 1), (4, 2), (6, 9), (17, 4)]]
    draw.shuffle(segments)
    labels = {}
    for episode, first, size in segments:
        name, steps = f"{episode}-{first}", range(first, first + size)
        state = [[episode, step] for step in steps]
        task.upload({"state": state}, np.ones((size, 1)), id=name, episode=str(episode), first_step=first)
        for step in steps:
            for expert in draw.sample(sorted(experts), draw.randrange(3)):
                value = labels.setdefault((episode, step), {})[expert] = draw.randrange(1, 64) / 64
                label(experts[expert], name, step - first, [value])

    plain = dirk.Samples(task)
    assert len(plain) == sum(map(len, labels.values())) > 20
    for single, sample in zip(plain, plain.view(history=6, chunk=5), strict=True):
        episode, step = single["observation.state"].tolist()
        expert = plain.experts[sample["expert"]]
        assert (single["action"].tolist(), plain.sources[single["source"]]) == (
            [labels[episode, step][expert]],
            "label",
        )
        first, last = (17, 20) if step > 16 else (0, 14)
        past = np.arange(step - 5, step + 1)
        assert sample["observation.state"].tolist() == [[episode, max(t, first)] for t in past]
        assert sample["history_mask"].tolist() == (past >= first).tolist()
        ahead = [labels.get((episode, t), {}) if t <= last else {} for t in np.arange(step, step + 5)]
        assert sample["action_mask"].tolist() == list(map(bool, ahead))
        assert sample["action"][:, 0].tolist() == [given.get(expert, sum(given.values())) for given in ahead]


def test_frames_optional_fields_discrete_actions_and_weights(client):
    camera = {"type": "image", "width": 32, "height": 16}
    fields = {"front": camera, "hidden": camera | {"policy": False, "optional": True}}
    fields["force"] = {"type": "vector", "size": 1, "optional": True}
    spec = {"observation": fields, "action": {"type": "discrete", "names": ["a", "b", "c"]}, "loop": MANUAL}
    task = client.create_task("t", spec)
    grey = io.BytesIO()
    Image.fromarray(np.full((16, 32), 90 * 257, np.uint16)).save(grey, "PNG")
    frames = [picture(10, "PNG"), None, picture(200), None]
    task.upload({"front": frames, "force": [[1], [2], [3], [4]]}, [0, 1, 2, 1], expert=True, episode="e", first_step=0)
    task.upload({"front": [None, grey.getvalue()]}, [2, 2], expert=[False, True], episode="e", first_step=4)

    samples = dirk.Samples(task, history=4, chunk=3)
    assert samples.fields == ["front", "force"]
    last = samples[-1]
    assert (last["observation.front"].shape, last["observation.front"].dtype) == ((4, 3, 16, 32), np.uint8)
    assert np.allclose(last["observation.front"][:, :2, 0, 0], [[200, 0]] * 3 + [[90, 90]], atol=2)
    assert samples[1]["observation.front"][:, 0, 5, 5].tolist() == [10] * 4
    assert last["observation.force"].tolist() == [[3], [4], [0], [0]]
    assert last["present.force"].tolist() == [True, True, False, False]
    assert (samples[3]["action"].tolist(), samples[3]["action_mask"].tolist()) == ([1, 0, 2], [True, False, True])
    assert [samples.sources[sample["source"]] for sample in samples] == ["demonstration"] * 4 + ["takeover"]
    assert samples[0]["weight"] == 1
    assert last["weight"] == samples.rows["weight"][-1] > 0

    single = samples.view(fields=["hidden"])[2]
    assert (single["action"].dtype, single["action"].tolist(), single["present.hidden"]) == (np.int64, 2, False)
    unlabeled = samples.states([(samples.rollouts[1], 0)])[0]
    assert "action" not in unlabeled
    assert unlabeled["observation.force"].tolist() == [[2], [3], [4], [0]]
    with pytest.raises(dirk.InvalidError, match="no 'rear', only front"):
        samples.view(fields=["rear"])
    with pytest.raises(dirk.InvalidError, match="history"):
        samples.view(history=0)
    with pytest.raises(dirk.NotFoundError, match="no step 2"):
        samples.states([(samples.rollouts[1], 2)])


def test_the_cache_grows_and_an_open_version_stays_as_it_was(task, cache):
    assert len(dirk.Samples(task)) == 0
    task.upload({"state": np.zeros((3, 2))}, np.zeros((3, 1)), expert=True)
    old = dirk.Samples(task)
    (file,) = cache.glob("*/rollouts/*")
    written = file.stat().st_mtime_ns
    task.upload({"state": np.ones((2, 2))}, np.ones((2, 1)), expert=True)
    new = dirk.Samples(task)
    assert len(dirk.Samples(task, old.version)) == 3
    assert [sample["observation.state"][0] for sample in old] == [0, 0, 0]
    assert [sample["observation.state"][0] for sample in new] == [0, 0, 0, 1, 1]
    assert file.stat().st_mtime_ns == written

    folder = file.parent.parent
    with pytest.raises(dirk.ConflictError, match="holds version 1, not 2"):
        dirk.Samples(folder, 2)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(dirk.FileError, match=file.name):
        dirk.Samples(folder)[0]
    with pytest.raises(dirk.FileError, match=r"manifest\.json"):
        dirk.Samples(cache)


def test_a_damaged_manifest_is_named(task, cache):
    task.upload({"state": np.zeros((3, 2))}, np.zeros((3, 1)), expert=True)
    dirk.Samples(task)
    (path,) = cache.glob("*/manifest.json")
    whole = json.loads(path.read_text())
    places = [[key] for key in ("task", "version", "spec", "rows", "experts", "sources", "rollouts")]
    places += [["rollouts", 0, key] for key in ("id", "file", "steps", "rows", "previous", "next")]
    places += [["rollouts", 0], ["spec", "observation"], ["spec", "observation", "state", "type"], ["spec", "action"]]
    texts = [json.dumps(whole)[:-9], json.dumps(whole | {"experts": []}), json.dumps(whole | {"rows": 4})]
    for *parents, key in places:
        holder = damaged = copy.deepcopy(whole)
        for parent in parents:
            holder = holder[parent]
        holder[key] = 0.5
        texts.append(json.dumps(damaged))
        del holder[key]
        texts.append(json.dumps(damaged))
    for text in texts:
        path.write_text(text)
        with pytest.raises(dirk.FileError, match=r"manifest\.json"):
            dirk.Samples(path.parent)
        try:
            assert len(dirk.Samples(task)) == 3
        except dirk.FileError as error:
            assert f"Delete the cache {path.parent} " in str(error)
