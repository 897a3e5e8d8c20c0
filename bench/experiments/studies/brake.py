"""Causal confusion: a brake light that shows the last action, in the observation."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import dirk

from .. import charts
from ..lab import SEEDS_PER_RUN, Json, Lab, Robot
from ..study import Findings, Results, Study, column, mean, shares

DEMONSTRATIONS = 3
ROUNDS, LABELS_PER_ROUND = 5, 20
HISTORY_STEPS = 4
STREETS, PROBED_STREETS = 200, 20
GOAL = 0.95


@dataclass(frozen=True)
class Method:
    title: str
    light: bool = True
    history: bool = False
    rounds: int = 0
    more_labels: int = 0  # of demonstrations


METHODS = {
    "no-light": Method("Cloning, light hidden", light=False),
    "light": Method("Cloning"),
    "longer": Method("Cloning, as many labels as DAgger", more_labels=ROUNDS * LABELS_PER_ROUND),
    "history": Method("Cloning with history", history=True),
    "dagger": Method("DAgger", rounds=ROUNDS),
    "dagger-history": Method("DAgger with history", history=True, rounds=ROUNDS),
}


def replay(policy: dirk.Policy, rollouts: list[Any], inverted: bool) -> Any:
    """Its choices along the expert's episodes."""
    choices = []
    for rollout in rollouts:
        policy.reset()
        for street, [light] in zip(
            rollout["observation"]["street"], rollout["observation"]["brake_light"], strict=True
        ):
            choices.append(policy.act({"street": street, "brake_light": [1 - light if inverted else light]}))
    return np.array(choices)


def probe(robot: Robot) -> Json:
    """Holds the policy against demonstrations that it never saw, as they were and with the light inverted."""
    examiner = robot.lab.robot("shuttle", "--no-camera")
    examiner.next_seed += SEEDS_PER_RUN // 2
    rollouts = [robot.lab.rollout(examiner.task, shown["rollout"]) for shown in examiner.demonstrate(PROBED_STREETS)]
    policy, expert = robot.task.policy(), np.concatenate([rollout["action"] for rollout in rollouts])
    honest, inverted = replay(policy, rollouts, False), replay(policy, rollouts, True)
    return {"agreement": float(np.mean(honest == expert)), "swayed": float(np.mean(honest != inverted))}


def learn(lab: Lab, method: Method) -> Json:
    learner = {"history": {"steps": HISTORY_STEPS}} if method.history else {}
    robot = lab.robot("shuttle", "--no-camera", observation={"brake_light": {"policy": method.light}}, learner=learner)
    robot.demonstrate(DEMONSTRATIONS)
    robot.demonstrate_until(robot.labels + method.more_labels)
    robot.clone()
    if method.rounds:
        robot.dagger(method.rounds)
    return {"labels": robot.labels, "success": robot.success(STREETS)} | probe(robot)


def judge(results: Results) -> Findings:
    measures = {"agreement": "Agrees with the expert", "swayed": "Swayed by the light", "success": "Streets finished"}
    rows = [
        [method.title, f"{mean(results[arm], 'labels'):.0f}", *(shares(column(results[arm], key)) for key in measures)]
        for arm, method in METHODS.items()
    ]
    success = {arm: mean(runs, "success") for arm, runs in results.items()}
    return Findings(
        [["Method", "Labels", *measures.values()], *rows],
        {
            "cloning follows the light: inverting it changes most choices": mean(results["light"], "swayed") > 0.5,
            "cloning finishes fewer streets with the light than without": success["light"] < success["no-light"],
            f"DAgger repairs it, to at least {GOAL:.0%} of the streets": success["dagger"] >= GOAL,
            "DAgger repairs it with history too": success["dagger-history"] >= GOAL,
        },
    )


def draw(results: Results, figure: Figure) -> None:
    colors = [charts.CURED if m.rounds else charts.PLAIN if m.light else charts.NEUTRAL for m in METHODS.values()]
    for place, (key, title) in enumerate({"swayed": "Swayed by the light", "success": "Streets finished"}.items(), 1):
        axes = figure.add_subplot(1, 2, place)
        charts.share_bars(axes, title, {m.title: column(results[arm], key) for arm, m in METHODS.items()}, colors)
        axes.tick_params(labelleft=place == 1)


STUDY = Study({arm: partial(learn, method=method) for arm, method in METHODS.items()}, judge, draw)
