"""Measured rows, and their table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BEGIN_MARK, END_MARK = "<!-- make bench: begin -->", "<!-- make bench: end -->"


@dataclass(frozen=True)
class Row:
    """A target bounds ours ÷ peer, or `ours` itself where there is no `peer_name`."""

    work: str
    case: str
    via: str
    unit: str
    ours: float
    peer: float | None = None  # None with a `peer_name`: the peer was not run
    peer_name: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""
    spread: float | None = None  # half the range of the repeats' ratios, over their median
    times_faster: bool = False  # of two times: the ratio is peer ÷ ours

    @property
    def ratio(self) -> float | None:
        if self.peer is None:
            return None
        return self.peer / self.ours if self.times_faster else self.ours / self.peer

    @property
    def met(self) -> bool | None:
        judged = self.ratio if self.peer_name else self.ours
        if judged is None or (self.at_least is None and self.at_most is None):
            return None
        return (self.at_least is None or judged >= self.at_least) and (self.at_most is None or judged <= self.at_most)


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    if value == 0:
        return "0"
    places = 2 - math.floor(math.log10(abs(value)))
    return f"{round(value, places):,.{max(places, 0)}f}"


def quantity(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{number(value)} {unit}"


def cells(row: Row) -> list[str]:
    peer = "" if row.peer is None else f"{quantity(row.peer, row.unit)}, {row.peer_name}"
    ratio = "" if row.ratio is None else number(row.ratio) + " times faster" * row.times_faster
    ratio += "" if row.spread is None else f" ±{row.spread:.0%}"
    bounds = [f"{sign} {bound:g}" for sign, bound in (("≥", row.at_least), ("≤", row.at_most)) if bound is not None]
    target = ", ".join(bounds) + (f" {row.unit}" if bounds and not row.peer_name else "")
    verdict = {True: "met", False: "**missed**", None: ""}[row.met]
    return [row.work, row.case, row.via, quantity(row.ours, row.unit), peer, ratio, target, verdict]


def line(texts: Sequence[str]) -> str:
    return f"| {' | '.join(texts)} |"


def markdown(rows: Sequence[Row], setting: str) -> str:
    titles = ["Work", "Case", "Through", "dirk", "Peer", "Ratio", "Target", "Result"]
    table = [line(titles), line(["---"] * len(titles)), *(line(cells(row)) for row in rows)]
    verdicts = [row.met for row in rows if row.met is not None]
    notes = [f"- {note}" for note in dict.fromkeys(row.note for row in rows if row.note)]
    paragraphs = [f"{setting} {sum(verdicts)} of {len(verdicts)} targets are met.", "\n".join(table), "\n".join(notes)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def write_into(page: Path, text: str) -> None:
    before, rest = page.read_text().split(BEGIN_MARK)
    page.write_text(f"{before}{BEGIN_MARK}\n\n{text}\n{END_MARK}{rest.split(END_MARK)[1]}")
