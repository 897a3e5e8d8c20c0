"""What a user does with an installed package, with nothing of the checkout in reach."""

import subprocess
from pathlib import Path

LOOP = """
import subprocess, sys, numpy as np, dirk
spec = {"observation": {"state": {"type": "vector", "size": 1}}, "action": {"type": "continuous", "size": 1},
        "loop": {"rollouts_per_round": 1}, "learner": {"updates": 300, "members": 1}}
task = dirk.connect().create_task("t", spec)
states = np.linspace(-1, 1, 100)[:, None]
task.upload(states, -states, expert=True)
subprocess.run(["dirk", "advance", "t"], check=True, stdout=subprocess.DEVNULL)
with task.robot() as robot, task.expert(lambda observation: -observation["state"]) as expert:
    robot.wait(120)
    robot.begin()
    for state in states:
        robot.record(state, robot.act(state))
    robot.finish()
    expert.serve(round=2)
    robot.sync()
    assert robot.begin() == 2 and abs(robot.act([0.5])[0] + 0.5) < 0.1
print(dirk.native._library._name)
"""


def check_installation(python, commands, folder, **env):
    """Runs two rounds with the `dirkd` and `dirk` that are in `commands`, and returns the package's folder."""
    env |= {"HOME": str(folder), "PATH": str(commands)}
    place = {"cwd": folder, "env": env, "text": True}
    with subprocess.Popen(["dirkd", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, **place) as server:
        try:
            assert server.stdout.readline().startswith("listening on")
            package = Path(subprocess.check_output([python, "-c", LOOP], timeout=200, **place).strip()).parent
            assert Path(f"/proc/{server.pid}/exe").resolve() == package / "dirkd"
            assert f"DIRK_PYTHON={Path(python).parent}/python" in Path(f"/proc/{server.pid}/environ").read_text()
        finally:
            server.terminate()
    assert server.returncode == 0 and package.is_relative_to(folder)
    return package
