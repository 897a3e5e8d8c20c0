"""The kinds of chart that the studies share. Every seed shows as a dot."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from labels.curves import COLORS
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

CURED, PLAIN, NEUTRAL = COLORS[0], COLORS[6], "#999999"


def tidy(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)


def bars(axes: Axes, title: str, values: Mapping[str, Sequence[float]], colors: Sequence[str]) -> None:
    axes.barh(list(values), [fmean(each) for each in values.values()], color=colors, height=0.62)
    for place, each in enumerate(values.values()):
        axes.plot(each, place + np.linspace(-0.2, 0.2, len(each)), "o", color="#222222", markersize=3, clip_on=False)
    axes.set_ylim(len(values) - 0.5, -0.5)
    tidy(axes, title)


def share_bars(axes: Axes, title: str, values: Mapping[str, Sequence[float]], colors: Sequence[str]) -> None:
    bars(axes, title, values, colors)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def share_curve(axes: Axes, name: str, values: Mapping[int, Sequence[float]], color: str) -> None:
    axes.plot(list(values), [fmean(each) for each in values.values()], color=color, label=name, linewidth=2)
    for place, each in values.items():
        axes.plot([place] * len(each), each, "o", color=color, markersize=4, alpha=0.6)
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
