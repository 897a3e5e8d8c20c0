"""Minari's layout in HDF5. tests/interop has datasets that Minari itself writes, in each of its storages."""

import json

import h5py
import numpy as np
import pytest
from recordings import read, refusal

BOX = {"type": "Box", "dtype": "float32", "shape": [2], "low": [-1, -1], "high": [1, 1]}
METADATA = {
    "total_episodes": 11,
    "observation_space": json.dumps({"type": "Tuple", "subspaces": [BOX, {"type": "Discrete", "start": 0, "n": 2}]}),
    "action_space": json.dumps({"type": "Discrete", "start": 5, "n": 12}),
}


def dataset(folder, attributes=()):
    (folder / "data").mkdir()
    with h5py.File(folder / "data/main_data.hdf5", "w") as file:
        file.attrs.update(attributes)
        for number in range(11):
            file[f"episode_{number}/observations/_index_0"] = [[number, 0], [number, 1], [99, 99]]
            file[f"episode_{number}/observations/_index_1"] = [1, 0, 0]
            file[f"episode_{number}/actions"] = [5 + number, 5]
    if not attributes:
        (folder / "data/metadata.json").write_text(json.dumps(METADATA))
    return folder


def test_any_of_its_paths_and_metadata_in_the_files_attributes(tmp_path):
    dataset(tmp_path, METADATA)
    for path in (tmp_path, tmp_path / "data", tmp_path / "data/main_data.hdf5"):
        result = read("hdf5", path)
        assert result.all("action")[::2].tolist() == list(range(11)) and result.action["names"][0] == "5"
        assert result.all("observation.state")[-2:].tolist() == [[10, 0, 0, 1], [10, 1, 1, 0]]


def test_a_value_outside_its_space_and_a_lost_episode_are_refused(tmp_path):
    path = dataset(tmp_path) / "data/main_data.hdf5"
    with h5py.File(path, "a") as file:
        file["episode_10/actions"][:] = np.array([5, 17])
    assert f"{path}: episode_10: actions holds a value that is not in its space" in refusal("hdf5", tmp_path)
    with h5py.File(path, "a") as file:
        del file["episode_10"]
    assert "has 10 episodes, but its metadata says 11" in refusal("hdf5", tmp_path)


def test_a_damaged_space_is_named(tmp_path):
    (tmp_path / "main_data.hdf5").touch()
    (tmp_path / "metadata.json").write_text('{"action_space": "{", "observation_space": "{}"}')
    assert "its metadata's action_space: Expecting" in refusal("hdf5", tmp_path)


def with_infos(folder, **infos):
    with h5py.File(dataset(folder) / "data/main_data.hdf5", "a") as file:
        for episode in file.values():
            episode.update({f"infos/{key}": values for key, values in infos.items()})
    return folder


@pytest.mark.parametrize("flags", [[True, False, True], [0, 1]], ids=["after the reset's", "one a step"])
def test_a_flag_in_the_infos_says_who_drove(tmp_path, flags):
    with_infos(tmp_path, is_intervention=flags, clutch=[0, 1, 0], time=["a", "b", "c"])
    assert read("hdf5", tmp_path).all("expert").tolist() == [False, True] * 11
    assert read("hdf5", tmp_path, "--expert=clutch").all("expert").tolist() == [True, False] * 11
    assert read("hdf5", tmp_path, "--expert=all").all("expert").all()
    assert "have no pedal, only: infos/clutch" in refusal("hdf5", tmp_path, "--expert=pedal")


def test_a_flag_that_does_not_line_up_is_refused(tmp_path):
    assert "infos/intervened has 1 entries, but there are 2" in refusal("hdf5", with_infos(tmp_path, intervened=[1]))


def test_the_label_is_what_the_expert_did_and_not_what_the_policy_offered(tmp_path):
    result = read("hdf5", with_infos(tmp_path, is_intervention=[0, 0, 1], teleop_action=[0, 0, 8]))
    assert result.all("action")[-2:].tolist() == [10, 3] and "infos/teleop_action" in result.notes
