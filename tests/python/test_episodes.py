"""A robot's policy goes through an episode as its training did, whoever drives and wherever a segment is cut."""

import numpy as np
import pytest
import safetensors.numpy
from training import MANUAL, train

CAMERA = {"type": "image", "width": 8, "height": 6}
STATE = {"type": "vector", "size": 1}


def create(client, name, observation, **learner):
    action = {"type": "continuous", "size": 1}
    learner = {"members": 1, "updates": 5, "hidden": [8]} | learner
    return client.create_task(name, {"observation": observation, "action": action, "loop": MANUAL, "learner": learner})


def observe(steps=8):
    """The camera is slower than the steps."""
    rng = np.random.default_rng(0)
    frames = [None if step % 4 else rng.integers(256, size=(6, 8, 3), dtype=np.uint8) for step in range(steps)]
    return [{"state": rng.normal(size=1), "front": frame} for frame in frames]


def demonstrate(task, cuts=()):
    with task.robot(patience=30) as robot:
        robot.begin()
        for step, observation in enumerate(observe()):
            if step in cuts:
                robot.finish(continues=True)
            robot.record(observation, [np.sin(step)], expert=True)
        robot.finish()


def test_an_optional_camera_holds_its_frame_through_a_segment_without_a_new_one(server, client):
    trained = []
    for name, cuts in [("whole", ()), ("cut", (1, 2, 3, 6))]:
        demonstrate(create(client, name, {"state": STATE, "front": CAMERA | {"optional": True}}), cuts)
        trained.append(safetensors.numpy.load(train(server.operator, name))["member.0.camera.0.0.weight"])
    np.testing.assert_array_equal(*trained)


@pytest.mark.parametrize("learner", [{}, {"history": {"steps": 3}}])
@pytest.mark.parametrize("acts_for_the_expert", [False, True])
def test_the_policy_sees_each_of_an_experts_steps_once(server, client, learner, acts_for_the_expert):
    task = create(client, "t", {"state": STATE, "front": CAMERA}, **learner)
    demonstrate(task)
    train(server.operator)
    alone = task.policy()
    with task.robot(patience=30) as robot:
        robot.begin()
        for step, observation in enumerate(observe()):
            action, expert = alone.act(observation), step in (0, 3, 4)
            if acts_for_the_expert or not expert:
                assert robot.act(observation) == action
            robot.record(observation, action, expert=expert)


def test_an_experts_step_drops_the_rest_of_a_chunk(server, client):
    task = create(client, "t", {"state": STATE, "front": CAMERA | {"policy": False}}, chunk={"steps": 4, "execute": 4})
    demonstrate(task)
    train(server.operator)
    seen, alone = observe(), task.policy()
    with task.robot(patience=30) as robot:
        robot.begin()
        for step in range(3):
            robot.record(seen[step], robot.act(seen[step]), expert=step == 2)
        for observation in seen[3:]:
            action = robot.act(observation)
            assert action == alone.act(observation)
            robot.record(observation, action)
