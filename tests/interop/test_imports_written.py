"""Recordings made by each format's own writer, read by dirk."""

import json
import warnings

import datasets
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from minari.data_collector import DataCollector, EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from recordings import RED, near, picture, read
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore


def shade(step):
    return (20 + 12 * step, 128, 230 - 12 * step)


@pytest.mark.parametrize("kind", ["video", "image"])
def test_lerobot(tmp_path, kind):
    features = {
        "action": {"dtype": "float32", "shape": (2,), "names": ["pan.pos", "lift.pos"]},
        "observation.state": {"dtype": "float32", "shape": (2,), "names": None},
        "observation.touch": {"dtype": "float32", "shape": (2, 3), "names": None},
        "observation.images.top": {"dtype": kind, "shape": (64, 96, 3), "names": ["height", "width", "channels"]},
        "intervention": {"dtype": "bool", "shape": (1,), "names": None},
    }
    dataset = LeRobotDataset.create("local/a", 30, features, root=tmp_path / "a", use_videos=kind == "video")
    for number, steps in enumerate([range(5), range(5, 12), range(12, 15)]):
        for step in steps:
            frame = {"action": np.float32([step, 1]), "observation.state": np.float32([step / 2, 0])}
            frame |= {"observation.touch": np.arange(6, dtype=np.float32).reshape(2, 3)}
            frame |= {"observation.images.top": picture(shade(step), 96, 64), "intervention": np.array([step % 4 == 0])}
            dataset.add_frame(frame | {"task": f"Task {number}"})
        dataset.save_episode()
    dataset.finalize()
    result = read("lerobot", tmp_path / "a")
    assert result.lengths == [5, 7, 3] and result.all("action")[:, 0].tolist() == list(range(15))
    assert result.action["names"] == ["pan.pos", "lift.pos"] and result.header["spec"]["fps"] == 30
    assert result.all("observation.touch")[14].tolist() == list(range(6))
    assert np.flatnonzero(result.all("expert")).tolist() == [0, 4, 8, 12]
    assert near(result.colours("top"), [shade(step) for step in range(15)], 5)
    assert json.loads(result.rollouts[2].metadata["meta"]) == {"task": "Task 2"}


def save_minari(folder, observation_space, action_space, observations, actions, **options):
    storage = MinariStorage.new(folder / "data", observation_space, action_space, **options)
    ends = {"rewards": [0.0, 1.0, 2.0], "terminations": [False, False, True], "truncations": [False] * 3}
    storage.update_episodes([EpisodeBuffer(observations=observations, actions=actions, **ends)] * 11)
    return read("hdf5", folder)


