"""robomimic, ALOHA and D4RL files, laid out as their recorders and those recorders' forks do."""

import contextlib
import json
import os
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from recordings import GREEN, RED, encoded, near, picture, read, refusal, with_python

from dirk.formats import columns, stream
from dirk.formats.__main__ import main

RANDOM = np.random.default_rng(0)


def save(path, datasets, attributes=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "a") as file:
        for key, values in datasets.items():
            file[key] = values
        for group, values in (attributes or {}).items():
            file[group].attrs.update(values)
    return path


def demo(number, steps=5, **more):
    datasets = {"actions": RANDOM.normal(size=(steps, 2)), "obs/joints": np.full((steps, 3), float(number))} | more
    return {f"data/demo_{number}/{key}": values for key, values in datasets.items()}


def test_robomimic_keeps_the_order_the_rate_and_the_masks(tmp_path):
    masks = {"mask/train": np.array(["demo_10", "demo_1"], "S"), "mask/valid": np.array(["demo_2"], "S")}
    arguments = json.dumps({"env_kwargs": {"control_freq": 25}})
    attributes = {"data": {"env_args": arguments}, "data/demo_2": {"success": False}}
    path = save(tmp_path / "a.hdf5", demo(10) | demo(2, rewards=np.arange(5.0)) | demo(1) | masks, attributes)
    result = read("hdf5", path)
    assert result.all("observation.joints")[::5, 0].tolist() == [1, 2, 10]
    assert result.header["spec"]["fps"] == 25
    assert result.rollouts[1].metadata["success"] == "false"
    assert result.rollouts[1].tensors["reward"].tolist() == [0, 1, 2, 3, 4]
    assert [rollout.name for rollout in read("hdf5", path, "--mask=train").rollouts] == ["demo_1", "demo_10"]
    assert "train, valid" in refusal("hdf5", path, "--mask=test")


def test_robomimic_images_in_either_order_of_axes_and_what_is_left_out(tmp_path):
    images = np.stack([picture(RED)] * 4 + [picture(GREEN)])
    more = {"obs/front": images, "obs/wrist": images.transpose(0, 3, 1, 2), "obs/grey": images[..., :1]}
    more |= {"obs/depth": np.ones((5, 32, 48, 1), np.float32), "obs/text": np.array(["a"] * 5, "S")}
    path = save(tmp_path / "a.hdf5", demo(0, **more))
    result = read("hdf5", path)
    assert result.fields["wrist"] == result.fields["front"] == {"type": "image", "width": 48, "height": 32}
    assert near(result.colours("wrist"), [RED] * 4 + [GREEN], 0) and near(result.colours("grey")[0], [220] * 3, 0)
    assert "8 bits a channel: depth" in result.notes and "not numbers: text" in result.notes
    assert list(read("hdf5", path, "--no-images").fields) == ["joints"]
    assert list(read("hdf5", path, "--observation=camera=front").fields) == ["camera"]
    assert "has no side" in refusal("hdf5", path, "--observation=side")


def test_fields_that_give_the_action_away_are_hidden_whatever_their_name(tmp_path):
    actions = RANDOM.normal(size=(5, 2))
    before = np.roll(actions, 1, axis=0)
    more = {"obs/last_action": before / 2, "obs/command": before, "obs/joint_pos": before, "obs/traction": before / 3}
    fields = read("hdf5", save(tmp_path / "a.hdf5", demo(0, actions=actions, **more))).fields
    assert {name for name, field in fields.items() if field.get("policy") is False} == {"last_action", "command"}


@pytest.mark.parametrize(
    "marks",
    [
        {"action_modes": [-1, 0, 0, 1, 1]},
        {"policy_acting": [False, True, True, False, False]},
        {"interventions": [[1.0], [0], [0], [1], [1]]},
    ],
)
def test_steps_that_a_policy_drove_are_not_labels(tmp_path, marks):
    path = save(tmp_path / "a.hdf5", demo(0, **marks))
    assert read("hdf5", path).all("expert").tolist() == [True, False, False, True, True]
    assert read("hdf5", path, "--expert=all").all("expert").all()


