"""Gymnasium environments on the loop."""

import io

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Tuple
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image

import dirk
import dirk.gym

UNIT = Box(-1, 1, (2,))
QUICK = {"loop": {"rollouts_per_round": 1, "select": "all"}, "learner": {"updates": 20}}


class Toy(gymnasium.Env):
    """Five random observations an episode. It refuses an action outside its space."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 7}  # noqa: RUF012

    def __init__(self, observation_space=UNIT, action_space=UNIT, render_mode=None):
        self.observation_space, self.action_space, self.render_mode = observation_space, action_space, render_mode

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.seen = [self.observation_space.sample()]
        self.taken = []
        return self.seen[-1], {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.taken.append(action)
        self.seen.append(self.observation_space.sample())
        return self.seen[-1], 2.0, len(self.taken) == 5, False, {"is_success": np.True_}

    def render(self):
        return np.full((8, 16, 3), 50 * len(self.taken), np.uint8)


SPACES = {
    "shaped": (Box(-np.inf, np.inf, (2, 3), np.float64), Box(-0.4, 0.4, (2, 2))),
    "offset": (Discrete(4, start=-2), Discrete(3, start=-1)),
    "scalar": (Box(0, 1, ()), Box(-np.inf, np.inf, ())),
    "nested": (
        Dict({"arm/joints": UNIT, "mode": Discrete(3), "more": Dict(a=MultiBinary(2), b=Tuple([UNIT, Discrete(2)]))}),
        Dict(move=Box(np.float32([0, -np.inf]), np.float32([np.inf, 1])), gear=Box(1, 5, (1,), np.int32)),
    ),
    "combined": (Box(0, 255, (2, 2, 3), np.uint8), MultiDiscrete([2, 3], start=[5, -1])),
    "binary": (Tuple([Discrete(2), Discrete(5)]), MultiBinary(3)),
}


@pytest.mark.parametrize("name", SPACES)
def test_every_kind_of_space_goes_round_the_loop(client, name):
    env = Toy(*SPACES[name])
    env.action_space.seed(0)
    chosen, shown = env.action_space.sample(), []
    task = client.create_task("t", dirk.gym.spec(env, **QUICK))
    with dirk.gym.Robot(task, env, seed=0) as robot:
        assert robot.demonstrate(lambda observation: chosen).policy is None
        task.advance()
        task.wait(policy=1)
        episode = robot.run()
    assert (episode.steps, episode.reward, episode.success, episode.policy) == (5, 10, True, 1)
    assert data_equivalence(dirk.gym.policy(env, task.policy())(env.seen[0]), env.taken[0], exact=True)
    if task.status().spec["action"]["type"] == "discrete":
        assert np.array_equal(env.taken[0], chosen)

    def expert(observation):
        shown.append(observation)
        return chosen

    task.expert(dirk.gym.expert(env, expert)).serve(round=2)
    for observation in env.seen[:5]:
        assert any(data_equivalence(observation, other, exact=True) for other in shown)
    assert len(np.unique(task.dataset().action, axis=0)) == 1


def test_the_spec_follows_the_spaces():
    assert dirk.gym.spec(Toy(*SPACES["offset"]), loop={"stretch": 2}) == {
        "observation": {"state": {"type": "vector", "size": 4}},
        "action": {"type": "discrete", "names": ["-1", "0", "1"]},
        "fps": 7,
        "loop": {"stretch": 2},
    }
    nested = dirk.gym.spec(Toy(*SPACES["nested"]))
    assert {name: f["size"] for name, f in nested["observation"].items()} == {"arm_joints": 2, "mode": 3, "more": 6}
    assert nested["action"] == {"type": "continuous", "size": 3, "low": [0, None, 1], "high": [None, 1, 5]}
    assert dirk.gym.spec(Toy(*SPACES["scalar"]))["action"] == {"type": "continuous", "size": 1}


def test_what_cannot_be_a_task_is_named():
    cases = [
        ("no fixed size", Toy(Sequence(UNIT)), {}),
        ("all continuous or all discrete", Toy(UNIT, Tuple([UNIT, Discrete(2)])), {}),
        ("too many combinations", Toy(UNIT, MultiBinary(40)), {}),
        ("one field's name", Toy(Dict({"a/b": UNIT, "a b": UNIT})), {}),
        ("render_mode", Toy(), {"camera": True}),
        ("not among the fields", Toy(), {"images": ["pixels"]}),
        ("must be uint8", Toy(), {"images": ["state"]}),
    ]
    for message, env, options in cases:
        with pytest.raises(dirk.InvalidError, match=message):
            dirk.gym.spec(env, **options)


def test_frames_are_for_the_expert_alone(server, client):
    env = Toy(Dict(joints=UNIT, pixels=Box(100, 100, (8, 8, 3), np.uint8)), render_mode="rgb_array")
    task = client.create_task("t", dirk.gym.spec(env, camera=True, images=["pixels"], **QUICK))
    assert task.status().spec["observation"]["camera"] == {"type": "image", "width": 16, "height": 8, "policy": False}
    with dirk.gym.Robot(task, env) as robot:
        robot.demonstrate(lambda observation: observation["joints"])
        task.advance()
        task.wait(policy=1)
        rollout = robot.run().rollout
    for step in range(5):  # each frame shows the state before its action
        frame = server.operator.ok("GET", f"/tasks/t/rollouts/{rollout}/frames/camera/{step}").body
        assert np.array(Image.open(io.BytesIO(frame))).mean() == pytest.approx(50 * step, abs=2)

    task.expert(dirk.gym.expert(env, lambda seen: seen["pixels"][0, 0, :2] / 200)).serve(round=2)
    dataset = task.dataset()
    assert np.allclose(dataset.action[dataset.source == "label"], np.full((5, 2), 0.5), atol=0.02)


def test_collecting_counts_steps_and_evaluating_uploads_nothing(client):
    env = Toy()
    task = client.create_task("t", dirk.gym.spec(env, loop={"rollouts_per_round": 99}, learner={"updates": 20}))
    with dirk.gym.Robot(task, env, seed=1) as robot:
        with pytest.raises(dirk.NotFoundError, match="no policy"):
            robot.run()
        with pytest.raises(ZeroDivisionError):
            robot.demonstrate(lambda observation: observation if not env.taken else 1 / 0)
        robot.demonstrate(lambda observation: observation, max_steps=3)
        task.advance()
        task.wait(policy=1)
        assert [(episode.steps, episode.success) for episode in robot.collect(12)] == [(5, True), (5, True), (2, None)]
        assert robot.evaluate(3) == 10
    assert task.status().counts == dirk.Counts(rollouts=4, steps=15, labels=3, queued=0)
    seeds = [rollout["meta"]["seed"] for rollout in client.request("GET", f"{task.path}/rollouts")["rollouts"]]
    assert len(set(seeds)) == 4


def test_an_environment_may_reuse_its_observations_memory(client):
    class Counter(Toy):
        def reset(self, **_):
            self.state = np.zeros(2, np.float32)
            return self.state, {}

        def step(self, action):
            self.state += 0.25
            return self.state, 0, False, False, {}

    env = Counter()
    task = client.create_task("t", dirk.gym.spec(env))
    with dirk.gym.Robot(task, env) as robot:
        robot.demonstrate(lambda observation: observation, max_steps=3)
    dataset = task.dataset()
    assert dataset.observation["state"][:, 0].tolist() == dataset.action[:, 0].tolist() == [0, 0.25, 0.5]
