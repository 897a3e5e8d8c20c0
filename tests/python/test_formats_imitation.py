import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from recordings import read, refusal

from dirk.formats import columns

OBSERVATIONS = np.arange(24, dtype=np.float32).reshape(12, 2)
WITH_ACTIONS = OBSERVATIONS[[0, 1, 2, 4, 5, 7, 8, 9, 10]]


class Tripwire:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("order", "CF")
def test_each_episodes_last_observation_is_dropped_and_infos_stay_shut(tmp_path, monkeypatch, order):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 50)
    infos = np.array([Tripwire(tmp_path / "ran")] * 9)
    observations = np.asarray(OBSERVATIONS, order=order)
    np.savez_compressed(tmp_path / "a", obs=observations, acts=np.arange(9) % 3, indices=[3, 5], infos=infos)
    result = read("imitation", tmp_path / "a.npz")
    assert result.lengths == [3, 2, 4] and np.array_equal(result.all("observation.state"), WITH_ACTIONS)
    assert result.action == {"type": "discrete", "names": ["0", "1", "2"]}
    assert not (tmp_path / "ran").exists()


def test_pickles_are_refused_with_what_to_do(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([Tripwire(tmp_path / "ran")]))
    np.savez(tmp_path / "b", obs=np.array([Tripwire(tmp_path / "ran")] * 2), acts=[0])
    assert all("serialize" in refusal("imitation", tmp_path / name) for name in ("a.pkl", "b.npz"))
    assert not (tmp_path / "ran").exists()


def test_observations_that_do_not_line_up_are_refused(tmp_path):
    np.savez(tmp_path / "a", obs=OBSERVATIONS[:9], acts=np.zeros(9), indices=[3, 5])
    assert "obs has 9 entries, but 9 actions in 3 episodes need 12" in refusal("imitation", tmp_path / "a.npz")


def test_a_folder_of_daggers_rounds(tmp_path):
    observations = [part.tolist() for part in np.split(OBSERVATIONS, [4, 7])]
    table = pa.table({"obs": observations, "acts": [[[0.5]] * 3, [[1.5]] * 2, [[2.5]] * 4]})
    for number, part in enumerate([table[:2], table[2:]]):
        folder = tmp_path / f"round-00{number}/dagger-demo-0.npz"
        folder.mkdir(parents=True)
        (folder / "state.json").write_text(json.dumps({"_data_files": [{"filename": "data.arrow"}]}))
        with pa.ipc.new_stream(folder / "data.arrow", table.schema) as writer:
            writer.write_table(part)
    result = read("imitation", tmp_path)
    assert result.lengths == [3, 2, 4] and np.array_equal(result.all("observation.state"), WITH_ACTIONS)
    assert [rollout.name for rollout in result.rollouts] == ["episode_0", "episode_1", "episode_0"]
