"""The targets, each with what was measured and whether it is met."""

import math
from collections.abc import Iterator
from statistics import fmean, median, stdev
from typing import NamedTuple

from .measure import GOAL
from .plan import MUJOCO, PEER, TASKS, TITLES
from .summary import Cells

MOST_LABELS = {"hopper": (250, 150), "cheetah": (130, 80)}  # what must be met, and the aim
CLEAR_GAIN = 0.2  # of the expert's return


class Verdict(NamedTuple):
    target: str
    measured: str
    met: bool
    required: bool = True


def few_labels(cells: Cells) -> Iterator[Verdict]:
    for task in MUJOCO:
        if not (auto := cells.get((task, "auto"))):
            continue
        for most, required in zip(MOST_LABELS[task], (True, False), strict=True):
            yield Verdict(
                f"{TITLES[task]}: at most {most} labels", auto.describe_labels(), auto.labels <= most, required
            )
        if peer := cells.get((task, PEER)):
            ratio = peer.least_labels / auto.labels
            measured = f"{'' if math.isfinite(peer.labels) else 'over '}{ratio:.0f} times"
            yield Verdict(f"{TITLES[task]}: 50 times fewer labels than `imitation`", measured, ratio >= 50)


def holding(cells: Cells) -> Iterator[Verdict]:
    if autos := [cells[task, "auto"] for task in MUJOCO if (task, "auto") in cells]:
        held, runs = sum(cell.held for cell in autos), sum(len(cell.runs) for cell in autos)
        yield Verdict(
            "Four in five Hopper and HalfCheetah policies hold 90%", f"{held} of {runs}", 5 * held >= 4 * runs
        )


def against_random(cells: Cells) -> Iterator[Verdict]:
    """The geometric mean over tasks and seeds. A run that never reached the goal counts with what it used."""
    pairs = [
        (auto, cells[task, "random"].by_seed[seed])
        for task in TASKS
        if (task, "auto") in cells and (task, "random") in cells
        for seed, auto in cells[task, "auto"].by_seed.items()
        if seed in cells[task, "random"].by_seed
    ]
    if len(pairs) < 2:
        return
    logs = [math.log(auto.curve[-1].labels / random.curve[-1].labels) for auto, random in pairs]
    ratio, margin = math.exp(fmean(logs)), math.exp(2 * stdev(logs) / math.sqrt(len(logs)))
    measured = f"{ratio:.2f} ({ratio / margin:.2f} to {ratio * margin:.2f}) over {len(pairs)} pairs"
    yield Verdict("Over all tasks, `auto` needs fewer labels than `random`", measured, ratio < 1)
    yield Verdict("`auto` needs at most 0.75 of `random`'s labels", f"{ratio:.2f}", ratio <= 0.75, required=False)


def imperfect(cells: Cells) -> Iterator[Verdict]:
    for task in MUJOCO:
        if (auto := cells.get((task, "auto"))) and (careless := cells.get((task, "careless"))):
            measured = f"{careless.describe_labels()} against {auto.describe_labels()}"
            met = math.isfinite(careless.labels) and careless.labels <= 2 * auto.labels
            yield Verdict(f"{TITLES[task]}: a careless expert costs at most twice the labels", measured, met)


def corrections(cells: Cells) -> Iterator[Verdict]:
    if cell := cells.get(("hopper", "corrections")):
        before, after = (median(run.curve[end].score for run in cell.runs) for end in (0, -1))
        target = f"After 50 demonstrations, 200 corrections add {CLEAR_GAIN:.0%} of the expert's return"
        yield Verdict(target, f"from {before:.0%} to {after:.0%}", after - before >= CLEAR_GAIN)


def bad_expert(cells: Cells) -> Iterator[Verdict]:
    runs = [run for task in MUJOCO if (task, "bad-expert") in cells for run in cells[task, "bad-expert"].runs]
    if not runs:
        return
    named = sum(run.notes["suspects"] == [run.notes["bad"]] for run in runs)
    yield Verdict("The bad expert is the only suspect", f"{named} of {len(runs)}", named == len(runs))
    spoiled = [run for run in runs if run.notes["before"] < GOAL]
    restored = sum(run.curve[0].score >= GOAL for run in spoiled)
    measured = f"{restored} of {len(spoiled)}; {len(runs) - len(spoiled)} were not spoiled"
    yield Verdict("Withdrawal alone lifts each spoiled policy to 90%", measured, 0 < restored == len(spoiled))


def judge(cells: Cells) -> list[Verdict]:
    """Of the targets whose runs are among the cells."""
    checks = (few_labels, holding, against_random, corrections, imperfect, bad_expert)
    return [verdict for check in checks for verdict in check(cells)]
