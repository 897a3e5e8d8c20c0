"""The results as Markdown tables."""

from collections.abc import Iterable, Sequence
from statistics import median

from .measure import Result
from .plan import METHODS, PEER, TASKS, TITLES
from .summary import Cell, Cells
from .targets import Verdict

SELECTION = ("auto", "random", "all", "cloning", PEER)
ABOARD = ("beta", "dart", "takeovers", "asking")
IMPERFECT = ("noisy", "late", "biased", "careless")
FIXED_BUDGET = ("corrections", "one-side", "pair")
WITHDRAWALS = ("Task", "Seed", "Bad", "Suspects", "Before", "Withdrawn", "More labels to 90%")
COSTS = ("Task", "Method", "Labels", "By seed", "Robot steps", "Seconds", "Held")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)]
    return f"## {title}\n\n{''.join(lines)}\n" if len(lines) > 2 else ""


def outcome(run: Result, spent: int = 0) -> str:
    return f"{'never in ' if run.again is None else ''}{run.curve[-1].labels - spent}"


def costs(task: str, method: str, cell: Cell) -> list[str]:
    return [
        TITLES[task],
        METHODS[method].title,
        cell.describe_labels(),
        ", ".join(map(outcome, cell.runs)),
        f"{cell.at_end(lambda point: point.steps):,.0f}",
        f"{cell.at_end(lambda point: point.seconds):.0f}",
        f"{cell.held} of {cell.reached}",
    ]


def among(cells: Cells, methods: Sequence[str]) -> list[tuple[str, str, Cell]]:
    return [(task, method, cells[task, method]) for task in TITLES for method in methods if (task, method) in cells]


def noted(cell: Cell, note: str) -> str:
    return f"{median(run.notes[note] for run in cell.runs):.0%}" if note in cell.runs[0].notes else ""


def overview(cells: Cells) -> Iterable[list[str]]:
    for task in TASKS:
        if auto := cells.get((task, "auto")):
            labels = [cells[task, method].describe_labels() if (task, method) in cells else "" for method in SELECTION]
            yield [TITLES[task], *labels, noted(auto, "cloned")]


def gains(cells: Cells) -> Iterable[list[str]]:
    for task, method, cell in among(cells, FIXED_BUDGET):
        scores = [[point.score for point in points] for points in zip(*(run.curve for run in cell.runs), strict=True)]
        spreads = [f"{median(each):.0%} ({min(each):.0%} to {max(each):.0%})" for each in scores]
        yield [TITLES[task], METHODS[method].title, *spreads]


def withdrawals(cells: Cells) -> Iterable[list[str]]:
    for task, _, cell in among(cells, ["bad-expert"]):
        for seed, run in cell.by_seed.items():
            named = ", ".join(run.notes["suspects"]) or "none"
            scores = f"{run.notes['before']:.0%}", f"{run.curve[0].score:.0%}"
            yield [TITLES[task], str(seed), run.notes["bad"], named, *scores, outcome(run, run.curve[0].labels)]


def write(cells: Cells, verdicts: list[Verdict]) -> str:
    def judged(verdict: Verdict) -> list[str]:
        kind = "Must" if verdict.required else "Aim"
        return [kind, verdict.target, verdict.measured, "Met" if verdict.met else "**Missed**"]

    titles = [METHODS[method].title for method in SELECTION]
    imperfect = [[*costs(*row), noted(row[2], "expert")] for row in among(cells, IMPERFECT)]
    tables = [
        table("Labels to 90%", ["Task", *titles, "Score of cloning on `auto`'s labels"], overview(cells)),
        table("Costs", COSTS, [costs(*row) for row in among(cells, SELECTION)]),
        table("An expert aboard", COSTS, [costs(*row) for row in among(cells, ABOARD)]),
        table("Corrections", ["Task", "Method", "Before", "After 100", "After 200"], gains(cells)),
        table("Imperfect experts", [*COSTS, "The expert's own score"], imperfect),
        table("One bad expert", WITHDRAWALS, withdrawals(cells)),
        table("Targets", ["Kind", "Target", "Measured", "Verdict"], map(judged, verdicts)),
    ]
    return "".join(tables)
