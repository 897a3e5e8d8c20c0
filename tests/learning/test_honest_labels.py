"""The trainer's guards against imperfect experts must not throw away a flawless one's work."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic
from harness import vector_spec


def train(server):
    server.operator.post("/tasks/t/advance")
    file = server.folder / "policy"
    file.write_bytes(server.operator.ok("GET", "/tasks/t/policies/current?wait=50").body)
    return file


@pytest.mark.parametrize("inputs", [2, 16])
def test_a_rare_but_right_action_is_not_taken_for_a_slip(server, inputs):
    chance = np.random.default_rng(1)
    states = chance.normal(size=(1000, inputs))
    actions = np.where(states[:, 0] > 1.9, -1, 0.15 * np.tanh(states[:, 1]))
    server.operator.put("/tasks/t", vector_spec(inputs))
    body = {"observation": {"state": states.tolist()}, "action": actions.tolist(), "expert": True}
    server.operator.put("/tasks/t/rollouts/shown", body)
    fresh = chance.normal(size=(100, inputs))
    fresh[:, 0] = chance.uniform(2.2, 2.6, 100)
    lines = "".join(json.dumps({"state": state}) + "\n" for state in fresh.tolist())
    answers = server.cli("act", train(server), stdin=lines).stdout.splitlines()
    assert np.mean([json.loads(answer)[0] < -0.5 for answer in answers]) > 0.8


def fly(env, steps, seed, slip_chance):
    chance, states = np.random.default_rng(seed), []
    state, _ = env.reset(seed=seed)
    while len(states) < steps:
        states.append(state.tolist())
        action = chance.uniform(-1, 1, 2) if chance.random() < slip_chance else heuristic(env, state)
        state, _, ended, cut, _ = env.step(action)
        if ended or cut:
            state, _ = env.reset()
    return {"observation": {"state": states}, "action": [heuristic(env, state).tolist() for state in states]}


@pytest.mark.parametrize("seed", range(3))
def test_one_expert_under_two_names_is_not_their_own_rival(server, seed):
    env = gymnasium.make("LunarLander-v3", continuous=True)
    server.operator.put("/tasks/t", vector_spec(8, 2, loop={"labels_per_round": 0}, learner={"updates": 10}))
    server.operator.put("/tasks/t/rollouts/shown", fly(env, 600, seed, 0) | {"expert": True})
    strayed = fly(env, 2400, seed + 100, 0.2)
    server.operator.put("/tasks/t/rollouts/strayed", strayed)
    labels = [{"rollout": "strayed", "step": step, "action": strayed["action"][step]} for step in range(0, 2400, 20)]
    server.user("script", "expert").post("/tasks/t/labels", {"labels": labels})
    train(server)
    log = "".join(line["text"] for line in server.operator.get("/jobs/1")["log"])
    assert "720 rows" in log and "left out" not in log
