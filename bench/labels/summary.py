"""The runs of one method on one task, over the seeds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import TypeAlias

from .measure import GOAL, Point, Result

Cells: TypeAlias = dict[tuple[str, str], "Cell"]  # by task and method


@dataclass(frozen=True)
class Cell:
    by_seed: dict[int, Result]

    @property
    def runs(self) -> list[Result]:
        return list(self.by_seed.values())

    @property
    def reached(self) -> int:
        return sum(run.again is not None for run in self.runs)

    @property
    def held(self) -> int:
        return sum(run.again is not None and run.again >= GOAL for run in self.runs)

    def at_end(self, value: Callable[[Point], float]) -> float:
        """The median, with a run that never reached the goal taken where it stopped."""
        return median(value(run.curve[-1]) for run in self.runs)

    @property
    def labels(self) -> float:
        """The median labels to 90%. It is infinite if half of the runs never got there."""
        return median(math.inf if run.again is None else run.curve[-1].labels for run in self.runs)

    @property
    def least_labels(self) -> float:
        """`labels`, or where that is infinite, what it is known to exceed."""
        return self.labels if math.isfinite(self.labels) else self.at_end(lambda point: point.labels)

    def describe_labels(self) -> str:
        return f"{'' if math.isfinite(self.labels) else 'over '}{self.least_labels:,.0f}"
