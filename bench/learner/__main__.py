"""Prints a JSON line for each row. The sides take turns on one core, and are timed by the processor's clock."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

import dirk

from . import jax_peer, torch_peer
from .cases import CASES, DEFAULT, INPUTS, Case

BUILD = Path(os.environ.get("DIRK_BUILD", "build"))
FEWEST_UPDATES = 96

Side = Callable[[], float]  # takes a turn, and returns the seconds for one piece of work
Row = dict[str, Any]


def drive(*words: object) -> float:
    return float(subprocess.run([BUILD / "bench/learner", *map(str, words)], stdout=subprocess.PIPE, check=True).stdout)


class Bench:
    def __init__(self, policy: Path, quick: bool) -> None:
        self.policy = policy
        self.turns, self.turn_s = (1, 0.1) if quick else (5, 0.25)

    def timed(self, work: Callable[[], object], pieces: int = 1) -> Side:
        def turn() -> float:
            start_s, calls = time.process_time(), 1
            work()
            stride = max(1, int(0.002 / (time.process_time() - start_s)))  # reading this clock costs a system call
            while time.process_time() < start_s + self.turn_s:
                for _ in range(stride):
                    work()
                calls += stride
            return (time.process_time() - start_s) / calls / pieces

        work()
        turn()
        return turn

    def race(self, *sides: Side) -> list[float]:
        turns = [[side() for side in sides] for _ in range(self.turns)]
        return [statistics.median(times) for times in zip(*turns, strict=True)]

    def train(self, case: Case, updates: int = FEWEST_UPDATES) -> float:
        return drive("train", json.dumps(case.spec), case.rows, updates, self.policy)

    def training(self, case: Case, update_s: float) -> Iterator[Row]:
        updates = max(FEWEST_UPDATES, int(self.turn_s / update_s))
        peers = {"PyTorch eager": (self.timed(torch_peer.trainer(case, self.policy)), case.training)}
        if case.jax:
            peers["JAX with jit and scan"] = (self.timed(jax_peer.trainer(case), jax_peer.UPDATES), 1)
        ours, *theirs = self.race(lambda: self.train(case, updates), *(side for side, _ in peers.values()))
        for (name, (_, target)), peer in zip(peers.items(), theirs, strict=True):
            rates = {"unit": "samples/s", "ours": case.batch / ours, "peer": case.batch / peer}
            yield {"work": "Training", "case": case.name, "via": "C", "peer_name": name, "at_least": target} | rates

    def act_by_lines(self, count: int = 20_000) -> float:
        lines = (json.dumps({"state": np.random.default_rng(0).normal(size=INPUTS).tolist()}) + "\n").encode() * count
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([BUILD / "dirk", "act", self.policy], input=lines, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / count

    def acting(self, case: Case) -> Iterator[Row]:
        actions = int(self.turn_s / drive("act", self.policy, 200))
        sides = {"C": lambda: drive("act", self.policy, actions)}
        actor, observation = torch_peer.Actor(self.policy), torch_peer.observe(case)
        if case is DEFAULT:
            policy, state = dirk.Policy(self.policy), observation[0][0].numpy()
            sides |= {"Python": self.timed(lambda: policy.act(state)), "dirk act": self.act_by_lines}
        with torch.inference_mode():
            peer, *ours = self.race(self.timed(lambda: actor(*observation)), *sides.values())
        for via, seconds in zip(sides, ours, strict=True):
            times = {"unit": "s", "ours": seconds, "peer": peer, "peer_name": "PyTorch eager", "times_faster": True}
            target = case.acting if via == "C" else None
            yield {"work": "One action", "case": case.name, "via": via, "at_least": target} | times

    def measure(self, case: Case) -> Iterator[Row]:
        update_s = self.train(case)
        torch_peer.check_same_model(case, self.policy)
        if case.training:
            yield from self.training(case, update_s)
        if case.acting:
            yield from self.acting(case)


def main() -> None:
    parser = argparse.ArgumentParser(prog="learner", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short turn for each side")
    parser.add_argument("names", nargs="*", help="only the cases whose name holds one of these")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before JAX, at its first use, counts the cores
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # or Adam's fading moments could slow the peer
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder) / "policy.safetensors", options.quick)
        for case in CASES:
            if not options.names or any(name in case.name for name in options.names):
                for row in bench.measure(case):
                    print(json.dumps(row), flush=True)


main()
