"""A study's findings as Markdown, and their place in the docs."""

from pathlib import Path

from .study import Findings

PAGE = Path(__file__).parents[2] / "docs/experiments.md"


def figure_name(study: str) -> str:
    return f"images/experiment-{study}.png"


def markdown(study: str, findings: Findings, seeds: list[int]) -> str:
    header, *rows = findings.table
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    verdicts = "".join(f"- {'Met' if met else '**Not met**'}: {text}.\n" for text, met in findings.expectations.items())
    listed = ", ".join(map(str, seeds))
    return f"![The table below, drawn]({figure_name(study)})\n\n{table}\nOn the seeds {listed}:\n\n{verdicts}"


def rewrite(page: Path, study: str, text: str) -> None:
    begin, end = (f"<!-- make experiments: {study} {edge} -->\n" for edge in ("begins", "ends"))
    before, _, rest = page.read_text().partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"{page} lacks the lines {begin.strip()} and {end.strip()}")
    page.write_text(f"{before}{begin}\n{text}\n{end}{after}")
