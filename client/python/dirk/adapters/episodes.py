"""Episodes on hardware, where a step that cannot be recorded must not stop the control loop."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import errors
from ..robot import Robot

Fields: TypeAlias = Mapping[str, Any]
Actor: TypeAlias = Callable[[Fields], ArrayLike]
# Makes the policy in force a function of the observation. If that has a `reset`, it is called before each episode.
PolicyLoader: TypeAlias = Callable[[Robot], Actor]

log = logging.getLogger("dirk")


class Episodes:
    def __init__(self, robot: Robot, load_policy: PolicyLoader | None, expert_name: str | None) -> None:
        self.robot = robot
        self.open = False
        self._load_policy = load_policy
        self._expert_name = expert_name
        self._actor: Actor | None = None
        self._loaded: tuple[str, int | None] | None = None
        self._start_s = 0.0
        self._trouble: str | None = None
        self._said: set[type[Exception]] = set()

    @property
    def has_policy(self) -> bool:
        return self._actor is not None

    def begin(self, meta: Mapping[str, str] | None = None, *, with_policy: bool = True) -> None:
        version = self.robot.begin()
        self.robot.describe(expert_name=self._expert_name, meta=meta)
        self.open, self._start_s = True, time.monotonic()
        if (trouble := self.robot.trouble) and trouble != self._trouble:
            log.warning("%s", trouble)
        self._trouble = trouble
        if with_policy and (self.robot.epoch, version) != self._loaded:
            self._actor, self._loaded = None, (self.robot.epoch, version)  # one that fails to load is not tried again
            self._actor = self._load() if version else None
        if reset := getattr(self._actor, "reset", None):
            reset()

    def _load(self) -> Actor:
        if self.robot.policy_format == "dirk":
            return self.robot.act
        if self._load_policy is None:
            raise errors.InvalidError(f'the policy has the format "{self.robot.policy_format}": give load_policy')
        return self._load_policy(self.robot)

    def act(self, fields: Fields) -> list[float]:
        """Within the task's bounds, whoever made the policy."""
        if self._actor is None:
            raise errors.NotFoundError("the task had no policy that this robot can run when the episode began")
        action, wanted = np.asarray(self._actor(fields), np.float64).ravel(), self.robot.spec["action"]
        if action.size != wanted["size"] or not np.isfinite(action).all():
            raise errors.InvalidError(f"the policy gave {action}, and not {wanted['size']} finite values")
        for bound, limit in (("low", np.fmax), ("high", np.fmin)):  # an open bound is NaN, which both pass over
            action = limit(action, np.array(wanted.get(bound), np.float64))
        return [float(value) for value in action]

    def record(self, fields: Fields, action: ArrayLike, *, expert: bool, meant: ArrayLike | None = None) -> None:
        try:
            self.robot.record(fields, action, expert=expert, expert_action=meant, time=time.monotonic() - self._start_s)
        except (errors.FileError, errors.InvalidError) as error:
            self.warn(error)

    def warn(self, error: Exception) -> None:
        """Once an episode for each kind, since it may come at every step."""
        if type(error) not in self._said:
            self._said.add(type(error))
            log.warning("%s", error)

    def finish(self, success: bool | None = None, *, defer: bool = False) -> str | None:
        """The rollout's id, unless it has no step or is only in memory."""
        self.open = False
        if not self.robot.steps:
            self.robot.discard()
            return None
        self._said.clear()
        try:
            return self.robot.finish(success=success, defer=defer)
        except errors.FileError as error:
            log.warning("%s", error)
            return None

    def discard(self) -> None:
        self.open = False
        self.robot.discard()