def test_raw_demos_use_their_states_and_a_field_that_some_lack_is_optional(tmp_path):
    raw = {"data/demo_0/actions": np.ones((4, 2)), "data/demo_0/states": np.ones((4, 7))}
    assert read("hdf5", save(tmp_path / "raw.hdf5", raw)).fields == {"state": {"type": "vector", "size": 7}}
    result = read("hdf5", save(tmp_path / "b.hdf5", demo(0) | demo(1, **{"obs/force": np.ones(5)}) | demo(2, steps=0)))
    assert result.fields["force"]["optional"] and result.lengths == [5, 5] and "no steps: demo_2" in result.notes


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"obs/joints": np.zeros((3, 3))}, "joints has 3 steps, but actions has 5"),
        ({"obs/joints": np.zeros((5, 4))}, "joints has 4 values, but 3 values in"),
        ({"actions": np.array([[0, 0]] * 4 + [[0, np.nan]])}, "action: value 1 of step 4 is nan"),
        ({"obs/joints": np.full((5, 3), 1e300)}, "joints: value 0 of step 0 is 1e+300"),
        ({"interventions": np.arange(5)}, "the flag of who drove holds 0, 1, 2"),
    ],
)
def test_a_flaw_in_the_last_demo_is_found_before_the_first_goes_out(tmp_path, flaw, message):
    path = save(tmp_path / "a.hdf5", demo(0) | demo(1, **flaw))
    assert f"{path}: demo_1: {message}" in refusal("hdf5", path)


