"""Mixing, noise, takeovers and asking for help, with a scripted expert aboard."""

import functools
import json

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from gymnasium.spaces import Box, Discrete
from harness import vector_spec

import dirk
import dirk.gym

STEPS = 100


class Drift(gymnasium.Env):
    """A point that wanders at random, whatever the action."""

    def __init__(self, actions=None, width=4):
        self.observation_space = Box(-np.inf, np.inf, (width,), np.float64)
        self.action_space = actions or Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.taken = self.np_random.normal(size=self.observation_space.shape), []
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.taken.append(action)
        self.state = 0.6 * self.state + 0.8 * self.np_random.normal(size=self.state.shape)
        return self.state, 1.0, len(self.taken) == STEPS, False, {}


def steer(state):
    return np.float32([np.sin(2 * state[0]), np.tanh(state[1] * state[2])])


def choose(state):
    return int(np.argmax(state[:3]))


@pytest.fixture
def start(client):
    """Makes a task whose rounds wait for `train`, and its robot."""
    robots = []

    def make(env, **loop):
        loop = {"rollouts_per_round": 1000, "labels_per_round": 0} | loop
        task = client.create_task("t", dirk.gym.spec(env, loop=loop, learner={"updates": 300}))
        robots.append(dirk.gym.Robot(task, env, seed=0))
        return task, robots[-1]

    yield make
    for robot in robots:
        robot.close()


def train(task):
    policy = task.advance().policy or 0
    task.wait(policy=policy + 1)


def set_loop(client, task, **loop):
    spec = task.status().spec
    client.create_task(task.name, spec | {"loop": spec["loop"] | loop}, if_exists="update")


def stored(server, episode):
    path = f"/tasks/t/rollouts/{episode.rollout}"
    return safetensors.numpy.load(server.operator.ok("GET", path + "?format=safetensors").body)


def rows_of(server, episode):
    return [row for row in server.operator.rows("t") if row["rollout"] == episode.rollout]


def last_log(server):
    return json.dumps(server.operator.get(f"/jobs/{server.operator.get('/jobs?task=t')['jobs'][0]['id']}"))


def test_mixing_follows_the_published_beta(start, server):
    task, robot = start(Drift(), beta={"start": 1, "decay": 0.5, "floor": 0.3})
    for beta in 1, 0.5, 0.3:
        episodes = robot.collect(5 * STEPS, functools.partial(robot.mix, steer, name="script"))
        assert robot.robot.beta == beta
        assert sum(episode.expert_steps for episode in episodes) / (5 * STEPS) == pytest.approx(beta, abs=0.06)
        rows, steps = rows_of(server, episodes[0]), stored(server, episodes[0])
        assert [row["step"] for row in rows] == list(np.flatnonzero(steps["expert"]))
        assert {(row["source"], row["expert"]) for row in rows} == {("mixed", "script")}
        for state, action, expert in zip(steps["observation.state"], steps["action"], steps["expert"], strict=True):
            assert np.array_equal(action, steer(state) if expert else task.policy()(state))
        train(task)


def test_without_a_schedule_the_expert_drives_only_until_there_is_a_policy(start):
    task, robot = start(Drift())
    assert robot.mix(steer).expert_steps == STEPS
    train(task)
    assert robot.mix(steer).expert_steps == 0


def test_a_seed_repeats_the_draws(start):
    task, robot = start(Drift(), beta={"start": 0.5, "decay": 1}, noise=1)
    robot.demonstrate(steer)
    train(task)

    def draws(seed):
        with task.robot() as plain:
            plain.begin()
            if seed is not None:
                plain.seed(seed)
            return [plain.mix() for _ in range(64)], plain.perturb([0, 0]).tolist()

    assert draws(7) == draws(7)
    for one, other in (draws(7), draws(8)), (draws(None), draws(None)):
        assert one[0] != other[0]
        assert one[1] != other[1]


def noise_moments(task):
    with task.robot() as robot:
        robot.begin()
        robot.seed(0)
        noise = np.array([robot.perturb([0, 0]) for _ in range(4000)])
    return noise.T @ noise / len(noise)


