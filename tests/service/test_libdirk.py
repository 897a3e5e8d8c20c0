"""libdirk as a robot uses it, against the real server."""

import base64
import io
import os
import random
import signal
import subprocess

import numpy as np
import pytest
from harness import BUILD, ROOT, rollout, vector_spec
from PIL import Image
from service.c_robot import (
    CAMERA,
    COMPILER,
    CONFLICT,
    F32,
    F64,
    FAILURE,
    IMAGE,
    INVALID,
    NOT_FOUND,
    RGB,
    STATE,
    SUCCESS,
    UNAUTHENTICATED,
    UNAVAILABLE,
    png,
    push,
    robots,
    stored,
    summaries,
    tensors,
    with_fields,
)


@pytest.fixture
def server(start_server):
    return start_server("--launcher", "none")


@pytest.fixture
def open_robot(tmp_path_factory):
    """Creates the task `t`, and opens robot-1 on it, in step with the server."""
    with robots(tmp_path_factory.getbasetemp()) as start_robot:

        def start(server, spec=None, env=None, retry=0, patience=60):
            server.operator.put("/tasks/t", spec or vector_spec(loop={"rollouts_per_round": 100}))
            env = env or server.client_env(server.user("robot-1", "robot").token)
            return start_robot(env, retry=retry, patience=patience)

        yield start


def test_a_takeover_arrives_with_everything_that_was_recorded(server, open_robot):
    robot = open_robot(server)
    robot("begin")
    robot.record(time=[0.0])
    robot.record(action=[0.75], expert=True, expert_action=[0.25], reward=[2], time=[0.5])
    robot.record(action=[-3], expert=True, time=[1.5])
    name = robot("finish", result=FAILURE, expert_name="expert-1", meta=["site", "lab é"]).rollout

    steps = stored(server, name)
    assert steps["action"] == [[0.5], [0.75], [-3]]
    assert (steps["reward"], steps["time"], steps["expert"]) == ([0, 2, 0], [0, 0.5, 1.5], [False, True, True])
    [summary] = summaries(server)
    assert (summary["robot"], summary["success"], summary["meta"]) == ("robot-1", False, {"site": "lab é"})
    rows = [(row["step"], row["action"], row["expert"], row["source"]) for row in server.operator.rows("t")]
    assert rows == [(1, [0.25], "expert-1", "takeover"), (2, [-3], "expert-1", "takeover")]


def test_values_keep_their_precision(server, open_robot):
    robot = open_robot(server)
    robot("begin")
    robot.record()
    robot.record(observation=[["state", F64, [0.1, 1e-300]]])
    arrived = tensors(server, robot("finish").rollout)
    assert arrived["action"].dtype == np.float32
    assert arrived["observation.state"].tolist() == [[1, 2], [0.1, 1e-300]]
    assert set(arrived) == {"action", "observation.state"}


def test_a_discrete_action_is_an_index(server, open_robot):
    robot = open_robot(server, vector_spec() | {"action": {"type": "discrete", "names": ["left", "right"]}})
    robot("begin")
    for bad in (2, -1, 0.5):
        assert "index from 0 to 1" in robot.record(INVALID, action=[bad]).message
    robot.record(action=[1], expert=True, expert_action=[0], action_type=F64)
    steps = stored(server, robot("finish").rollout)
    assert (steps["action"], steps["expert_action"]) == ([1], [0])


def test_frames_are_pixels_or_files_or_absent(server, open_robot):
    robot = open_robot(server, with_fields(front=CAMERA, rear=CAMERA | {"optional": True}))
    robot("begin")
    assert "front: an episode's first step needs a frame" in robot.record(INVALID).message
    robot.record(observation=[STATE, ["front", RGB, [200, 30, 30] * 32]])
    robot.record()
    robot.record(observation=[STATE, ["front", IMAGE, list(png())]])
    robot.record(observation=[STATE, ["front", IMAGE, []]])
    observation = stored(server, robot("finish").rollout)["observation"]
    first, second, third, fourth = observation["front"]
    assert np.abs(np.asarray(Image.open(io.BytesIO(base64.b64decode(first))), int) - [200, 30, 30]).max() < 6
    assert (second, base64.b64decode(third), fourth) == (None, png(), None)
    assert "rear" not in observation