@pytest.mark.parametrize("way", ["link", "storage", "virtual", "symlink"])
def test_a_file_cannot_make_dirk_read_another(tmp_path, way):
    other = save(tmp_path / "other.hdf5", demo(0))
    path = save(tmp_path / "in/a.hdf5", demo(0))
    with h5py.File(path, "a") as file:
        observations = file["data/demo_0/obs"]
        if way == "link":
            observations["x"] = h5py.ExternalLink(other, "data/demo_0/actions")
        elif way == "storage":
            observations.create_dataset("x", (5, 2), np.uint8, external=[(other, 0, 10)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((5, 2), float)
            layout[:] = h5py.VirtualSource(other, "data/demo_0/actions", (5, 2))
            observations.create_virtual_dataset("x", layout)
        else:
            (path.parent / "b.hdf5").symlink_to(other)
    assert ("leads out" if way == "symlink" else "does not follow") in refusal("hdf5", path.parent)


def test_damaged_and_foreign_files_are_named(tmp_path):
    path = save(tmp_path / "a.hdf5", {"weights": [1.0]})
    assert "holds weights, which is not the layout" in refusal("hdf5", path)
    path.write_bytes(path.read_bytes()[:900])
    assert str(path) in refusal("hdf5", path) and "truncated" in refusal("hdf5", path)
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n")
    assert "Git LFS pointer" in refusal("hdf5", tmp_path)


def test_a_missing_library_is_named_with_the_command_that_installs_it(tmp_path, monkeypatch):
    path = save(tmp_path / "a.hdf5", demo(0))
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.delitem(sys.modules, "dirk.formats.aloha", raising=False)
    monkeypatch.delattr("dirk.formats.aloha", raising=False)
    assert refusal("hdf5", path).endswith(f"{sys.executable} -m pip install h5py pillow")


def aloha(path, images, **more):
    datasets = {"action": RANDOM.normal(size=(3, 14)), "observations/qpos": RANDOM.normal(size=(3, 14))}
    return save(path, datasets | {"observations/images/cam_high": images} | more)


@pytest.mark.parametrize("storage", ["raw", "padded", "strings"])
def test_aloha_frames_come_out_in_their_true_colours(tmp_path, storage):
    colours = [RED, GREEN, RED]
    jpegs = [encoded(picture(colour[::-1], 160, 120)) + bytes(step) for step, colour in enumerate(colours)]
    images = {
        "raw": np.stack([picture(colour, 160, 120) for colour in colours]),
        "padded": np.array([list(jpeg.ljust(3000, b"\0")) for jpeg in jpegs], np.uint8),
        "strings": np.array(jpegs, "S"),
    }[storage]
    for number in (10, 9):
        aloha(tmp_path / f"episode_{number}.hdf5", images)
    (tmp_path / "._episode_9.hdf5").write_bytes(b"\0\5\26\7")
    result = read("hdf5", tmp_path)
    assert [rollout.name for rollout in result.rollouts] == ["episode_9", "episode_10"]
    assert near(result.colours("cam_high"), colours * 2) and result.header["spec"]["fps"] == 50
    otherwise = read("hdf5", tmp_path, "--channels=bgr" if storage == "raw" else "--channels=rgb")
    assert near(otherwise.colours("cam_high")[0], RED[::-1])


def test_the_mobile_base_is_part_of_the_action(tmp_path):
    path = aloha(tmp_path / "episode_0.hdf5", np.stack([picture(RED)] * 3), base_action=[[0.5, -0.25]] * 3)
    assert read("hdf5", path).all("action")[:, 14:].tolist() == [[0.5, -0.25]] * 3
    assert read("hdf5", path, "--action=action").action["size"] == 14
    assert refusal("hdf5", path, "--mask=train") == "--mask: does not apply to ALOHA"


def test_a_long_episode_goes_out_in_segments_that_join(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "SEGMENT_BYTES", 500)
    images = np.stack([picture((step * 10, 0, 0)) for step in range(20)])
    path = save(tmp_path / "a.hdf5", demo(0, 20, **{"obs/front": images}), {"data/demo_0": {"success": True}})
    result = read("hdf5", path)
    assert len(result.rollouts) > 2 and {rollout.metadata["episode"] for rollout in result.rollouts} == {"demo_0"}
    assert [int(one.metadata["first_step"]) for one in result.rollouts] == np.cumsum([0, *result.lengths[:-1]]).tolist()
    assert ["success" in rollout.metadata for rollout in result.rollouts][-2:] == [False, True]
    assert result.colours("front")[:, 0].tolist() == list(range(0, 200, 10))


def test_memory_does_not_grow_with_an_episodes_length(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "SEGMENT_BYTES", 200_000)
    monkeypatch.setattr(columns, "BLOCK_BYTES", 50_000)
    peaks = []
    for number, steps in enumerate([200, 200, 2000]):  # the first loads the modules
        path = save(tmp_path / f"{number}.hdf5", demo(0, steps, **{"obs/scan": RANDOM.normal(size=(steps, 500))}))
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
            tracemalloc.start()
            failure = main(["read", "hdf5", str(path)])
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert failure is None
    assert peaks[2] < 1.5 * peaks[1]


def test_a_folder_of_aloha_episodes_through_dirk_import(tmp_path, start_server):
    server = with_python(start_server("--launcher", "none"))
    for number in range(2):  # the second run finds one more episode
        aloha(tmp_path / f"episode_{number}.hdf5", np.stack([picture(RED)] * 3))
        server.cli("import", tmp_path, "--task", "t")
        assert server.operator.status("t")["counts"]["labels"] == 3 * (number + 1)


def flags(*steps):
    return np.isin(np.arange(10), steps)


@pytest.mark.parametrize(
    ("marks", "lengths"),
    [
        ({"terminals": flags(2), "timeouts": flags(6)}, [3, 4, 3]),
        ({"terminals": flags(2, 9)[:, None].astype(float)}, [3, 7]),
        ({"terminals": flags(), "next_observations": np.array([1, 2, 3, 4, 50, 6, 7, 8, 9, 10.0])[:, None]}, [5, 5]),
        ({}, [10]),
    ],
)
def test_d4rl_episodes_end_where_the_file_shows_it(tmp_path, marks, lengths):
    flat = {"observations": np.arange(10.0)[:, None], "actions": RANDOM.normal(size=(10, 2)), "infos/qpos": np.ones(10)}
    result = read("hdf5", save(tmp_path / "a.hdf5", flat | marks))
    assert result.lengths == lengths and np.array_equal(result.all("action"), flat["actions"])
    assert "Left out: infos" in result.notes


@pytest.mark.parametrize(
    "keys",
    [
        ("actions", "observations", "infos/is_intervention"),
        ("action", "observations/qpos", "is_intervention"),
        ("data/demo_0/actions", "data/demo_0/obs/state", "data/demo_0/takeover"),
        ("data/demo_0/actions", "data/demo_0/obs/state", "data/demo_0/infos/Intervention"),
    ],
)
def test_each_layout_heeds_a_flag_of_who_drove(tmp_path, keys):
    values = np.ones((3, 2)), np.zeros((3, 2)), [False, True, False]
    result = read("hdf5", save(tmp_path / "a.hdf5", dict(zip(keys, values, strict=True))))
    assert result.all("expert").tolist() == [False, True, False]


def test_a_later_file_may_use_fewer_choices_than_its_task(tmp_path, start_server):
    server = with_python(start_server("--launcher", "none"))

    def run(actions, *flags):
        path = save(tmp_path / f"{actions}.h5", {"actions": actions, "observations": np.ones((len(actions), 2))})
        return server.cli("import", path, "--task", "t", *flags, check=False).stderr

    run([0, 2], "--choices", "left,right,up,down")
    run([1, 0])
    run([3])
    assert "its action has 5 choices, but the task's has 4" in run([4])
    assert "its action has 2 choices" in run([1], "--choices", "up,down")
    assert "integer from 0 to 1" in run([2], "--choices", "left,right")
    assert [row["action"] for row in server.operator.rows("t")] == [0, 2, 1, 0, 3]