def test_noise_has_the_covariance_of_errors_on_rows_that_were_not_learned(start, server, client):
    """The labels are unrelated to the states, so a policy can only learn its own rows by heart."""
    random, mixing = np.random.default_rng(0), np.array([[1, 0], [-16, 12]])
    task, robot = start(Drift(Box(-1e4, 1e4, (2,)), width=30), noise=1)

    def guess(_):
        return np.float32(mixing @ random.normal(size=2))

    robot.demonstrate(guess)
    train(task)
    assert "20 held-out rows" in last_log(server)
    assert (np.diag(noise_moments(task)) > 0.4 * np.diag(mixing @ mixing.T)).all()

    first = task.policy()
    steps = stored(server, robot.demonstrate(guess, noise=True))
    train(task)
    assert "policy 1 on 100 newer rows" in last_log(server)
    errors = np.array([first(state) for state in steps["observation.state"]]) - steps["expert_action"]
    moments = noise_moments(task)
    assert moments == pytest.approx(errors.T @ errors / STEPS, rel=0.12)
    set_loop(client, task, noise=0.5)
    assert noise_moments(task) == pytest.approx(moments / 4, rel=1e-4)
    set_loop(client, task, noise=0)
    assert not noise_moments(task).any()


def test_action_values_that_never_vary_get_no_noise(start):
    task, robot = start(Drift(Box(-9, 9, (3,))), noise=1)
    robot.demonstrate(lambda state: np.float32([0.5, *steer(state)]))
    train(task)
    robot.robot.begin()
    executed = np.array([robot.robot.perturb([0.5, 0, 0]) for _ in range(20)])
    assert (executed.std(axis=0) > 0).tolist() == [False, True, True]


def test_noisy_steps_stay_in_bounds_and_are_labeled_with_what_the_expert_meant(start, server):
    env = Drift()
    task, robot = start(env, noise=3)
    steps = stored(server, robot.demonstrate(steer, noise=True))
    assert np.array_equal(steps["action"], steps["expert_action"])  # no policy, so no errors yet
    train(task)
    episode = robot.demonstrate(steer, noise=True)
    steps, rows = stored(server, episode), rows_of(server, episode)
    assert np.array_equal(steps["action"], env.taken)
    assert (steps["action"].min(), steps["action"].max()) == (-1, 1)
    assert np.abs(steps["action"] - steps["expert_action"]).mean() > 0.2
    assert np.allclose([row["action"] for row in rows], [steer(state) for state in steps["observation.state"]])
    assert {row["source"] for row in rows} == {"demonstration"}


def test_discrete_noise_is_the_policys_error_rate(start, server, client):
    task, robot = start(Drift(Discrete(3)), noise=1)
    robot.demonstrate(choose, max_steps=10)
    train(task)
    first = task.policy()
    steps = stored(server, robot.demonstrate(choose, noise=True))
    train(task)
    rate = np.mean([first(state) != choose(state) for state in steps["observation.state"]])
    assert 0.1 < rate < 0.6
    for scale, wrong in (1, rate), (100, 2 / 3):
        set_loop(client, task, noise=scale)
        robot.robot.begin()
        shares = np.bincount([robot.robot.perturb(1) for _ in range(3000)]) / 3000
        assert shares == pytest.approx([wrong / 2, 1 - wrong, wrong / 2], abs=0.03)
    with pytest.raises(dirk.InvalidError, match="action: "):
        robot.robot.perturb(3)


def test_a_rule_calls_the_expert_who_holds_on(start, server):
    task, robot = start(Drift())
    robot.demonstrate(steer)
    train(task)
    episode = robot.supervise(steer, rule=lambda state, action: state[0] > 1.5, hold=3)
    called = np.flatnonzero(stored(server, episode)["observation.state"][:, 0] > 1.5)
    held = sorted({step + later for step in called for later in range(3)} & set(range(STEPS)))
    assert len(called) < len(held) == episode.expert_steps < STEPS
    assert [(row["step"], row["source"]) for row in rows_of(server, episode)] == [(step, "takeover") for step in held]

    throughout = robot.supervise(steer, rule=lambda state, action: True, hold=1000)
    assert {row["source"] for row in rows_of(server, throughout)} == {"takeover"}
    assert robot.supervise(steer, rule=lambda state, action: False).expert_steps == 0  # a hold ends with its episode


