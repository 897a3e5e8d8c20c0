"""The loop on LeRobot's own SO-101 follower and leader, whose servo buses and camera are simulated."""

import itertools
import sys
from unittest import mock

import numpy as np
import pytest
from harness import ROOT
from lerobot.cameras.opencv import OpenCVCameraConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.utils import build_dataset_frame, hw_to_dataset_features
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig, so_follower
from lerobot.teleoperators.so_leader import SO101Leader, SO101LeaderConfig, so_leader
from lerobot.teleoperators.utils import TeleopEvents

import dirk
from dirk.adapters import lerobot

FPS = 100
POSE = [10.0, 20.0, 30.0, 40.0, 50.0, 60.0]
TAKEOVER = {TeleopEvents.IS_INTERVENTION: True}


def servo_bus(port, motors, calibration):
    """Servos that are at their goals at once."""
    bus = mock.MagicMock(motors=motors, is_connected=False, is_calibrated=True, pose=dict.fromkeys(motors, 0.0))
    bus.connect.side_effect = lambda: setattr(bus, "is_connected", True)
    bus.sync_read.side_effect = lambda register: dict(bus.pose)
    bus.sync_write.side_effect = lambda register, goals: bus.pose.update(goals)
    return bus


def place(arm, pose):
    arm.bus.pose.update(zip(arm.bus.motors, pose, strict=True))


@pytest.fixture
def follower(monkeypatch, tmp_path):
    camera = mock.MagicMock(**{"read_latest.return_value": np.full((48, 64, 3), (200, 30, 30), np.uint8)})
    monkeypatch.setattr(so_follower, "FeetechMotorsBus", servo_bus)
    monkeypatch.setattr(so_follower, "make_cameras_from_configs", lambda configs: dict.fromkeys(configs, camera))
    cameras = {"front": OpenCVCameraConfig(0, fps=FPS, width=64, height=48)}
    arm = SO101Follower(SO101FollowerConfig(port="simulated", cameras=cameras, calibration_dir=tmp_path))
    arm.connect()
    return arm


@pytest.fixture
def leader(monkeypatch, tmp_path):
    monkeypatch.setattr(so_leader, "FeetechMotorsBus", servo_bus)
    arm = SO101Leader(SO101LeaderConfig(port="simulated", calibration_dir=tmp_path))
    arm.connect()
    place(arm, POSE)
    return arm


@pytest.fixture
def task(client, follower):
    return client.create_task("arm", lerobot.spec(follower, FPS, loop={"rollouts_per_round": 100}))


def scripted(*events):
    return itertools.chain(events, itertools.repeat({})).__next__


def stay_at_zero(robot):
    return lambda fields: np.zeros(6)


def test_a_team_imports_its_dataset_and_then_drives_on_the_same_task(server, client, follower, leader, tmp_path):
    features = hw_to_dataset_features(follower.observation_features, "observation", use_video=False)
    features |= hw_to_dataset_features(follower.action_features, "action")
    dataset = LeRobotDataset.create("team/arm", FPS, features, root=tmp_path / "dataset", use_videos=False)
    for _ in range(5):
        seen = build_dataset_frame(features, follower.get_observation(), "observation")
        sent = build_dataset_frame(features, follower.send_action(leader.get_action()), "action")
        dataset.add_frame(seen | sent | {"task": "reach"})
    dataset.save_episode()
    dataset.finalize()
    server.env |= {"DIRK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "client/python")}
    server.env["DIRK_LIBRARY"] = dirk.native._library._name
    server.cli("import", tmp_path / "dataset", "--task", "arm")
    assert lerobot.spec(follower, FPS).items() <= client.task("arm").status().spec.items()

    place(follower, [0.0] * 6)
    with lerobot.Loop(client.task("arm"), follower, leader) as loop:
        loop.demonstrate(5 / FPS)
    steps = [(row["observation"]["state"], row["action"]) for row in server.operator.rows("arm")]
    assert len(steps) == 10 and steps[:5] == steps[5:]


def test_the_arm_is_shown_a_pose_and_then_goes_there_by_itself(client, follower, leader):
    spec = lerobot.spec(follower, FPS, learner={"updates": 200, "members": 1})
    spec["observation"]["front"]["policy"] = False
    task = client.create_task("arm", spec)
    with lerobot.Loop(task, follower, leader) as loop:
        with pytest.raises(dirk.NotFoundError, match="no policy"):
            loop.run(1)
        assert loop.demonstrate(0.2, meta={"task": "reach"}).expert_steps == 20
        loop.robot.sync()
        task.advance()
        assert loop.robot.wait(120)
        place(follower, [0.0] * 6)
        episode = loop.run(0.05)
    assert (episode.policy, episode.steps, episode.expert_steps) == (1, 5, 0)
    assert list(follower.bus.pose.values()) == pytest.approx(POSE, abs=1)


def test_a_takeover_eases_the_arm_to_the_leader_and_labels_from_there(server, task, follower, leader):
    task.publish(b"weights", format="act")
    events = scripted({}, *[TAKEOVER] * 5, {}, {TeleopEvents.SUCCESS: True})
    with lerobot.Loop(task, follower, leader, events=events, blend=3 / FPS, load_policy=stay_at_zero) as loop:
        episode = loop.run()
    rollout = server.operator.get(f"/tasks/arm/rollouts/{episode.rollout}")
    assert [action[0] for action in rollout["action"]] == [0, 2.5, 5, 7.5, 10, 10, 0]
    assert (rollout["success"], rollout["policy"], episode.expert_steps) == (True, 1, 2)
    rows = [(row["step"], row["action"], row["source"]) for row in server.operator.rows("arm")]
    assert rows == [(4, POSE, "takeover"), (5, POSE, "takeover")]


def test_a_move_that_the_robot_limits_is_kept_apart_from_what_was_meant(server, task, follower, leader):
    follower.config.max_relative_target = 15.0
    with lerobot.Loop(task, follower, leader) as loop:
        name = loop.demonstrate(1 / FPS).rollout
    assert server.operator.get(f"/tasks/arm/rollouts/{name}")["action"] == [[10, 15, 15, 15, 15, 15]]
    assert [row["action"] for row in server.operator.rows("arm")] == [POSE]


def test_a_rerecorded_episode_is_dropped_and_one_that_a_fault_ends_is_kept(task, follower, leader):
    with lerobot.Loop(task, follower, leader, events=scripted({}, {}, {"rerecord_episode": True})) as loop:
        assert loop.demonstrate().rollout is None
        leader.bus.sync_read.side_effect = [leader.bus.pose] * 3 + [ConnectionError("no status packet")]
        with pytest.raises(ConnectionError):
            loop.demonstrate()
    assert task.status().counts.steps == 3


def test_joints_are_matched_by_name_and_never_by_position(server, client, follower, leader):
    spec = lerobot.spec(follower, FPS)
    rename = {f"main_{key.removesuffix('.pos')}": key for key in reversed(spec["action"]["names"])}
    spec["action"]["names"] = list(rename)
    task = client.create_task("arm", spec)
    with pytest.raises(dirk.InvalidError, match=r"main_gripper.*gripper\.pos"):
        lerobot.Loop(task, follower, leader)
    with lerobot.Loop(task, follower, leader, rename=rename) as loop:
        loop.demonstrate(1 / FPS)
    assert [row["action"] for row in server.operator.rows("arm")] == [POSE[::-1]]

    spec["observation"]["front"]["width"] = 32
    with pytest.raises(dirk.InvalidError, match="32 x 48"):
        lerobot.Loop(client.create_task("other", spec), follower, leader, rename=rename)