def test_bad_steps_name_their_cause_and_leave_no_trace(server, open_robot):
    frame = ["front", IMAGE, list(png())]
    bad_steps = [
        ({"action": [1, 2]}, "action: has 2 values"),
        ({"action": ["nan"]}, "action: value 0 is nan"),
        ({"action": [1e39], "action_type": F64}, "F32's range"),
        ({"action_type": RGB}, "action: must be F32 or F64"),
        ({"expert_action": [1]}, "expert_action: needs expert"),
        ({"expert": True, "expert_action": ["inf"]}, "expert_action: value 0"),
        ({"reward": ["nan"]}, "reward: value 0"),
        ({"time": [1]}, "time: must be on every step or on none"),
        ({"observation": []}, "observation.state: is required"),
        ({"observation": [STATE, STATE]}, "observation.state: is given twice"),
        ({"observation": [STATE, ["stat", F32, [1]]]}, "observation.stat: the task's spec has no such field"),
        ({"observation": [["state", F64, [1]]], "reward": [5]}, "observation.state: has 1 values"),
        ({"observation": [["state", F64, [1, 2]], frame, ["extra", F32, [1]]]}, "extra: must be on every step"),
        ({"observation": [STATE, ["front", RGB, [0] * 95]]}, "front: has 95 bytes"),
        ({"observation": [STATE, ["front", F32, [0]]]}, "front: must be RGB pixels"),
        ({"observation": [STATE, ["front", IMAGE, list(png((4, 8)))]]}, "observation.front"),
        ({"observation": [STATE, ["front", IMAGE, list(png()[:50])]], "expert": True}, "front: damaged PNG"),
    ]
    robot = open_robot(server, with_fields(front=CAMERA, extra={"type": "vector", "size": 1, "optional": True}))
    random.Random(0).shuffle(bad_steps)
    for name in ("clean", "disturbed"):
        robot("begin")
        for index, (fields, cause) in enumerate(bad_steps):
            robot.record(observation=[["state", F32, [index, 0]], *[frame][index % 3 :]])
            if name == "disturbed":
                result = robot.record(INVALID, **fields)
                assert cause in result.message and result.message.startswith(f"step {index + 1}: ")
        robot("finish", id=name)
    clean, disturbed = tensors(server, "clean"), tensors(server, "disturbed")
    assert {key: value.tobytes() for key, value in clean.items()} == {k: v.tobytes() for k, v in disturbed.items()}


def test_steps_are_only_dropped_on_request(server, open_robot):
    robot = open_robot(server)
    assert "begin one first" in robot.record(CONFLICT).message
    robot("begin")
    assert "needs a step" in robot("finish", INVALID).message
    robot.record()
    assert robot("begin", CONFLICT).steps == 1
    for outcome in (
        {"id": "a/b"},
        {"expert_source": "guess"},
        {"expert_name": "a\nb"},
        {"meta": ["key"]},
        {"result": 7},
    ):
        assert robot("finish", INVALID, **outcome).steps == 1
    assert robot("discard").steps == 0
    robot.episode(defer=True)
    robot("begin")
    robot.record()
    robot("close")
    assert [(summary["steps"], summary["success"]) for summary in summaries(server)] == [(1, None)] * 2


def test_segments_make_one_episode(server, open_robot):
    robot = open_robot(server, with_fields(front=CAMERA))
    robot("begin")
    robot.record(observation=[STATE, ["front", IMAGE, list(png())]])
    robot.record()
    robot("finish", continues=True)
    robot.record(expert=True)
    robot("finish", result=SUCCESS)
    first, second = summaries(server)
    assert first["episode"] and first["episode"] == second["episode"]
    assert (first["first_step"], second["first_step"], second["source"]) == (0, 2, "takeover")
    assert server.operator.status("t")["progress"]["collected"] == 1


def test_the_policy_and_the_spec_change_only_when_an_episode_begins(server, open_robot):
    robot = open_robot(server)
    assert robot("begin").policy == 0
    assert "had no policy" in robot("act", NOT_FOUND, size=1).message
    assert not robot("wait", seconds=0.05).arrived
    robot.send("wait", seconds=60)
    push(server, b"first")
    result = robot.receive()
    assert (result.arrived, result.policy) == (True, 0)

    result = robot("begin")
    assert (result.policy, result.format, result.file) == (1, "onnx", "first")
    assert '"onnx", which the robot must run itself' in robot("act", INVALID, size=1).message
    assert not robot("wait", seconds=0.05).arrived
    push(server, b"second")
    server.operator.put("/tasks/t", with_fields(extra={"type": "vector", "size": 1, "optional": True}))
    assert "extra" not in robot.record().spec
    epoch = stored(server, robot("finish").rollout)["epoch"]
    assert epoch == server.operator.status("t")["epoch"]
    result = robot.episode()
    assert result.file == "second" and "extra" in result.spec

    server.operator.post("/tasks/t/pins", {"robot": "robot-1", "policy": 1})
    robot("begin")
    robot.record(expert=True)
    assert robot("finish").policy == 1
    assert [summary["policy"] for summary in summaries(server)] == [1, 2, None]  # no policy drove the demonstration