@pytest.mark.parametrize(
    ("actions", "expert", "rate"), [(None, steer, 0.05), (None, steer, 0.3), (Discrete(3), choose, 0.1)]
)
def test_a_policy_asks_at_the_wanted_rate_on_fresh_episodes(start, actions, expert, rate):
    task, robot = start(Drift(actions), help_rate=rate)
    robot.demonstrate(expert)
    train(task)
    for _ in range(2):  # the second policy has learned from the very steps that the threshold is set by
        robot.collect(20 * STEPS, functools.partial(robot.supervise, expert, when_asked=True))
        train(task)
    fresh = robot.collect(30 * STEPS, functools.partial(robot.supervise, expert, when_asked=True))
    assert 0.7 < sum(episode.expert_steps for episode in fresh) / (30 * STEPS) / rate < 1.4


def test_far_states_ask_and_every_caller_gets_the_same_answer(start, server, tmp_path):
    task, robot = start(Drift())
    labeled = stored(server, robot.demonstrate(steer))["observation.state"][0]
    train(task)
    (tmp_path / "policy").write_bytes(task.policy_file())
    policy, states = task.policy(), [labeled, np.full(4, 6), np.array([0, 0, 0, -1e30])]
    lines = "".join(json.dumps({"state": state.tolist()}) + "\n" for state in states)
    printed = server.cli("act", tmp_path / "policy", "--assess", stdin=lines).stdout.splitlines()
    robot.robot.begin()
    for state, line in zip(states, map(json.loads, printed), strict=True):
        assert np.allclose(policy(state), line.pop("action"))
        robot.robot.act(state)
        assessment = policy.assess()
        assert assessment == policy.assess() == robot.robot.assess()
        assert vars(assessment) == pytest.approx(line)
        assert assessment.asks == (assessment.novelty > 0) == (state is not labeled)
        assert assessment.uncertainty > 0


@pytest.mark.parametrize("rate", [0, 1])
def test_a_policy_may_ask_never_or_always(start, rate):
    task, robot = start(Drift(), help_rate=rate)
    robot.demonstrate(steer, max_steps=1)
    train(task)
    assert robot.supervise(steer, when_asked=True).expert_steps == rate * STEPS


def test_the_sample_of_states_is_bounded_and_keeps_a_lone_correction(client):
    task = client.create_task("t", vector_spec(learner={"updates": 20}))
    states = np.random.default_rng(0).normal(size=(5000, 2))
    task.upload([[8, 8]], [[0]], expert=True)
    task.upload(states, states[:, :1], expert=True)
    train(task)
    assert safetensors.numpy.load(task.policy_file())["help.states"].shape == (2, 1024)
    policy = task.policy()
    policy([8, 8])
    assert policy.assess().novelty == 0

    file = task.policy_file()
    metadata = json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])["__metadata__"]
    tensors = safetensors.numpy.load(file) | {"help.states": np.zeros((2, 1025), np.float32)}
    with pytest.raises(dirk.InvalidError, match="has 1025 states, and the limit is 1024"):
        dirk.Policy(safetensors.numpy.save(tensors, metadata))


def test_calls_out_of_turn_and_bad_actions_are_refused(start):
    task, robot = start(Drift())
    plain = robot.robot
    for call in plain.mix, plain.assess, plain.take_over, lambda: plain.perturb([0, 0]):
        with pytest.raises(dirk.ConflictError, match="no episode"):
            call()
    with pytest.raises(dirk.NotFoundError, match="no policy"):
        robot.supervise(steer, when_asked=True)
    with pytest.raises(dirk.InvalidError, match="give a rule"):
        robot.supervise(steer)
    robot.demonstrate(steer)
    train(task)
    with pytest.raises(dirk.InvalidError, match="hold: must be at least 1"):
        robot.supervise(steer, when_asked=True, hold=0)
    plain.begin()
    with pytest.raises(dirk.ConflictError, match="act first"):
        plain.take_over(when_asked=True)
    for action, cause in ([0], "has 1 values"), ([0, np.nan], "must be finite"):
        with pytest.raises(dirk.InvalidError, match=cause):
            plain.perturb(action)
