"""The ways of teaching."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import flaws, obstacle
from .measure import EPISODES, Result, Stage
from .pupils import EXPERT_NAME, FIRST_STEPS, CarPupil, GymPupil, Pupil
from .service import Service
from .worlds import WORLDS, World

MAX_LABELS = 12_000
MAX_ROUNDS = 50
MAX_FLAWED_ROUNDS = 25
FLAW_STREAM = 2
TAKEOVER_ERROR = 0.25  # root mean square, in actions that span 2
TAKEOVER_STEPS = 5


@dataclass(frozen=True)
class Trial:
    """What a method is given."""

    service: Service
    task: str
    seed: int

    def world(self) -> World:
        return obstacle.posts() if self.task == "posts" else WORLDS[self.task]()

    def gym_pupil(self, world: World | None = None, **loop: Any) -> GymPupil:
        return GymPupil(self.service, self.task, world or self.world(), self.seed, loop)

    def pupil(self, **loop: Any) -> Pupil:
        return CarPupil(self.service, self.seed, loop) if self.task == "car" else self.gym_pupil(**loop)


def to_goal(pupil: Pupil, stages: Iterable[Stage], rounds: int = MAX_ROUNDS) -> Result:
    return pupil.judge.labels_to_goal(itertools.islice(stages, 1 + rounds), MAX_LABELS)


def select(how: str, trial: Trial) -> Result:
    pupil = trial.pupil(select=how)
    return to_goal(pupil, pupil.dagger())


def default(trial: Trial) -> Result:
    """Also notes the score of cloning as many labels as it took."""
    pupil = trial.pupil()
    result = to_goal(pupil, pupil.dagger())
    result.notes["cloned"] = pupil.judge.point(trial.pupil().clone(result.curve[-1].labels)).score
    return result


def cloning(trial: Trial) -> Result:
    """Each size is a new task, with the same demonstrations and more."""
    return to_goal(trial.pupil(), (trial.pupil().clone(FIRST_STEPS << doublings) for doublings in itertools.count()))


def with_expert_aboard(pupil: GymPupil, episode: Callable[..., Any], **options: Any) -> Result:
    drive = partial(episode, pupil.counted(pupil.world.expert), name=EXPERT_NAME, **options)
    return to_goal(pupil, pupil.dagger(lambda steps: pupil.robot.collect(steps, drive)))


def mixing(trial: Trial) -> Result:
    pupil = trial.gym_pupil(beta={})
    return with_expert_aboard(pupil, pupil.robot.mix)


def dart(trial: Trial) -> Result:
    pupil = trial.gym_pupil(noise=1)
    return with_expert_aboard(pupil, pupil.robot.demonstrate, noise=True)


def takeovers(trial: Trial) -> Result:
    pupil = trial.gym_pupil()

    def objects(observation: Any, action: Any) -> bool:
        """Two discrete choices differ by at least 1."""
        return bool(np.sqrt(np.mean(np.square(pupil.world.expert(observation) - action))) > TAKEOVER_ERROR)

    return with_expert_aboard(pupil, pupil.robot.supervise, rule=objects, hold=TAKEOVER_STEPS)


def asking(trial: Trial) -> Result:
    pupil = trial.gym_pupil()
    return with_expert_aboard(pupil, pupil.robot.supervise, when_asked=True)


def flawed(flaw: str, trial: Trial) -> Result:
    """The goal stays 90% of the flawless expert. Also notes the score of the flawed one at the controls."""
    world = flaws.with_hindsight(trial.world())
    expert = flaws.FLAWS[flaw](world, np.random.default_rng([trial.seed, FLAW_STREAM]))
    pupil = trial.gym_pupil(world)
    pupil.experts = {flaw: expert}
    result = to_goal(pupil, pupil.dagger(), MAX_FLAWED_ROUNDS)
    result.notes["expert"] = pupil.judge.point(Stage(0, 0, partial(world.play, expert)), episodes=2).score
    return result


def over_200_corrections(pupil: Pupil, first: Stage, episodes: int = EPISODES) -> Result:
    """The curve has the scores before the corrections, half way and after."""
    stages = itertools.islice(itertools.chain([first], pupil.rounds()), 0, 11, 5)  # a round gives 20
    return Result([pupil.judge.point(stage, episodes) for stage in stages])


def sides(chosen: tuple[int, ...], trial: Trial) -> Result:
    """It goes on past 90%, since labels that contradict each other do their harm as they pile up."""
    pupil = trial.gym_pupil()
    pupil.experts = {f"expert-{number}": partial(obstacle.pass_on, side) for number, side in enumerate(chosen, 1)}
    return over_200_corrections(pupil, pupil.clone(FIRST_STEPS), episodes=50)