def test_a_damaged_policy_is_reported_and_the_old_one_stays(server, open_robot):
    robot = open_robot(server)
    push(server, b"first")
    robot("begin")
    push(server, b"not a policy", "dirk")
    result = robot("begin", INVALID)
    assert result.message.startswith("policy 2: ") and result.file == "first"
    robot.record()


def test_it_runs_a_trained_policy(start_server, open_robot):
    server = start_server()
    robot = open_robot(server, vector_spec(learner={"updates": 200, "members": 1}))
    server.operator.put("/tasks/t/rollouts/demonstration", rollout(expert=True))
    server.operator.post("/tasks/t/advance")
    assert robot("wait", seconds=120).arrived
    robot("begin")
    assert robot("act", observation=[["state", F32, [1, 0.5]]], size=1).action == pytest.approx(0.25, abs=0.05)
    assert "room for 2" in robot("act", INVALID, observation=[STATE], size=2).message


def test_with_the_server_down_it_keeps_its_policy_and_its_rollouts(server, open_robot):
    robot = open_robot(server)
    push(server, b"first")
    robot("begin")
    server.stop()
    names = [robot.episode().rollout for _ in range(2)]
    result = robot("wait", UNAVAILABLE, seconds=0.1)
    assert (result.offline, result.file, result.unsent) == (True, "first", 2)
    server.start()
    result = robot.episode()
    assert (result.offline, result.unsent) == (False, 0)
    assert [summary["id"] for summary in summaries(server)] == [*names, result.rollout]


def test_a_hung_server_does_not_hold_up_an_episode(server, open_robot):
    robot = open_robot(server, retry=600, patience=0.2)
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)  # its threads run on for a moment after the signal is sent
    try:
        assert robot("begin").offline
        robot.record()
        assert robot("finish").unsent == 1
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_an_upload_and_a_wait_outlast_a_restart_on_another_port(server, open_robot):
    robot, waiter = (open_robot(server, env=server.env, retry=60) for _ in range(2))
    robot("begin")
    robot.record()
    waiter.send("wait", seconds=60)
    server.kill()
    robot.send("finish")
    server.port = 0
    server.start()
    robot.receive()
    assert robot("sync", seconds=60).rollout == summaries(server)[0]["id"]
    push(server, b"first")
    assert waiter.receive().arrived


def test_opening_and_beginning_say_what_is_wrong(server, open_robot):
    robot = open_robot(server)
    [token] = (token for token in server.operator.get("/tokens")["tokens"] if token["name"] == "robot-1")
    robot("close")
    assert "nothing" in robot("open", NOT_FOUND, task="nothing").message
    robot("open", INVALID, task="t/rollouts")
    robot("open", task="t", patience=60)
    server.operator.ok("DELETE", f"/tokens/{token['id']}")
    robot("begin", UNAUTHENTICATED)


def test_the_example_builds_against_an_installed_library_and_learns(start_server, tmp_path):
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    install = ["make", "--assume-old=all", "install", f"BUILD={BUILD}", f"DESTDIR={tmp_path}", "PREFIX=/opt/dirk"]
    subprocess.run(install, cwd=ROOT, env=env, check=True)
    library = tmp_path / "opt/dirk/lib"
    env |= {"PKG_CONFIG_PATH": str(library / "pkgconfig"), "PKG_CONFIG_SYSROOT_DIR": str(tmp_path)}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "dirk"], env=env, text=True).split()
    program = tmp_path / "robot"
    strict = ["-std=c99", "-Wall", "-Wpedantic", "-Werror"]
    subprocess.run([*COMPILER, *strict, ROOT / "examples/robot.c", "-o", program, *flags, "-lm"], check=True)

    server = start_server()
    spec = vector_spec(action=2, learner={"updates": 500, "members": 1})
    server.operator.put("/tasks/reach", spec | {"observation": {"position": {"type": "vector", "size": 2}}})
    run = {"env": server.env | {"LD_LIBRARY_PATH": str(library)}, "cwd": tmp_path, "check": True}
    subprocess.run([program], **run)
    server.cli("advance", "reach")
    server.operator.until("reach", policy=1)
    subprocess.run([program], **run)
    driven = server.operator.get("/tasks/reach/rollouts?policy=1")["rollouts"]
    assert [summary["success"] for summary in driven] == [True] * 8