@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("storage", ["hdf5", "arrow", "parquet"])
def test_minari_dicts_and_images(tmp_path, storage, jpeg):
    box, images = spaces.Box(-9, 9, (2,)), np.stack([picture(shade(step)) for step in range(4)])
    images[3, :9] = 0  # so that the JPEGs differ in length
    space = {"front": spaces.Box(0, 255, (32, 48, 3), np.uint8), "side": spaces.Box(0, 255, (32, 48), np.uint8)}
    space |= {"arm": spaces.Tuple([box, spaces.Discrete(3, start=1)]), "mission": spaces.Text(9)}
    arm = (np.arange(8, dtype=np.float32).reshape(4, 2), np.array([1, 3, 2, 1]))
    observations = {"arm": arm, "front": images, "mission": ["go"] * 4, "side": np.full((4, 32, 48), 70, np.uint8)}
    options = {"data_format": storage, "jpeg_encoding": jpeg}
    result = save_minari(
        tmp_path, spaces.Dict(space), spaces.Discrete(3, start=-1), observations, np.array([1, -1, 0]), **options
    )
    assert result.lengths == [3] * 11 and set(result.fields) == {"arm", "front", "side"}
    assert result.action == {"type": "discrete", "names": ["-1", "0", "1"]} and result.all("action")[:3].tolist() == [
        2,
        0,
        1,
    ]
    assert result.all("observation.arm")[:3].tolist() == [[0, 1, 1, 0, 0], [2, 3, 0, 0, 1], [4, 5, 0, 1, 0]]
    assert near(result.colours("front")[:3], [shade(step) for step in range(3)], 3)
    assert near(result.colours("side")[0], [70] * 3, 1) and result.all("reward")[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
def test_minari_bounds_and_combined_choices(tmp_path, storage):
    box, states = spaces.Box(np.float32([-1, -np.inf]), np.float32([2, np.inf])), np.ones((4, 2), np.float32)
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    result = save_minari(tmp_path / "a", box, box, states, states[:3] / 2, data_format=storage)
    assert result.action == {"type": "continuous", "size": 2, "low": [-1, None], "high": [2, None]}
    assert result.fields == {"state": {"type": "vector", "size": 2}}
    choices = np.array([[0, 2], [1, 0], [1, 2]])
    result = save_minari(tmp_path / "b", box, spaces.MultiDiscrete([2, 3]), states, choices, data_format=storage)
    assert [result.action["names"][index] for index in result.all("action")[:3]] == ["0 2", "1 0", "1 2"]


@pytest.mark.parametrize("storage", ["hdf5", "arrow", "parquet"])
def test_takeovers_that_minaris_collector_recorded(tmp_path, monkeypatch, storage):
    class Takeovers(gymnasium.Wrapper):
        def reset(self, **options):
            self.steps = 0
            return self.env.reset(**options)[0], {"is_intervention": False, "teleop_action": np.float32([0])}

        def step(self, action):
            self.steps += 1
            action = np.float32([self.steps / 4]) if self.steps in (2, 3) else action
            return *self.env.step(action)[:4], {"is_intervention": self.steps in (2, 3), "teleop_action": action}

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = DataCollector(Takeovers(gymnasium.make("Pendulum-v1")), record_infos=True, data_format=storage)
    env.reset()
    for _ in range(4):
        env.step(np.float32([-1]))
    with warnings.catch_warnings(action="ignore"):  # of the author and the like
        env.create_dataset("takeovers-v0")
    result = read("hdf5", tmp_path / "takeovers-v0")
    assert result.all("expert").tolist() == [False, True, True, False]
    assert result.all("action").tolist() == [[-1], [0.5], [0.75], [-1]]


def test_imitations_hugging_face_dataset(tmp_path):
    observations = [np.stack([picture(shade(step)) for step in range(count + 1)]) for count in (2, 3)]
    columns = {"obs": observations, "acts": [np.array([0, 1]), np.array([2, 1, 0])], "terminal": [True, False]}
    columns |= {"infos": [["{}"] * 2, ["{}"] * 3], "rews": [np.ones(2), np.ones(3)]}
    datasets.Dataset.from_dict(columns).save_to_disk(tmp_path / "a", num_shards=2)
    result = read("imitation", tmp_path / "a")
    assert result.all("action").tolist() == [0, 1, 2, 1, 0] and result.lengths == [2, 3]
    assert near(result.colours("state"), [shade(step) for step in (0, 1, 0, 1, 2)], 0)


@pytest.mark.parametrize("compression", [None, CompressionMode.MESSAGE, CompressionMode.STORAGE])
def test_a_bag_with_ros_own_message_definitions(tmp_path, compression):
    store = get_typestore(Stores.ROS2_JAZZY)

    def make(kind, *values):
        return store.types[kind.replace("/", "/msg/")](*values)

    header = make("std_msgs/Header", make("builtin_interfaces/Time", 1, 2), "base")
    still, none = make("geometry_msgs/Vector3", 0, 0, 0), np.empty(0)
    pose = make(
        "geometry_msgs/Pose", make("geometry_msgs/Point", 1, 2, 3), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
    )
    twist = make("geometry_msgs/Twist", make("geometry_msgs/Vector3", 0.5, 0, 0), still)
    point = make(
        "trajectory_msgs/JointTrajectoryPoint",
        np.array([0.1, 0.2]),
        none,
        none,
        none,
        make("builtin_interfaces/Duration", 0, 1),
    )
    spread = [
        make(f"geometry_msgs/{kind}WithCovariance", part, np.ones(36))
        for kind, part in (("Pose", pose), ("Twist", twist))
    ]
    messages = {
        "/odom": make("nav_msgs/Odometry", header, "wheel", *spread),
        "/joints": make("sensor_msgs/JointState", header, ["a", "b"], np.array([1.0, 2]), np.array([3.0, 4]), none),
        "/image": make("sensor_msgs/Image", header, 32, 48, "bgr8", 0, 144, picture(RED[::-1]).ravel()),
        "/cmd": make("geometry_msgs/TwistStamped", header, twist),
        "/arm": make("trajectory_msgs/JointTrajectory", header, ["a", "b"], [point]),
    }
    writer = Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        links = {
            topic: writer.add_connection(topic, each.__msgtype__, typestore=store) for topic, each in messages.items()
        }
        for step in range(6):
            for topic, message in messages.items():
                writer.write(
                    links[topic], 10**18 + step * 50_000_000, store.serialize_cdr(message, message.__msgtype__)
                )
    flags = ["--observation=/odom,/joints.position,/joints.velocity.b,/image", "--action=/cmd.twist.linear.x,/arm"]
    result = read("mcap", tmp_path / "bag", *flags)
    assert result.all("action").tolist() == [[0.5, 0.1, 0.2]] * 6 and result.header["spec"]["fps"] == 20
    assert result.all("observation.odom")[0].tolist() == [1, 2, 3, 0, 0, 0, 1, 0.5, 0, 0, 0, 0, 0]
    assert result.fields["joints"]["names"] == ["position.a", "position.b", "velocity.b"]
    assert near(result.colours("image")[0], RED, 0)
