"""dirk's exports, read by each format's own loader and held against the server's rows."""

import datasets
import minari
import numpy as np
import pytest
from exports import expected_episodes, export, fill_task, pixels
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from recordings import with_python
from robomimic.utils import obs_utils
from robomimic.utils.dataset import SequenceDataset


@pytest.fixture(params=["continuous", "discrete"])
def server(start_server, request):
    server = with_python(start_server("--launcher", "none"))
    fill_task(server, request.param == "discrete")
    return server


def assert_same(server, row, state, front, action):
    assert np.allclose(state, row["observation"]["state"], rtol=1e-7, atol=0)
    assert np.allclose(np.ravel(action), np.ravel(row["action"]), rtol=1e-7, atol=0)
    assert np.array_equal(front, pixels(server, row))


def test_lerobot(server, tmp_path):
    export(server, "lerobot", tmp_path / "out")
    dataset = LeRobotDataset("local/t", root=tmp_path / "out")
    episodes = expected_episodes(server)
    rows = [(number, row) for number, episode in enumerate(episodes) for row in episode]
    assert (len(dataset), dataset.num_episodes, dataset.fps) == (len(rows), len(episodes), 15)
    for index, (number, row) in enumerate(rows):
        item = dataset[index]
        front = (item["observation.images.front"].permute(1, 2, 0) * 255).round().byte().numpy()
        assert_same(server, row, item["observation.state"].numpy(), front, item["action"].numpy())
        assert (item["episode_index"], item["task"]) == (number, "t" if number else "Stack the cups")
    actions = np.array([np.ravel(row["action"]) for _, row in rows])
    expected = {"mean": actions.mean(0), "std": actions.std(0), "max": actions.max(0), "q50": np.median(actions, 0)}
    for name, values in expected.items():
        assert np.allclose(dataset.meta.stats["action"][name], values)
    assert dataset.meta.stats["observation.images.front"]["mean"][1, 0, 0] == pytest.approx(100 / 255, abs=0.01)

    plain = datasets.Dataset.from_parquet(str(tmp_path / "out/data/chunk-000/file-000.parquet"))
    assert plain[0]["observation.images.front"].size == (48, 32)

    chunked = LeRobotDataset("local/t", root=tmp_path / "out", delta_timestamps={"action": [0, 1 / 15, 2 / 15]})
    assert chunked[5]["action_is_pad"].tolist() == [False, False, True]  # the takeover ends, and the policy drives on
    assert len(delete_episodes(dataset, [0], tmp_path / "fewer", "local/fewer")) == len(rows) - len(episodes[0])


def test_minari(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    export(server, "minari", tmp_path / "cups-v1")
    dataset, episodes = minari.load_dataset("cups-v1"), expected_episodes(server)
    assert (dataset.total_episodes, dataset.total_steps) == (len(episodes), sum(map(len, episodes)))
    assert dataset.spec.dataset_id in minari.list_local_datasets()
    for loaded, rows in zip(dataset.iterate_episodes(), episodes, strict=True):
        assert len(loaded.actions) == len(loaded.observations["state"]) - 1 == len(rows)
        for step, row in enumerate(rows):
            seen = {name: values[step] for name, values in loaded.observations.items()}
            assert seen in dataset.observation_space and loaded.actions[step] in dataset.action_space
            assert_same(server, row, seen["state"], seen["front"], loaded.actions[step])
    assert dataset[0].rewards.tolist() == [0, 1, 2, 3, 4] and dataset[0].terminations[-1]
    assert dataset[1].observations["state"][-1, 1] == -13 and dataset[1].truncations.tolist() == [False, True]


def test_robomimic(server, tmp_path):
    export(server, "robomimic", tmp_path / "out.hdf5")
    obs_utils.initialize_obs_modality_mapping_from_dict({"low_dim": ["state"], "rgb": ["front"]})
    options = {"obs_keys": ["state", "front"], "dataset_keys": ["actions", "rewards", "dones"], "load_next_obs": False}
    dataset = SequenceDataset(str(tmp_path / "out.hdf5"), **options)
    rows = [row for episode in expected_episodes(server) for row in episode]
    assert len(dataset) == len(rows)
    for index, row in enumerate(rows):
        item = dataset[index]
        assert_same(server, row, item["obs"]["state"][0], item["obs"]["front"][0], item["actions"])
    assert len(SequenceDataset(str(tmp_path / "out.hdf5"), filter_by_attribute="takeover", **options)) == 3
