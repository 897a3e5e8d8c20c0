"""The Gymnasium tasks and their scripted experts. The peer's environment imports this too, so it imports no dirk."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.box2d.lunar_lander import LunarLander, heuristic
from gymnasium.envs.mujoco.half_cheetah_v4 import HalfCheetahEnv
from gymnasium.envs.mujoco.hopper_v4 import HopperEnv
from gymnasium.envs.toy_text.taxi import TaxiEnv
from gymnasium.wrappers import TimeLimit
from safetensors.numpy import load_file

Env: TypeAlias = gymnasium.Env[Any, Any]
Actor: TypeAlias = Callable[[Any], Any]
TAXI_STEPS = 200
TAXI_DIGITS = (5, 5, 5, 4)  # of a state's number: the row, the column, the passenger's place and the destination


@dataclass(frozen=True)
class World:
    env: Env
    expert: Actor
    floor: float = 0  # the return that counts as 0%
    reference_episodes: int = 200  # that the expert's return is the mean of

    def play(self, actor: Actor, seed: int) -> float:
        observation, _ = self.env.reset(seed=seed)
        total = 0.0
        while True:
            observation, reward, terminated, truncated, _ = self.env.step(actor(observation))
            total += float(reward)
            if terminated or truncated:
                return total


def expert_path(name: str) -> Path:
    return Path(os.environ.get("DIRK_TEST_DATA", "$DIRK_TEST_DATA"), "experts", f"{name}.safetensors")


def published(name: str, make: Callable[[], Env]) -> World:
    weights = load_file(expert_path(name))

    def expert(observation: Any) -> Any:
        x = (observation - weights["obs_mean"]) / (weights["obs_std"] + 1e-6)
        for layer in ("hidden.0", "hidden.1"):
            x = np.tanh(weights[f"{layer}.weight"] @ x + weights[f"{layer}.bias"])
        return np.clip(weights["out.weight"] @ x + weights["out.bias"], -1, 1)

    return World(TimeLimit(make(), 1000), expert, reference_episodes=20)  # their returns vary by about 2%


def lander() -> World:
    env: Env = TimeLimit(LunarLander(), 1000)
    return World(env, partial(heuristic, env))


class TaxiDigits(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Shows each digit of the state one-hot, so that a policy can carry what it learns to states that it never saw."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(0, 1, (sum(TAXI_DIGITS),), np.float32)
        digits = np.unravel_index(np.arange(np.prod(TAXI_DIGITS)), TAXI_DIGITS)
        self.table = np.hstack([np.eye(n, dtype=np.float32)[d] for n, d in zip(TAXI_DIGITS, digits, strict=True)])

    def observation(self, observation: Any) -> Any:
        return self.table[observation]


def taxi() -> World:
    """The expert takes a shortest route, found by value iteration."""
    rules = TaxiEnv()
    moves = np.array([[outcomes[0] for outcomes in state.values()] for state in rules.P.values()])
    following, reward, ends = moves[..., 1].astype(int), moves[..., 2], moves[..., 3]
    worth = np.zeros_like(reward)
    for _ in range(TAXI_STEPS):
        worth = reward + (1 - ends) * worth.max(axis=1)[following]
    env = TaxiDigits(TimeLimit(rules, TAXI_STEPS))
    return World(env, lambda seen: int(worth[np.argmax(env.table @ seen)].argmax()), floor=-TAXI_STEPS)


PUBLISHED = {"hopper": "Hopper", "cheetah": "HalfCheetah"}
WORLDS: dict[str, Callable[[], World]] = {
    "hopper": partial(published, PUBLISHED["hopper"], HopperEnv),
    "cheetah": partial(published, PUBLISHED["cheetah"], HalfCheetahEnv),
    "lander": lander,
    "taxi": taxi,
}
