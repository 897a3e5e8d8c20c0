"""A drone whose expert passes a tree on either side."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from .. import charts
from ..lab import Json, Lab, Robot
from ..study import Findings, Results, Study, column, mean, shares

SAMPLING_HEADS = ("mixture", "latent", "diffusion", "autoregressive")
HEADS = ("gaussian", *SAMPLING_HEADS)
FPS, HIGHER_FPS = 2, (4, 10)
DEMONSTRATIONS = 100
FLIGHTS, UPLOADED_FLIGHTS = 1000, 60
GOAL, LEAST_SIDE_SHARE = 0.95, 0.2
REACH_M = 1.2  # as in client/sim/drone.c


def traces(robot: Robot, episodes: list[Any]) -> list[Json]:
    return [
        {
            "success": flown["success"],
            "states": robot.lab.rollout(robot.task, flown["rollout"])["observation"]["flight"],
        }
        for flown in episodes
    ]


def right_share(flights: list[Json]) -> float | None:
    """Of those that cleared the tree."""
    nearest = [min(flight["states"], key=lambda state: abs(state[0])) for flight in flights if flight["success"]]
    return float(np.mean([offset > 0 for _, offset, _ in nearest])) if nearest else None


def clone(lab: Lab, head: str, fps: int = FPS) -> Json:
    robot = lab.robot("drone", "--no-camera", learner={"head": head}, fps=fps)
    shown = traces(robot, robot.demonstrate(DEMONSTRATIONS))
    robot.clone()
    flights = traces(robot, robot.drive(UPLOADED_FLIGHTS))
    scores = {"cleared": robot.success(FLIGHTS), "right": right_share(flights)}
    return scores | {"forgave": "forgiving" in lab.training_log(robot.task), "flights": flights, "shown": shown}


def by_loss(runs: Sequence[Json]) -> dict[str, list[Json]]:
    """The learner chooses the loss of `gaussian`, and the two behave differently."""
    groups = {loss: [run for run in runs if run["forgave"] == (loss == "forgiving")] for loss in ("plain", "forgiving")}
    return {loss: group for loss, group in groups.items() if group}


def judge(results: Results) -> Findings:
    def row(title: str, fps: int, runs: Sequence[Json]) -> list[str]:
        rarer = [min(run["right"], 1 - run["right"]) for run in runs if run["right"] is not None]
        return [title, str(fps), str(len(runs)), shares(column(runs, "cleared")), shares(rarer or [0])]

    rows = [row(f"`{head}`", FPS, results[head]) for head in HEADS]
    for fps, arm in {FPS: "gaussian", **{fps: f"gaussian-{fps}fps" for fps in HIGHER_FPS}}.items():
        rows += [row(f"`gaussian`, {loss} loss", fps, runs) for loss, runs in by_loss(results[arm]).items()]
    sampled = [results[head] for head in SAMPLING_HEADS]
    return Findings(
        [["Head", "Decisions a second", "Seeds", "Clears the tree", "On its rarer side"], *rows],
        {
            f"`gaussian` hits the tree on most flights, at {FPS} decisions a second": (
                mean(results["gaussian"], "cleared") < 0.5
            ),
            f"each other head clears it at least {GOAL:.0%} of the time": all(
                mean(runs, "cleared") >= GOAL for runs in sampled
            ),
            f"each of their policies takes each side at least {LEAST_SIDE_SHARE:.0%} of the time": all(
                LEAST_SIDE_SHARE <= (run["right"] or 0) <= 1 - LEAST_SIDE_SHARE for runs in sampled for run in runs
            ),
        },
    )


def draw_flights(axes: Axes, title: str, flights: list[Json]) -> None:
    """From above, through the states at which it decided. A cross marks the last one before a crash."""
    for flight in flights[:UPLOADED_FLIGHTS]:
        ahead, offset, _ = np.transpose(flight["states"])
        color = charts.CURED if flight["success"] else charts.PLAIN
        axes.plot(offset, -ahead, color=color, linewidth=0.6, alpha=0.6)
        if not flight["success"]:
            axes.plot(offset[-1], -ahead[-1], "x", color=color, markersize=3)
    axes.add_patch(Circle((0, 0), REACH_M, color="#3c8d5a", zorder=0))
    axes.set(xlim=(-4, 4), ylim=(-11, 5), aspect="equal")
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def draw(results: Results, figure: Figure) -> None:
    quick = f"gaussian-{HIGHER_FPS[-1]}fps"
    panels = {"the expert": results["gaussian"][0]["shown"]}
    panels |= {f"gaussian,\n{loss}": runs[0]["flights"] for loss, runs in by_loss(results["gaussian"]).items()}
    panels |= {head: results[head][0]["flights"] for head in SAMPLING_HEADS}
    panels[f"gaussian,\n{HIGHER_FPS[-1]} a second"] = results[quick][0]["flights"]
    for place, (title, flights) in enumerate(panels.items(), 1):
        draw_flights(figure.add_subplot(1, len(panels), place), title, flights)


ARMS = {head: partial(clone, head=head) for head in HEADS}
ARMS |= {f"gaussian-{fps}fps": partial(clone, head="gaussian", fps=fps) for fps in HIGHER_FPS}
STUDY = Study(ARMS, judge, draw)
