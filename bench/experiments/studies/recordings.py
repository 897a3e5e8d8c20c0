"""Steering on held-out stretches of real recordings, beside a constant and the same net in PyTorch."""

import base64
import io
import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import dirkd
import numpy as np
import safetensors
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

import dirk

from .. import charts
from ..lab import PATIENCE_S, Json, Lab, train
from ..study import Findings, Results, Study, column

RECORDINGS = {"udacity": ("Udacity", "udacity/two-recordings"), "donkeycar": ("Donkeycar", "donkeycar/tub")}
PREDICTORS = {"constant": "A constant", "pytorch": "PyTorch", "dirk": "dirk"}
FOLDS, STRETCH_STEPS = 5, 50
GUARD_STEPS = 5  # on each side of a held-out stretch, which are too like it to train on
TOLERANCE = 0.02
PEER = Path(os.environ.get("PEERS_VENV", dirkd.BUILD / "venv-peers"), "bin/python")


@dataclass(frozen=True)
class Step:
    observation: Json  # frames as the recording's own bytes
    action: list[float]


def folder(recording: str) -> Path:
    return Path(os.environ.get("DIRK_TEST_DATA", ""), RECORDINGS[recording][1])


def lacks() -> str | None:
    missing = [RECORDINGS[name][1] for name in RECORDINGS if not folder(name).exists()]
    return f"DIRK_TEST_DATA must name a folder with {' and '.join(missing)}" if missing else None


def read_steps(lab: Lab, task: dirk.Task) -> list[Step]:
    """All the demonstrated steps, episode after episode."""
    data, spec, steps = task.dataset(), task.status().spec, []
    used = {
        name: field for name, field in spec["observation"].items() if field.get("policy", True) or "view_of" in field
    }
    for rollout, index, action in zip(data.rollout, data.step, data.action, strict=True):
        seen = lab.rollout(task, f"{rollout}?from={index}&to={index + 1}")["observation"]
        values = {name: seen[name][0] for name in used}
        frames = {name: base64.b64decode(values[name]) for name, field in used.items() if field["type"] == "image"}
        steps.append(Step(values | frames, action.tolist()))
    return steps


def split(count: int, fold: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The steps to train on, and those held out. Over the folds, each step is held out once."""
    held = np.arange(count) // STRETCH_STEPS % FOLDS == fold
    return np.convolve(held, np.ones(2 * GUARD_STEPS + 1), "same") == 0, held


def tabulate(steps: list[Step], spec: Json, camera: Json, sides: bool) -> dict[str, NDArray[Any]]:
    """The rows that dirk trains on or is asked about, for the peer."""
    fields, (left, top, width, height) = spec["observation"], camera["crop"]
    views = {camera["field"]: 0} | {name: f["correction"] for name, f in fields.items() if sides and "view_of" in f}
    vectors = [name for name in steps[0].observation if fields[name]["type"] == "vector"]
    pictures, inputs, actions = [], [], []
    for step, (view, correction) in itertools.product(steps, views.items()):
        frame = Image.open(io.BytesIO(step.observation[view])).convert("RGB")
        size, crop = (camera["width"], camera["height"]), (left, top, left + width, top + height)
        pictures.append(np.asarray(frame.resize(size, Image.Resampling.BOX, crop)))
        inputs.append([value for name in vectors for value in step.observation[name]])
        actions.append(np.add(step.action, correction).clip(spec["action"]["low"], spec["action"]["high"]))
    return {"pictures": np.array(pictures), "inputs": np.array(inputs, "f4"), "actions": np.array(actions, "f4")}


def ask_peer(lab: Lab, task: dirk.Task, taught: list[Step], asked: list[Step]) -> NDArray[Any]:
    policy, rows, spec = lab.server.home / "policy.safetensors", lab.server.home / "rows.npz", task.status().spec
    policy.write_bytes(task.policy_file())
    with safetensors.safe_open(policy, "numpy") as file:
        [camera] = json.loads(file.metadata()["architecture"])["cameras"]
    arrays: Json = tabulate(taught, spec, camera, True)
    arrays |= {f"asked_{name}": values for name, values in tabulate(asked, spec, camera, False).items()}
    np.savez(rows, low=spec["action"]["low"], high=spec["action"]["high"], **arrays)
    [updates] = re.findall(r"(\d+) updates for each", lab.training_log(task))
    command = [str(PEER), "-m", "experiments.torch_clone", str(policy), str(rows), updates]
    return np.array(json.loads(subprocess.check_output(command, timeout=PATIENCE_S)))


def compare(lab: Lab, recording: str, peer: bool = True) -> Json:
    """The seed also chooses the fold."""
    lab.command("import", folder(recording), "--task", recording)
    imported = lab.server.client.task(recording)
    steps = read_steps(lab, imported)
    taught, asked = (list(itertools.compress(steps, mask)) for mask in split(len(steps), lab.seed % FOLDS))
    task = lab.create_task(f"{recording}-part", imported.status().spec)
    observation = {name: [step.observation[name] for step in taught] for name in taught[0].observation}
    task.upload(observation, [step.action for step in taught], expert=True)  # no history, so the gaps do not matter
    train(task)
    policy = task.policy()
    steering = {
        "constant": np.full(len(asked), fmean(step.action[0] for step in taught)),
        "dirk": np.array([policy.act(step.observation)[0] for step in asked]),
    }
    if peer:
        steering["pytorch"] = ask_peer(lab, task, taught, asked)[:, 0]
    truth = np.array([step.action[0] for step in asked])
    errors = {name: float(np.sqrt(np.mean((values - truth) ** 2))) for name, values in steering.items()}
    return {"taught": len(taught), "asked": len(asked)} | errors


def pooled(runs: Any, predictor: str) -> float:
    return float(np.sqrt(np.average(np.square(column(runs, predictor)), weights=column(runs, "asked"))))


def judge(results: Results) -> Findings:
    table, expectations = [["Steering error", *PREDICTORS.values(), "dirk ÷ PyTorch", "On each seed"]], {}
    for recording, (title, _) in RECORDINGS.items():
        runs = results[recording]
        errors = {predictor: pooled(runs, predictor) for predictor in PREDICTORS}
        ratio, ratios = errors["dirk"] / errors["pytorch"], ", ".join(f"{r['dirk'] / r['pytorch']:.2f}" for r in runs)
        table.append([title, *(f"{error:.3f}" for error in errors.values()), f"{ratio:.2f}", ratios])
        expectations[f"on {title}, no worse than PyTorch, to within {TOLERANCE:.0%}"] = ratio <= 1 + TOLERANCE
    return Findings(table, expectations)


def draw(results: Results, figure: Figure) -> None:
    figure.set_figheight(2)
    for place, (recording, (title, _)) in enumerate(RECORDINGS.items(), 1):
        values = {name: column(results[recording], predictor) for predictor, name in PREDICTORS.items()}
        colors = [charts.NEUTRAL, charts.PLAIN, charts.CURED]
        charts.bars(figure.add_subplot(1, len(RECORDINGS), place), f"{title}: steering error", values, colors)


STUDY = Study({name: partial(compare, recording=name) for name in RECORDINGS}, judge, draw, FOLDS, lacks)
