"""The peer of a round's turnaround: the `imitation` library's DAgger. It runs in an environment of its own.

Each line of input names a file of newly labeled states. The answer is a line with the seconds from that demonstration
being on disk to the retrained policy's first action, and the policy's actions on the file's test states.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from typing import Any

import gymnasium
import numpy as np
import torch
from imitation.algorithms.bc import BC
from imitation.algorithms.dagger import DAggerTrainer
from imitation.data import serialize, types
from imitation.util import logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv


def create_trainer(state_size: int, action_size: int, hidden: list[int], batch: int, scratch: str) -> Any:
    env: Any = gymnasium.Env()  # only its spaces are used
    env.observation_space = seen = gymnasium.spaces.Box(-np.inf, np.inf, (state_size,), np.float32)
    env.action_space = done = gymnasium.spaces.Box(-10, 10, (action_size,), np.float32)
    # No value network, which cloning would run and never use.
    policy = ActorCriticPolicy(seen, done, lambda _: 0.0, net_arch={"pi": hidden, "vf": []})
    common = {"rng": np.random.default_rng(0), "custom_logger": logger.configure(scratch, format_strs=[])}
    cloner = BC(observation_space=seen, action_space=done, policy=policy, batch_size=batch, device="cpu", **common)
    return DAggerTrainer(venv=DummyVecEnv([lambda: env]), scratch_dir=scratch, bc_trainer=cloner, **common)


def play_round(trainer: Any, labeled: Any, updates: int) -> dict[str, Any]:
    states, tests = labeled["states"], labeled["tests"]
    trajectory = types.Trajectory(np.vstack([states, states[-1:]]), labeled["actions"], None, True)
    serialize.save(trainer.scratch_dir / f"demos/round-{trainer.round_num:03d}/demo.npz", [trajectory])
    done: list[None] = []
    no_logs = {"progress_bar": False, "log_rollouts_venv": None}  # they only cost time
    begin_s = time.monotonic()
    trainer.extend_and_update({"n_batches": updates, "on_batch_end": lambda: done.append(None), **no_logs})
    trainer.policy.predict(tests[0], deterministic=True)
    seconds = time.monotonic() - begin_s
    actions = trainer.policy.predict(tests, deterministic=True)[0].tolist()
    return {"seconds": seconds, "updates": len(done), "actions": actions}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("state_size", "action_size", "batch"):
        parser.add_argument(name, type=int)
    parser.add_argument("hidden", type=int, nargs="+")
    shape = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        for number, line in enumerate(sys.stdin):
            order = json.loads(line)
            torch.set_num_threads(order["threads"])
            with redirect_stdout(sys.stderr):
                if order["anew"]:
                    trainer = create_trainer(**vars(shape), scratch=f"{scratch}/{number}")
                result = play_round(trainer, np.load(order["file"]), order["updates"])
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
