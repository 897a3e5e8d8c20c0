"""The `imitation` library's DAgger with its defaults. It runs in an environment of its own, one run a process."""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from imitation.algorithms.bc import BC
from imitation.algorithms.dagger import SimpleDAggerTrainer
from imitation.util import logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import DummyVecEnv

from .measure import Judge, Stage, expert_scale
from .worlds import WORLDS, World


class ScriptedExpert(BasePolicy):  # type: ignore[misc]
    """Not a NonTrainablePolicy, which refuses the observations that a spinning lander gives beyond its bounds."""

    def __init__(self, world: World) -> None:
        super().__init__(world.env.observation_space, world.env.action_space)
        self.answer = world.expert
        self.labels = 0

    def _predict(self, observation: Any, deterministic: bool = False) -> Any:
        self.labels += len(observation)
        return torch.as_tensor(np.array([self.answer(seen) for seen in observation.numpy()], self.action_space.dtype))


def rounds(taught: World, judged: World, seed: int, scratch: str) -> Iterator[Stage]:
    set_random_seed(seed)
    rng = np.random.default_rng(seed)
    envs = DummyVecEnv([lambda: taught.env])
    envs.seed(seed)
    quiet = logger.configure(scratch, format_strs=[])
    expert = ScriptedExpert(taught)
    cloner = BC(observation_space=envs.observation_space, action_space=envs.action_space, rng=rng, custom_logger=quiet)
    trainer = SimpleDAggerTrainer(
        venv=envs, scratch_dir=scratch, expert_policy=expert, bc_trainer=cloner, rng=rng, custom_logger=quiet
    )

    def act(observation: Any) -> Any:
        return trainer.policy.predict(observation, deterministic=True)[0][()]

    no_logs = {"progress_bar": False, "log_rollouts_venv": None}  # they only cost time
    while True:
        trainer.train(total_timesteps=1, bc_train_kwargs=no_logs)  # one round: at least three episodes and 500 steps
        yield Stage(expert.labels, expert.labels, partial(judged.play, act))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=WORLDS)
    parser.add_argument("seed", type=int)
    parser.add_argument("cap", type=int)
    parser.add_argument("result", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    taught, judged = WORLDS[arguments.task](), WORLDS[arguments.task]()
    cache = arguments.result.with_name(f"{arguments.task}.scale")
    scale = expert_scale(cache, partial(judged.play, judged.expert), judged.reference_episodes, judged.floor)
    with tempfile.TemporaryDirectory() as scratch:
        stages = rounds(taught, judged, arguments.seed, scratch)
        Judge(scale, arguments.seed).labels_to_goal(stages, arguments.cap).save(arguments.result)


if __name__ == "__main__":
    main()
