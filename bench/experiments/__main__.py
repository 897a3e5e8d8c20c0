"""Run the learner's experiments through the service. A run that has a result from this build is not made again.

It exits with 1 if a run fails or has no result, or if an expectation is not met.
"""

import argparse
import json
import shutil
import sys
import traceback
from pathlib import Path

import dirkd
from labels.service import build_fingerprint
from matplotlib.figure import Figure

from . import page
from .lab import Lab
from .studies import STUDIES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make experiments EXPERIMENTS='...'", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(STUDIES)} (all)")
    parser.add_argument("--arms", nargs="+", metavar="ARM", help="run only these arms of the experiments")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="SEED", help="(each experiment's own, from 0)")
    parser.add_argument("--results", type=Path, default=dirkd.BUILD / "experiments", help="the folder (%(default)s)")
    parser.add_argument("--report", action="store_true", help="run nothing, and report the results that there are")
    parser.add_argument("--write", action="store_true", help="put the tables and figures into docs/experiments.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(STUDIES):
        parser.error(f"there is no experiment {min(unknown)}: choose from {', '.join(STUDIES)}")
    arguments.names = arguments.names or list(STUDIES)
    arms = [arm for name in arguments.names for arm in STUDIES[name].arms]
    if unknown := set(arguments.arms or ()) - set(arms):
        parser.error(f"there is no arm {min(unknown)}: choose from {', '.join(arms)}")
    if min(arguments.seeds or [0]) < 0:
        parser.error("--seeds must be at least 0")
    return arguments


def perform(name: str, arm: str, seed: int, path: Path) -> bool:
    """Each run has a server of its own."""
    print(f"{name}, {arm}, seed {seed}", file=sys.stderr)
    try:
        with dirkd.serve() as server:
            result = STUDIES[name].arms[arm](Lab(server, seed))
    except Exception:
        traceback.print_exc()
        return False
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(result))
    unfinished.replace(path)
    return True


def conduct(name: str, arguments: argparse.Namespace, folder: Path) -> bool:
    """Says whether all went as expected."""
    study = STUDIES[name]
    seeds = sorted(set(arguments.seeds or range(study.seeds)))
    paths = {(arm, seed): folder / f"{name}.{arm}.{seed}.json" for seed in seeds for arm in study.arms}
    chosen = {run: path for run, path in paths.items() if run[0] in (arguments.arms or study.arms)}
    due = {} if arguments.report else {run: path for run, path in chosen.items() if not path.exists()}
    if due and (reason := study.lacks()):
        print(f"## {name}\n\nNot run: {reason}.\n")
        return len(arguments.names) == len(STUDIES)  # unless it was asked for by name
    performed = [perform(name, *run, path) for run, path in due.items()]
    if missing := sum(not path.exists() for path in paths.values()):
        print(f"## {name}\n\nIncomplete: {missing} of the {len(paths)} runs have no result in {folder}.\n")
        return all(performed) and all(path.exists() for path in chosen.values())

    results = {arm: [json.loads(paths[arm, seed].read_text()) for seed in seeds] for arm in study.arms}
    findings, figure = study.judge(results), Figure(figsize=(9, 3), layout="constrained")
    study.draw(results, figure)
    figure.savefig(folder / page.figure_name(name), dpi=90)
    text = page.markdown(name, findings, seeds)
    print(f"## {name}\n\n{text}", flush=True)
    if arguments.write:
        page.rewrite(page.PAGE, name, text)
        shutil.copy(folder / page.figure_name(name), page.PAGE.parent / page.figure_name(name))
    return all(findings.expectations.values())


def main() -> int:
    arguments = parse_arguments()
    folder = arguments.results / f"dirk-{build_fingerprint()}"
    (folder / "images").mkdir(parents=True, exist_ok=True)
    outcomes = [conduct(name, arguments, folder) for name in arguments.names]
    print(f"The results and the figures are in {folder}.")
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
