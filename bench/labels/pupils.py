"""A task with its robot and its expert: a Gymnasium world through the Python package, the car through the CLI."""

import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import dirk
import dirk.gym

from .measure import REFERENCE_SEED, Judge, Play, Stage, expert_scale
from .service import BUILD, Service
from .worlds import Actor, World

FIRST_STEPS = 50
ROUND_STEPS = 1000
EXPERT_NAME = "scripted-expert"
TIMEOUT_S = 600


def settings(seed: int, loop: dict[str, Any]) -> dict[str, Any]:
    """All else is the default. A round is 1,000 steps, however many episodes they make, so `advance` ends it."""
    return {"loop": {"rollouts_per_round": 10_000, **loop}, "learner": {"seed": seed}}


class Pupil(ABC):
    task: dirk.Task
    judge: Judge

    @abstractmethod
    def demonstrate(self, steps: int) -> None: ...

    @abstractmethod
    def collect(self, steps: int) -> None: ...

    @abstractmethod
    def label(self) -> None:
        """Answers what is queued."""

    @abstractmethod
    def player(self) -> Play:
        """Runs the current policy, and adds nothing to the task."""

    def labels(self) -> int:
        return self.task.status().counts.labels

    def stage(self) -> Stage:
        return Stage(self.labels(), self.task.status().counts.steps, self.player())

    def finish_round(self) -> Stage:
        present = self.task.status().round
        self.task.advance()
        while self.task.wait(lambda now: now.round > present or now.counts.queued, timeout=TIMEOUT_S).round == present:
            self.label()
        return self.stage()

    def clone(self, steps: int) -> Stage:
        self.demonstrate(steps)
        return self.finish_round()

    def rounds(self, collect: Callable[[int], object] | None = None) -> Iterator[Stage]:
        while True:
            (collect or self.collect)(ROUND_STEPS)
            yield self.finish_round()

    def dagger(self, collect: Callable[[int], object] | None = None) -> Iterator[Stage]:
        yield self.clone(FIRST_STEPS)
        yield from self.rounds(collect)


class GymPupil(Pupil):
    """`experts` share the demonstrations, and take turns at the queue. Each answer counts as a label."""

    def __init__(
        self, service: Service, name: str, world: World, seed: int, loop: dict[str, Any], **sections: Any
    ) -> None:
        self.world = world
        self.experts: dict[str, Actor] = {EXPERT_NAME: world.expert}
        spec = dirk.gym.spec(world.env, **settings(seed, loop), **sections)
        self.task = service.client.create_task(name, spec, if_exists="number")
        self.robot = dirk.gym.Robot(self.task, world.env, seed=seed)
        self._answers = 0
        self._labelers: dict[str, dirk.Expert] = {}
        play = partial(world.play, world.expert)
        self.judge = Judge(
            expert_scale(service.cache / f"{name}.scale", play, world.reference_episodes, world.floor), seed
        )

    def counted(self, expert: Actor) -> Actor:
        def answer(observation: Any) -> Any:
            self._answers += 1
            return expert(observation)

        return answer

    def labels(self) -> int:
        return self._answers

    def demonstrate(self, steps: int) -> None:
        for name, expert in self.experts.items():
            drive = partial(self.robot.demonstrate, self.counted(expert), name=name)
            self.robot.collect(steps // len(self.experts), drive)

    def collect(self, steps: int) -> None:
        self.robot.collect(steps)

    def label(self) -> None:
        for name, expert in self.experts.items():
            if name not in self._labelers:
                answer = dirk.gym.expert(self.world.env, self.counted(expert))
                self._labelers[name] = self.task.expert(answer, name=name)
            self._labelers[name].label(1 if len(self.experts) > 1 else None)

    def player(self) -> Play:
        policy = self.task.policy()

        def play(seed: int) -> float:
            policy.reset()
            return self.world.play(dirk.gym.policy(self.world.env, policy), seed)

        return play


class CarPupil(Pupil):
    """`--evaluate` always drives the same tracks. So policies are scored on fresh ones in a second task."""

    def __init__(self, service: Service, seed: int, loop: dict[str, Any]) -> None:
        self._service = service
        self._seeds = np.random.default_rng(seed)
        self._drive("car-spec", "--demonstrate", "--steps", 1, "--seed", 0)  # which creates the task
        spec = service.client.task("car-spec").status().spec | settings(seed, loop)
        self.task = service.client.create_task("car", spec, if_exists="number")
        self._proving_ground = service.client.create_task("car-scores", spec, if_exists="number")
        scale = expert_scale(service.cache / "car.scale", partial(self._play, "--demonstrate"), 100, floor=0)
        self.judge = Judge(scale, seed)

    def _drive(self, task: str, *flags: object) -> list[dict[str, Any]]:
        """Returns the episodes."""
        command = [str(BUILD / "dirk"), "robot", "drive", "--json", "--no-camera", "--task", task, *map(str, flags)]
        output = subprocess.check_output(command, env=self._service.environment, text=True, timeout=TIMEOUT_S)
        return [event for event in map(json.loads, output.splitlines()) if event["event"] == "episode"]

    def _play(self, how: str, seed: int) -> float:
        return float(self._drive(self._proving_ground.name, how, "--seed", seed)[0]["return"])

    def _record(self, how: str, steps: int) -> None:
        while steps > 0:
            seed = self._seeds.integers(REFERENCE_SEED)
            steps -= self._drive(self.task.name, how, "--steps", steps, "--seed", seed)[0]["steps"]

    def demonstrate(self, steps: int) -> None:
        self._record("--demonstrate", steps)

    def collect(self, steps: int) -> None:
        self._record("--episodes=1", steps)

    def label(self) -> None:
        self._drive(self.task.name, "--expert", "--episodes=0")

    def player(self) -> Play:
        self._proving_ground.publish(self.task.policy_file(), format="dirk")
        return partial(self._play, "--episodes=1")
