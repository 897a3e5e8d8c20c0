"""Do 200 corrections still count beside 50 whole demonstrations that never show a recovery?"""

from dataclasses import replace
from typing import Any, SupportsFloat, cast

import gymnasium
from gymnasium.envs.mujoco.hopper_v4 import HopperEnv

from .measure import Result
from .methods import Trial, over_200_corrections
from .pupils import EXPERT_NAME
from .worlds import Env

DEMONSTRATIONS = 50
PUSH_EVERY_STEPS = 200
PUSH_M_PER_S = 0.5


class Pushed(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pushes the hopper backwards now and then, unless it is `calm`. The published expert recovers from that."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.calm = False
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._steps += 1
        if self._steps % PUSH_EVERY_STEPS == 0 and not self.calm:
            cast(HopperEnv, self.unwrapped).data.qvel[0] -= PUSH_M_PER_S
        return self.env.step(action)


def corrections(trial: Trial) -> Result:
    """Only the demonstrations are not pushed."""
    world = trial.world()
    env = Pushed(world.env)
    pupil = replace(trial, task=f"{trial.task}-pushed").gym_pupil(replace(world, env=env))
    env.calm = True
    for _ in range(DEMONSTRATIONS):
        pupil.robot.demonstrate(pupil.counted(world.expert), name=EXPERT_NAME)
    env.calm = False
    return over_200_corrections(pupil, pupil.finish_round())
