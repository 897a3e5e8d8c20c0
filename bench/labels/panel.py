"""One bad expert among four: does quality control name the right one, and does withdrawal restore the policy?"""

import itertools
from functools import partial
from typing import Any

import numpy as np

from .measure import Result
from .methods import FLAW_STREAM, Trial, to_goal
from .pupils import FIRST_STEPS, TIMEOUT_S, GymPupil

NAMES = ("expert-1", "expert-2", "expert-3", "expert-4")
QUALITY = {"overlap": 0.2}
ROUNDS = 20
NOISE = 0.02  # of all four, so that the good ones do not agree exactly
BAD_BIAS = 0.5


def bad_expert(trial: Trial) -> Result:
    """The curve begins at the withdrawal of every suspect, and the others label on until the goal is reached."""
    world = trial.world()
    rng = np.random.default_rng([trial.seed, FLAW_STREAM])
    bad = NAMES[trial.seed % len(NAMES)]

    def answer(name: str, observation: Any) -> Any:
        return np.clip(rng.normal(world.expert(observation) + BAD_BIAS * (name == bad), NOISE), -1, 1)

    pupil = GymPupil(trial.service, trial.task, world, trial.seed, {}, quality=QUALITY)
    pupil.clone(FIRST_STEPS)
    pupil.experts = {name: partial(answer, name) for name in NAMES}
    *_, spoiled = itertools.islice(pupil.rounds(), ROUNDS)
    before = pupil.judge.point(spoiled)

    client, task = trial.service.client, pupil.task
    experts = client.request("GET", f"{task.path}/experts")["experts"]
    suspects = [expert["name"] for expert in experts if expert["quality"]["suspect"]]
    for name in suspects:
        policy = task.status().policy or 0
        client.request("POST", f"{task.path}/withdrawals", {"expert": name})
        task.wait(policy=policy + 1, timeout=TIMEOUT_S)
        del pupil.experts[name]
    result = to_goal(pupil, itertools.chain([pupil.stage()], pupil.rounds()), ROUNDS)
    result.notes = {"bad": bad, "suspects": suspects, "before": before.score}
    return result
