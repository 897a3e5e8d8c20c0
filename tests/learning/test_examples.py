"""The Python examples, run as a user would on the server's machine."""

import re
import subprocess
import sys

from harness import BUILD, ROOT


def run(server, script, *arguments):
    env = server.env | {"DIRK_LIBRARY": str(BUILD / "libdirk.so"), "PYTHONPATH": str(ROOT / "client/python")}
    command = [sys.executable, ROOT / "examples" / script, *arguments]
    return subprocess.run(command, env=env, cwd=server.folder, capture_output=True, text=True)


def rounds(output):
    """(round, labels, return) for each printed round."""
    return [tuple(map(int, row)) for row in re.findall(r"^ +(\d+) +(\d+) +(-?\d+)", output, re.MULTILINE)]


def test_hopper_reaches_90_percent_of_the_expert_within_600_labels(server, test_data):
    result = run(server, "mujoco_expert.py", test_data / "experts/Hopper.safetensors")
    assert result.returncode == 0, result.stdout + result.stderr
    expert_return = int(re.search(r"expert's return is (\d+)", result.stdout)[1])
    table = rounds(result.stdout)
    last_round, labels, score = table[-1]
    assert expert_return > 3500
    assert table[0][2] < 0.5 * expert_return, "cloning alone should fail"
    assert score + 1 >= 0.9 * expert_return and labels <= 600
    assert [row[:2] for row in table] == [(number, 50 + 20 * number) for number in range(last_round + 1)]
    counts = server.operator.status("Hopper-v4")["counts"]
    assert (counts["labels"], counts["steps"]) == (labels, 50 + 1000 * last_round)


def test_lunar_lander_is_solved_and_a_second_run_starts_afresh(server):
    first = run(server, "lunar_lander.py", "--rounds", "0", "--camera")
    assert first.returncode == 1 and "Not solved" in first.stderr, first.stdout + first.stderr
    second = run(server, "lunar_lander.py")
    assert second.returncode == 0, second.stdout + second.stderr
    table = rounds(second.stdout)
    assert table[0] == rounds(first.stdout)[0]
    assert table[-1][2] >= 200
    assert server.operator.status("lunar-lander-2")["counts"]["labels"] == table[-1][1]
