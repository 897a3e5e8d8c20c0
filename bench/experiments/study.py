"""What an experiment is: arms that are run on each seed, and what is said and drawn of their results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from matplotlib.figure import Figure

from .lab import Json, Lab

Results = Mapping[str, Sequence[Json]]  # for each arm, a result for each seed


@dataclass(frozen=True)
class Findings:
    table: Sequence[Sequence[str]]  # the first row is the header
    expectations: Mapping[str, bool]  # and whether each was met


@dataclass(frozen=True)
class Study:
    arms: Mapping[str, Callable[[Lab], Json]]
    judge: Callable[[Results], Findings]
    draw: Callable[[Results, Figure], None]
    seeds: int = 5
    lacks: Callable[[], str | None] = lambda: None  # why it cannot run here


def column(runs: Sequence[Json], key: str) -> list[float]:
    return [run[key] for run in runs]


def mean(runs: Sequence[Json], key: str) -> float:
    return fmean(column(runs, key))


def shares(values: Sequence[float]) -> str:
    """The mean over seeds, and their range."""
    middle, low, high = (f"{100 * value:.1f}".removesuffix(".0") for value in (fmean(values), min(values), max(values)))
    return f"{middle}%" if low == high else f"{middle}% ({low} to {high})"
