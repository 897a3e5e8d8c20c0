"""The car from its camera alone: DAgger against cloning, for the same labels."""

from collections.abc import Sequence
from statistics import fmean

from matplotlib.figure import Figure

from .. import charts
from ..lab import Json, Lab
from ..study import Findings, Results, Study, shares

FIRST_LABELS = 50
SCORED_LABELS = (FIRST_LABELS, 70, 110, 150)
TRACKS = 100
GOAL = 0.95


def dagger(lab: Lab, scored: Sequence[int] = SCORED_LABELS, tracks: int = TRACKS) -> Json:
    robot = lab.robot("drive", "--from-camera")
    robot.demonstrate_until(FIRST_LABELS)
    robot.clone()
    curve = {}
    for labels in scored:
        while robot.labels < labels:
            robot.dagger(1)
        curve[str(robot.labels)] = robot.success(tracks)
    return curve


def cloning(lab: Lab, scored: Sequence[int] = SCORED_LABELS[1:], tracks: int = TRACKS) -> Json:
    curve = {}
    for labels in scored:
        robot = lab.robot("drive", "--from-camera")
        robot.demonstrate_until(labels)
        robot.clone()
        curve[str(labels)] = robot.success(tracks)
    return curve


def curves(results: Results) -> tuple[dict[int, list[float]], dict[int, list[float]]]:
    """Of cloning and of DAgger, which start from the same clone."""
    cloned = [first | rest for first, rest in zip(results["dagger"], results["cloning"], strict=True)]
    return (
        {labels: [run[str(labels)] for run in cloned] for labels in SCORED_LABELS},
        {labels: [run[str(labels)] for run in results["dagger"]] for labels in SCORED_LABELS},
    )


def judge(results: Results) -> Findings:
    cloned, corrected = curves(results)
    rows = [[str(labels), shares(cloned[labels]), shares(corrected[labels])] for labels in SCORED_LABELS]
    last = SCORED_LABELS[-1]
    return Findings(
        [["Labels", "Cloning", "DAgger"], *rows],
        {
            f"DAgger finishes at least {GOAL:.0%} of the tracks": fmean(corrected[last]) >= GOAL,
            "cloning on as many labels does not": fmean(cloned[last]) < GOAL,
        },
    )


def draw(results: Results, figure: Figure) -> None:
    axes, (cloned, corrected) = figure.add_subplot(), curves(results)
    charts.share_curve(axes, "DAgger", corrected, charts.CURED)
    charts.share_curve(axes, "Cloning", cloned, charts.PLAIN)
    charts.tidy(axes, "Unseen tracks finished")
    axes.set(xlabel="Labels", xticks=SCORED_LABELS)
    figure.legend(loc="outside right center", frameon=False)


STUDY = Study({"dagger": dagger, "cloning": cloning}, judge, draw, seeds=3)
