"""Simulated imperfect experts. Each takes a world whose actions lie in [-1, 1], and gives one with a flawed expert."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from .worlds import Actor, Env, World

NOISE = 0.1
BIAS = 0.05
CARELESS_RATE = 0.1


def noisy(world: World, rng: np.random.Generator) -> Actor:
    return lambda seen: np.clip(rng.normal(world.expert(seen), NOISE), -1, 1)


def biased(world: World, rng: np.random.Generator) -> Actor:
    return lambda seen: np.clip(world.expert(seen) + BIAS, -1, 1)


def careless(world: World, rng: np.random.Generator) -> Actor:
    return lambda seen: (
        rng.uniform(-1, 1, world.env.action_space.shape) if rng.random() < CARELESS_RATE else world.expert(seen)
    )


def late(world: World, rng: np.random.Generator) -> Actor:
    """Answers for the step before."""
    assert isinstance(world.env, Hindsight)
    earlier = world.env.earlier
    return lambda seen: world.expert(earlier[seen.tobytes()])


class Hindsight(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Remembers which observation came before each one."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.earlier: dict[bytes, Any] = {}
        self._last: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._last, info = self.env.reset(seed=seed, options=options)
        self.earlier[self._last.tobytes()] = self._last
        return self._last, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        self.earlier[outcome[0].tobytes()], self._last = self._last, outcome[0]
        return outcome


def with_hindsight(world: World) -> World:
    return replace(world, env=Hindsight(world.env))


FLAWS: dict[str, Callable[[World, np.random.Generator], Actor]] = {
    "noisy": noisy,
    "late": late,
    "biased": biased,
    "careless": careless,
}
