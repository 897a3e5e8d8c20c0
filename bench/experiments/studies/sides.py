"""Cloning one demonstration, or its beginning, with and without its side cameras."""

from functools import partial
from itertools import product

from matplotlib.figure import Figure

from .. import charts
from ..lab import Json, Lab
from ..study import Findings, Results, Study, column, mean, shares

ROBOTS = {"drive": "The car", "trail": "The trail follower"}
LENGTHS = {"short": 50, "whole": None}
OUTFITS = {"front": "--from-camera", "sides": "--side-cameras"}
EPISODES = 100


def clone(lab: Lab, kind: str, labels: int | None, outfit: str, episodes: int = EPISODES) -> Json:
    robot = lab.robot(kind, OUTFITS[outfit])
    if labels:
        robot.demonstrate_until(labels)
    else:
        robot.demonstrate(1)
    robot.clone()
    return {"labels": robot.labels, "departures": 1 - robot.success(episodes)}


def judge(results: Results) -> Findings:
    table, expectations = [["Departures", "Labels", "Front camera", "With side cameras"]], {}
    for (kind, title), length in product(ROBOTS.items(), LENGTHS):
        front, sides = (results[f"{kind}-{length}-{outfit}"] for outfit in OUTFITS)
        labels = f"{mean(front, 'labels'):.0f}"
        table.append([title, labels, *(shares(column(runs, "departures")) for runs in (front, sides))])
        before, after = mean(front, "departures"), mean(sides, "departures")
        if before or after:  # or else there is nothing to halve
            expectations[f"side cameras at least halve the departures of {title.lower()}, with {labels} labels"] = (
                before >= 2 * after
            )
    return Findings(table, expectations)


def draw(results: Results, figure: Figure) -> None:
    figure.set_figheight(2.2)
    for place, (kind, title) in enumerate(ROBOTS.items(), 1):
        arms = {outfit + length: results[f"{kind}-{length}-{outfit}"] for length, outfit in product(LENGTHS, OUTFITS)}
        values = {
            f"{mean(runs, 'labels'):.0f} labels{', side cameras' * arm.startswith('sides')}": column(runs, "departures")
            for arm, runs in arms.items()
        }
        axes = figure.add_subplot(1, len(ROBOTS), place)
        charts.share_bars(axes, f"{title}: departures", values, [charts.PLAIN, charts.CURED])


ARMS = {
    f"{kind}-{length}-{outfit}": partial(clone, kind=kind, labels=LENGTHS[length], outfit=outfit)
    for kind, length, outfit in product(ROBOTS, LENGTHS, OUTFITS)
}
STUDY = Study(ARMS, judge, draw, seeds=3)
