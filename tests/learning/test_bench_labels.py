"""The benchmark of labels to 90%, on its quickest rows."""

import json
import os
import subprocess
import sys

from harness import BUILD, ROOT


def test_it_measures_through_the_service_reports_a_failure_as_such_and_resumes(tmp_path):
    env = os.environ | {
        "DIRK_BUILD": str(BUILD),
        "DIRK_LIBRARY": str(BUILD / "libdirk.so"),
        "PYTHONPATH": f"{ROOT / 'bench'}:{ROOT / 'client/python'}",
    }
    filters = "--tasks car posts --methods all one-side --seeds 7 --jobs 1".split()

    def bench():
        command = [sys.executable, "-m", "labels", *filters, "--results", tmp_path]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    first = bench()
    [path] = tmp_path.glob("dirk-*/car.all.7.json")
    run = json.loads(path.read_text())
    costs = [(point["labels"], point["steps"]) for point in run["curve"]]
    assert costs == [(50 + 1000 * rounds,) * 2 for rounds in range(len(costs))]
    assert run["curve"][-1]["score"] >= 0.9 and run["curve"][-1]["episodes"] == 10
    assert f"| Car | Plain DAgger | {costs[-1][0]:,} |" in first and "| Posts | One expert |" in first
    assert (tmp_path / "labels.png").read_bytes().startswith(b"\x89PNG")

    path.write_text(json.dumps(run | {"again": None}))
    assert f"| Car | Plain DAgger | over {costs[-1][0]:,} | never in {costs[-1][0]} |" in bench()
