"""Count the labels that each method needs for 90% of the expert's return. Runs that have a result are not made again.

It exits with 1 if a run fails or has no result, or if a target that must be met is missed.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from . import curves, plan, report, targets, worlds
from .measure import Result
from .service import BUILD
from .summary import Cell, Cells


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-labels BENCH='...'", description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=plan.TITLES, default=list(plan.TITLES))
    parser.add_argument("--methods", nargs="+", choices=plan.METHODS, default=list(plan.METHODS))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(5)))
    parser.add_argument("--jobs", type=int, default=2, help="runs at once (%(default)s)")
    parser.add_argument("--results", type=Path, default=BUILD / "bench-labels", help="the folder (%(default)s)")
    parser.add_argument("--report", action="store_true", help="run nothing, and report the results that there are")
    arguments = parser.parse_args()
    if arguments.jobs < 1 or min(arguments.seeds) < 0:
        parser.error("--jobs must be at least 1, and --seeds at least 0")
    for task, name in worlds.PUBLISHED.items():
        if task in arguments.tasks and not arguments.report and not worlds.expert_path(name).exists():
            parser.error(f"{worlds.expert_path(name)} is missing: set DIRK_TEST_DATA, or leave {task} out of --tasks")
    return arguments


def perform_all(paths: dict[plan.Run, Path], jobs: int) -> int:
    """Returns how many runs failed."""
    failures = 0
    pool = ProcessPoolExecutor(jobs)
    try:
        pending = {pool.submit(plan.perform, run, path): run for run, path in paths.items() if not path.exists()}
        for count, done in enumerate(as_completed(pending), 1):
            run = pending[done]
            if failure := done.exception():
                failures += 1
                news = f"failed: {failure!r}"
            else:
                last = Result.load(paths[run]).curve[-1]
                news = f"{last.score:.0%} with {last.labels} labels"
            print(f"[{count}/{len(pending)}] {run.task}, {run.method}, seed {run.seed}: {news}", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    return failures


def main() -> int:
    arguments = parse_arguments()
    folder = arguments.results
    paths = {run: run.path(folder) for run in plan.runs(arguments.tasks, arguments.methods, arguments.seeds)}
    failures = 0 if arguments.report else perform_all(paths, arguments.jobs)
    cells: Cells = {}
    for run, path in paths.items():
        if path.exists():
            cells.setdefault((run.task, run.method), Cell({})).by_seed[run.seed] = Result.load(path)
    if not cells:
        sys.exit("There is no result for these tasks and methods.")

    verdicts = targets.judge(cells)
    text = report.write(cells, verdicts)
    if missing := sum(not path.exists() for path in paths.values()):
        text = f"**Incomplete: {missing} of the {len(paths)} runs have no result.**\n\n{text}"
    (folder / "report.md").write_text(text)
    curves.draw(cells, report.SELECTION, folder / "labels.png")
    curves.draw(cells, ("auto", *report.ABOARD), folder / "labels-aboard.png")
    curves.draw(cells, ("auto", *report.IMPERFECT), folder / "labels-imperfect.png")
    print(f"{text}The report and the curves are in {folder}.")
    return int(failures > 0 or missing > 0 or any(verdict.required and not verdict.met for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
