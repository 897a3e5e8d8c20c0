"""A cart that passes a row of posts, where left and right are both right and their average hits the post."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np

from .worlds import World

POSTS = 5
APPROACH_STEPS = 20
SIDESTEP_M = 0.15  # at full steering
POST_RADIUS_M = 0.5
CLEARANCE_M = 1.0
LEFT, RIGHT = -1, 1


class Posts(gymnasium.Env[Any, Any]):
    """It sees the share of the way that is left to the next post, and its offset from it. Each post passed scores 1."""

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
        self._steps, self._offset_m = 0, 0.0

    def _observe(self) -> Any:
        done = self._steps % APPROACH_STEPS
        if done == 0:
            self._offset_m = self.np_random.uniform(-POST_RADIUS_M, POST_RADIUS_M)
        return np.array([1 - done / APPROACH_STEPS, self._offset_m])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._steps += 1
        self._offset_m += SIDESTEP_M * (float(action[0]) + self.np_random.normal(0, 0.1))
        beside = self._steps % APPROACH_STEPS == 0
        hit = beside and abs(self._offset_m) < POST_RADIUS_M
        return self._observe(), float(beside and not hit), hit or self._steps == POSTS * APPROACH_STEPS, False, {}


def pass_on(side: int, observation: Any) -> Any:
    """Steers for that side of the post, unless the cart is already clear of it on the other."""
    offset_m = observation[1]
    chosen = side if abs(offset_m) < POST_RADIUS_M else np.sign(offset_m)
    return np.clip([2 * (chosen * CLEARANCE_M - offset_m)], -1, 1)


def posts() -> World:
    return World(Posts(), partial(pass_on, LEFT))
