"""Labels to 90%: the one evaluation that dirk's methods and the peer share."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

GOAL = 0.9
EPISODES = 10
LEAST_EPISODES = 2
CEILING_MARGIN = 0.05  # of the expert's return, over its best episode
REFERENCE_SEED = 2**31  # and up; every other episode's seed is below
EVALUATION_STREAM = 1

Play: TypeAlias = Callable[[int], float]  # from an episode's seed to its return


@dataclass(frozen=True)
class Scale:
    floor: float
    expert: float
    best: float

    def share(self, value: float) -> float:
        return (value - self.floor) / (self.expert - self.floor)


@dataclass(frozen=True)
class Stage:
    """A policy, and what it has cost so far."""

    labels: int
    steps: int
    play: Play


@dataclass(frozen=True)
class Point:
    labels: int
    steps: int
    seconds: float  # of teaching, without the evaluations
    score: float  # as a share of the expert's return
    episodes: int


@dataclass
class Result:
    curve: list[Point] = field(default_factory=list)
    again: float | None = None  # the last policy's score on ten more episodes, if it reached the goal
    notes: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @staticmethod
    def load(path: Path) -> "Result":
        saved = json.loads(path.read_text())
        return Result([Point(**point) for point in saved["curve"]], saved["again"], saved["notes"])


def write_json(path: Path, value: Any) -> None:
    """Whole or not at all, since a file that exists is never made again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{time.monotonic_ns()}")
    draft.write_text(json.dumps(value))
    draft.replace(path)


def expert_scale(cache: Path, play: Play, episodes: int, floor: float) -> Scale:
    if not cache.exists():
        returns = [play(REFERENCE_SEED + episode) for episode in range(episodes)]
        write_json(cache, asdict(Scale(floor, fmean(returns), max(returns))))
    return Scale(**json.loads(cache.read_text()))


class Judge:
    """Scores policies on episodes that nothing else has used, and keeps the clock of the time between."""

    def __init__(self, scale: Scale, seed: int) -> None:
        self._scale = scale
        self._seed = seed
        self._evaluations = 0
        self._began_s = time.monotonic()

    def point(self, stage: Stage, episodes: int = EPISODES, *, give_up: bool = False) -> Point:
        """With `give_up` it stops once episodes better than the expert's best could not lift the mean to the goal."""
        paused_s = time.monotonic()
        self._evaluations += 1
        seeds = np.random.default_rng([self._seed, EVALUATION_STREAM, self._evaluations])
        ceiling = self._scale.share(self._scale.best) + CEILING_MARGIN
        shares: list[float] = []
        for seed in seeds.integers(REFERENCE_SEED, size=episodes):
            shares.append(self._scale.share(stage.play(int(seed))))
            hopeless = sum(shares) + (episodes - len(shares)) * ceiling < GOAL * episodes
            if give_up and hopeless and len(shares) >= LEAST_EPISODES:
                break
        point = Point(stage.labels, stage.steps, paused_s - self._began_s, fmean(shares), len(shares))
        self._began_s += time.monotonic() - paused_s
        return point

    def labels_to_goal(self, stages: Iterable[Stage], cap: int) -> Result:
        """Follows the stages until one reaches the goal, or has used `cap` labels."""
        result = Result()
        for stage in stages:
            result.curve.append(self.point(stage, give_up=True))
            if result.curve[-1].score >= GOAL:
                result.again = self.point(stage).score
                break
            if stage.labels >= cap:
                break
        return result
