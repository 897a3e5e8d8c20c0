"""Teach Gymnasium's LunarLander to land, with the heuristic that Gymnasium ships as the expert.

pip install '.[examples]'
build/dirkd &
python examples/lunar_lander.py
"""

import argparse
import sys
from functools import partial

import gymnasium
from gymnasium.envs.box2d.lunar_lander import heuristic

import dirk
import dirk.gym

SOLVED = 200  # Gymnasium's threshold for the mean return

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--rounds", type=int, default=40, help="give up after this many (%(default)s)")
parser.add_argument("--camera", action="store_true", help="upload rendered frames too, to watch in the pages")
arguments = parser.parse_args()

env = gymnasium.make("LunarLander-v3", render_mode="rgb_array" if arguments.camera else None)
pilot = partial(heuristic, env)
spec = dirk.gym.spec(
    env,
    camera=arguments.camera,
    action_names=["coast", "left engine", "main engine", "right engine"],
    loop={"rollouts_per_round": 2, "labels_per_round": 50},
    learner={"seed": arguments.seed},
)
task = dirk.connect().create_task("lunar-lander", spec, if_exists="number")
print(f"Task {task.name}. A mean return of {SOLVED} solves it.\n\nRound  Labels  Return")

with (
    dirk.gym.Robot(task, env, seed=arguments.seed, success=lambda reward, info: reward >= SOLVED) as robot,
    task.expert(dirk.gym.expert(env, pilot), name="scripted-expert") as expert,
):
    robot.demonstrate(pilot, max_steps=50, name="scripted-expert")
    task.advance()  # demonstrations alone never end a round
    status = task.wait(round=1)
    while True:
        score = robot.evaluate(10)
        print(f"{status.round - 1:5}  {status.counts.labels:6}  {score:6.0f}", flush=True)
        if score >= SOLVED:
            break
        if status.round > arguments.rounds:
            sys.exit(f"\nNot solved within {arguments.rounds} rounds.")
        robot.run()
        robot.run()  # the second episode ends collecting
        status = expert.serve(round=status.round + 1)

print(f"\nSolved with {status.counts.labels} labels.")
