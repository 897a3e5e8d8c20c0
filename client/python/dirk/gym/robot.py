"""An environment as a robot."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from .. import errors
from ..task import Task
from . import spaces
from .task import CAMERA_FIELD, Actor, Env, image_fields, render


@dataclass(frozen=True)
class Episode:
    steps: int
    reward: float  # summed
    success: bool | None
    policy: int | None  # None for a demonstration
    rollout: str | None  # None for an evaluation, which is not uploaded


def _reported_success(reward: float, info: Mapping[str, Any]) -> bool | None:
    flag = info.get("is_success", info.get("success"))
    return None if flag is None else bool(flag)


class Robot:
    """Runs episodes of an environment for a task that was made from `dirk.gym.spec`.

    Each episode is reset with a new seed, drawn from `seed`; evaluations draw from a stream of their own. `success`
    judges an episode from its summed reward and its last info, by default by the info's `is_success` or `success`.
    `robot` is the `dirk.Robot` beneath, which holds the rollouts that could not be sent.
    """

    def __init__(
        self,
        task: Task,
        env: Env,
        *,
        seed: int | None = None,
        success: Callable[[float, Mapping[str, Any]], bool | None] = _reported_success,
    ) -> None:
        self._env = env
        self._success = success
        self._recorded_seeds, self._evaluation_seeds = np.random.default_rng(seed).spawn(2)
        self._actions = spaces.actions(env.action_space)
        self.robot = task.robot()
        images = image_fields(self.robot.spec)
        self._observations = spaces.Observations(env.observation_space, images)
        observed = env.observation_space.keys() if isinstance(env.observation_space, gymnasium.spaces.Dict) else ()
        self._renders = CAMERA_FIELD in images and CAMERA_FIELD not in observed

    def _drive(self, seed: int, max_steps: int | None, expert: Actor | None, record: bool) -> tuple[int, float, Any]:
        """Returns the steps, the summed reward, and the last info or else None if `max_steps` cut the episode."""
        observation, _ = self._env.reset(seed=seed)
        total = 0.0
        for steps in itertools.count(1):
            fields = self._observations.to_fields(observation)
            action = expert(observation) if expert else self._actions.from_task(self.robot.act(fields))
            executed = self._actions.to_task(action) if record else None
            if record and self._renders:
                fields[CAMERA_FIELD] = render(self._env)
            observation, reward, terminated, truncated, info = self._env.step(action)
            total += float(reward)
            if executed is not None:
                self.robot.record(fields, executed, reward=reward, expert=expert is not None)
            if terminated or truncated or steps == max_steps:
                break
        return steps, total, info if terminated or truncated else None

    def _episode(
        self, max_steps: int | None, *, record: bool = True, expert: Actor | None = None, name: str | None = None
    ) -> Episode:
        if max_steps is not None and max_steps < 1:
            raise errors.InvalidError(f"max_steps: must be at least 1, not {max_steps}")
        seed = int((self._recorded_seeds if record else self._evaluation_seeds).integers(2**31))
        policy = self.robot.begin()
        try:
            steps, reward, info = self._drive(seed, max_steps, expert, record)
            success = None if info is None else self._success(reward, info)
            rollout = self.robot.finish(success=success, expert_name=name, meta={"seed": str(seed)}) if record else None
        finally:
            self.robot.discard()
        return Episode(steps, reward, success, None if expert else policy, rollout)

    def demonstrate(self, expert: Actor, *, max_steps: int | None = None, name: str | None = None) -> Episode:
        """Uploads an episode that a function of the environment's observation drives. Each step is a label."""
        return self._episode(max_steps, expert=expert, name=name)

    def run(self, *, max_steps: int | None = None) -> Episode:
        """Uploads an episode of the current policy."""
        return self._episode(max_steps)

    def collect(self, steps: int) -> list[Episode]:
        """Uploads episodes of the current policy for exactly this many steps, cutting the last one short."""
        episodes = []
        while steps > 0:
            episodes.append(self.run(max_steps=steps))
            steps -= episodes[-1].steps
        return episodes

    def evaluate(self, episodes: int = 10, *, expert: Actor | None = None, max_steps: int | None = None) -> float:
        """The mean return of the current policy, or of `expert`, on fresh episodes. Uploads nothing."""
        if episodes < 1:
            raise errors.InvalidError(f"episodes: must be at least 1, not {episodes}")
        return sum(self._episode(max_steps, record=False, expert=expert).reward for _ in range(episodes)) / episodes

    def close(self) -> None:
        """As `dirk.Robot.close`. The environment stays open."""
        self.robot.close()

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.robot.__exit__(failure)
