"""A simulated robot that learns to reach a target from its camera alone, with trainer.py as its task's worker.

A scripted expert gives one demonstration, and then labels the states that dirk selects.
"""

import argparse
import sys

import numpy as np
import safetensors.torch
import torch
from model import DEVICE, Policy
from numpy.typing import NDArray

import dirk

SIDE_PX, STEPS, STRIDE, NEAR, SOLVED = 32, 30, 0.1, 0.1, 0.9
Vector = NDArray[np.float64]  # places are the robot's x and y, then the target's, each from -1 to 1


def render(places: Vector) -> NDArray[np.uint8]:
    """The robot is a red spot, and the target a green one."""
    x, y = np.meshgrid(*2 * [np.linspace(-1.2, 1.2, SIDE_PX)])
    spots = [np.exp(-((x - across) ** 2 + (y - down) ** 2) / 0.03) for across, down in places.reshape(2, 2)]
    return (255 * np.stack([*spots, np.zeros_like(x)], axis=2)).astype(np.uint8)


def expert(places: Vector) -> Vector:
    gap = places[2:] - places[:2]
    return gap / max(float(np.linalg.norm(gap)), 3 * STRIDE)


def run(policy: Policy | None, start: Vector, robot: dirk.Robot | None = None) -> bool:
    """One episode, which `robot` records. Without a policy the expert drives."""
    places = start.copy()
    for _ in range(STEPS):
        image = render(places)
        if policy is None:
            action = expert(places)
        else:
            with torch.no_grad():
                action = policy(torch.from_numpy(image).permute(2, 0, 1)[None])[0].clamp(-1, 1).cpu().numpy()
        if robot:
            robot.record({"camera": image, "places": places}, action, expert=policy is None)
        places[:2] = np.clip(places[:2] + STRIDE * action, -1, 1)
    return bool(np.linalg.norm(places[2:] - places[:2]) < NEAR)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--rounds", type=int, default=15, help="give up after this many (%(default)s)")
arguments = parser.parse_args()

EPISODES = 6
spec = {
    "observation": {
        "camera": {"type": "image", "width": SIDE_PX, "height": SIDE_PX},
        "places": {"type": "vector", "size": 4, "policy": False},
    },
    "action": {"type": "continuous", "size": 2, "low": [-1, -1], "high": [1, 1]},
    "loop": {"rollouts_per_round": EPISODES, "labels_per_round": 40},
    "learner": {"worker": "pytorch", "options": {"seed": arguments.seed}},
}
task = dirk.connect().create_task("reach", spec, if_exists="number")
random = np.random.default_rng(arguments.seed)
trials = random.uniform(-1, 1, (50, 4))  # never recorded, so never trained on
policy = Policy(action_size=2).to(DEVICE)
print(f"Task {task.name}. It waits for trainer.py.\n\nRound  Labels  Success", flush=True)

with (
    task.robot(patience=30) as robot,
    task.expert(lambda observation: expert(observation["places"]), name="scripted-expert") as labeler,
):
    robot.begin()
    robot.finish(success=run(None, random.uniform(-1, 1, 4), robot), expert_name="scripted-expert")
    task.advance()  # demonstrations alone never end a round
    status = task.wait(round=1)
    while True:
        robot.begin()
        policy.load_state_dict(safetensors.torch.load(robot.policy_file or b""))
        success = np.mean([run(policy, start) for start in trials])
        print(f"{status.round - 1:5}  {status.counts.labels:6}  {success:7.0%}", flush=True)
        if success >= SOLVED or status.round > arguments.rounds:
            robot.discard()
            break
        for episode in range(EPISODES):
            if episode:
                robot.begin()
            robot.finish(success=run(policy, random.uniform(-1, 1, 4), robot))
        status = labeler.serve(round=status.round + 1)

if success < SOLVED:
    sys.exit(f"\nNot solved within {arguments.rounds} rounds.")
print(f"\nSolved with {status.counts.labels} labels.")
