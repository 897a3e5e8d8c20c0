"""A sign that is out of sight by the time that it matters."""

from functools import partial

from matplotlib.figure import Figure

from .. import charts
from ..lab import Json, Lab
from ..study import Findings, Results, Study, column, mean, shares

MODELS = ("none", "stack", "lstm", "transformer")
HISTORY_STEPS = 16
DEMONSTRATIONS = 60
JUNCTIONS = 1000
GOAL = 0.95


def clone(lab: Lab, model: str) -> Json:
    learner = {} if model == "none" else {"history": {"steps": HISTORY_STEPS, "model": model}}
    robot = lab.robot("junction", "--no-camera", learner=learner)
    robot.demonstrate(DEMONSTRATIONS)
    robot.clone()
    return {"success": robot.success(JUNCTIONS)}


def judge(results: Results) -> Findings:
    rows = [[model if model == "none" else f"`{model}`", shares(column(results[model], "success"))] for model in MODELS]
    return Findings(
        [["History", "Turns as the sign said"], *rows],
        {
            "without history it is chance, within 5 points": abs(mean(results["none"], "success") - 0.5) <= 0.05,
            f"each history model is above {GOAL:.0%}": all(mean(results[m], "success") > GOAL for m in MODELS[1:]),
        },
    )


def draw(results: Results, figure: Figure) -> None:
    figure.set_figheight(2)
    values = {model: column(results[model], "success") for model in MODELS}
    charts.share_bars(figure.add_subplot(), "Turns as the sign said", values, [charts.PLAIN, *[charts.CURED] * 3])


STUDY = Study({model: partial(clone, model=model) for model in MODELS}, judge, draw, seeds=3)
