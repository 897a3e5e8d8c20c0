"""Running policies and recording."""

import json

import numpy as np
import pytest
from harness import vector_spec

import dirk


def train(task):
    """Clones action = state[0] - state[1]."""
    states = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 2))
    task.upload(states, states[:, 0] - states[:, 1], expert=True)
    task.wait(round=task.advance().round + 1)


def test_the_policy_is_the_same_from_the_robot_a_file_and_the_cli(server, task, tmp_path):
    train(task)
    path = tmp_path / "policy.safetensors"
    path.write_bytes(task.policy_file())
    with task.robot() as robot:
        assert (robot.begin(), robot.policy_format, robot.policy_file) == (1, "dirk", path.read_bytes())
        action = robot.act([0.25, -0.25])
    assert action.dtype == np.float32 and action == pytest.approx([0.5], abs=0.1)
    assert task.policy(1)([0.25, -0.25]) == action
    server.stop()

    policy = dirk.Policy(path)
    assert policy.info["task"] == "t"
    assert policy.act({"state": np.array([0.25, 9, -0.25], np.float32)[::2], "note": "unused"}) == action
    assert np.float32(json.loads(server.cli("act", path, stdin='{"state": [0.25, -0.25]}\n').stdout)) == action
    for message, observation in [("has 3 values", [1, 2, 3]), ("finite", [np.inf, 0]), ("required", {})]:
        with pytest.raises(dirk.InvalidError, match=message):
            policy.act(observation)
    with pytest.raises(dirk.InvalidError):
        dirk.Policy(path.read_bytes()[:-1])
    with pytest.raises(dirk.Error, match="absent"):
        dirk.Policy(tmp_path / "absent")


def test_the_policy_changes_only_between_episodes(task, tmp_path):
    with task.robot(patience=60) as robot:
        assert (robot.begin(), robot.policy_file, robot.wait(0)) == (None, None, False)
        train(task)
        assert robot.wait()
        with pytest.raises(dirk.NotFoundError, match="no policy"):
            robot.act([0, 0])
        assert robot.begin() == 1
        assert task.publish(b"weights", format="onnx") == 2
        assert robot.act([0, 0]).shape == (1,)
        assert (robot.begin(), robot.policy_format, robot.policy_file) == (2, "onnx", b"weights")
        assert robot.save_policy(tmp_path / "policy").read_bytes() == b"weights"


def test_recorded_steps_become_a_rollout(server, client):
    spec = vector_spec()
    spec["observation"]["front"] = {"type": "image", "width": 16, "height": 8, "policy": False}
    frame = np.zeros((8, 16, 3), np.uint8)
    with client.create_task("t", spec).robot() as robot:
        robot.begin()
        robot.record({"state": [0.1, 2], "front": frame}, 0.5, reward=np.float32(1), time=0)
        refused = [
            ("uint8 of the shape", {"state": [0, 0], "front": frame.transpose(1, 0, 2)}, [0], {}),
            ("no such field", {"state": [0, 0], "stat": [0]}, [0], {}),
            ("action: has 2 values", [0, 0], [0, 0], {}),
            ("expert_action: has 0 values", [0, 0], [0], {"expert": True, "expert_action": []}),
        ]
        for message, observation, action, more in refused:
            with pytest.raises(dirk.InvalidError, match=message):
                robot.record(observation, action, time=1, **more)
        robot.record({"state": (3, 4), "front": None}, np.float32([1]), expert=True, expert_action=[0.1], time=2)
        assert robot.steps == 2
        name = robot.finish(success=True, expert_name="expert-1", meta={"lap": "1"})
    rollout = server.operator.get(f"/tasks/t/rollouts/{name}")
    assert rollout["observation"]["state"] == [[0.1, 2], [3, 4]]
    assert [frame is None for frame in rollout["observation"]["front"]] == [False, True]
    expected = {"action": [[0.5], [1]], "reward": [1, 0], "time": [0, 2], "success": True, "meta": {"lap": "1"}}
    assert {key: rollout[key] for key in expected} == expected
    [row] = server.operator.rows("t")
    assert (row["step"], row["action"], row["expert"], row["source"]) == (1, [0.1], "expert-1", "takeover")


def test_segments_share_an_episode(server, task):
    with task.robot() as robot:
        robot.begin()
        robot.record([0, 0], [0])
        robot.finish(continues=True, defer=True)
        robot.record([1, 1], [0])
        robot.finish()
    second, first = server.operator.get("/tasks/t/rollouts")["rollouts"]
    assert (second["episode"], second["first_step"]) == (first["episode"], 1)


def test_with_the_server_down_a_robot_starts_acts_and_loses_nothing(server, task, tmp_path):
    train(task)
    task.robot(spool=tmp_path).close()
    server.stop()
    with pytest.warns(RuntimeWarning, match="1 rollouts wait in"), task.robot(spool=tmp_path) as robot:
        assert (robot.begin(), robot.offline) == (1, True)
        assert "cannot reach the server" in robot.trouble
        robot.record([0, 0], robot.act([0, 0]))
        robot.finish(id="spooled")
        with pytest.raises(dirk.UnavailableError):
            robot.sync(0.1)
        assert (robot.unsent, robot.set_aside) == (1, 0)
    server.start()
    with task.robot(spool=tmp_path) as robot:
        robot.sync()
        assert (robot.offline, robot.trouble) == (False, None)
    assert server.operator.get("/tasks/t/rollouts/spooled")["policy"] == 1


def test_recorded_steps_are_dropped_only_on_request(task):
    def recording():
        robot = task.robot()
        robot.begin()
        robot.record([0, 0], [0])
        return robot

    with recording():
        pass
    with pytest.raises(KeyError), recording():
        raise KeyError
    recording()
    with recording() as robot:
        robot.discard()
    assert task.status().counts.rollouts == 3


@pytest.mark.parametrize("limit", [{"spool_mb": 0}, {"segment_mb": -1}, {"segment_mb": 1e6}, {"patience": -1}])
def test_a_senseless_limit_is_refused(task, limit):
    with pytest.raises(dirk.InvalidError):
        task.robot(**limit)
