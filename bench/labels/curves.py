"""Draws the score against the labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from .measure import GOAL
from .plan import METHODS, TITLES
from .summary import Cell, Cells

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#444444", "#56b4e9", "#d55e00")  # safe for the colour-blind
COLUMNS = 3


def draw_cell(axes: Axes, cell: Cell, color: str, title: str) -> None:
    """The median over seeds, inside their range. A run that has ended keeps its last score, and none is below 0."""
    curves = [([point.labels for point in run.curve], [point.score for point in run.curve]) for run in cell.runs]
    first = max(labels[0] for labels, _ in curves)
    grid = np.unique([count for labels, _ in curves for count in labels if count >= first])
    scores = np.array([np.interp(np.log(grid), np.log(labels), np.maximum(each, 0)) for labels, each in curves])
    axes.fill_between(grid, scores.min(axis=0), scores.max(axis=0), color=color, alpha=0.12, linewidth=0)
    axes.plot(grid, np.median(scores, axis=0), color=color, label=title, marker="o", markersize=3, markevery=[-1])


def draw(cells: Cells, methods: Sequence[str], path: Path) -> None:
    """A panel for each task that has more than the first method."""
    tasks = [task for task in TITLES if any((task, method) in cells for method in methods[1:])]
    if not tasks:
        return
    rows = -(-len(tasks) // COLUMNS)
    figure = Figure(figsize=(11, 3 * rows + 0.4), layout="constrained")
    legend = {}
    for index, task in enumerate(tasks, 1):
        axes = figure.add_subplot(rows, min(len(tasks), COLUMNS), index)
        axes.set(title=TITLES[task], xscale="log", xlabel="Labels", ylim=(-0.03, 1.15))
        axes.set_ylabel("Of the expert's return" if index % COLUMNS == 1 else "")
        axes.axhline(GOAL, color="grey", linestyle=":", linewidth=1)
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        for method, color in zip(methods, COLORS, strict=False):
            if (task, method) in cells:
                draw_cell(axes, cells[task, method], color, METHODS[method].title.strip("`"))
                legend[method] = axes.lines[-1]
        axes.set_xlim(40, max(1000, axes.get_xlim()[1]))
    figure.legend(handles=list(legend.values()), loc="outside lower center", ncols=len(legend), frameon=False)
    figure.savefig(path, dpi=90)
