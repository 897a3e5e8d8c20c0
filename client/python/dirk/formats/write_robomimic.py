"""Labeled runs as a robomimic file."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..folder import decode_frame
from . import hdf5, origin
from .columns import rows
from .labeled import LabeledRuns, Run

GYM_ENVIRONMENT_TYPE = 2


def _write_demo(runs: LabeledRuns, run: Run, group: Any) -> None:
    count, start = len(run), 0
    group.attrs.update({"num_samples": count, origin.KEY: runs.describe(run)})
    if (success := runs.success(run)) is not None:
        group.attrs["success"] = success
    group["dones"] = (np.arange(count) == count - 1).astype(np.int64)
    for name, camera in runs.cameras.items():
        shape = (camera["height"], camera["width"], 3)
        group.create_dataset(f"obs/{name}", (count, *shape), np.uint8, chunks=(1, *shape), compression="lzf")
    for block in runs.blocks(run):
        arrays = {"actions": rows(block.others["action"]), origin.EXECUTED: rows(block.others[origin.EXECUTED])}
        arrays |= {"rewards": block.others["reward"]} | (
            {"time": block.others["time"]} if "time" in runs.dtypes else {}
        )
        for key, values in (arrays | {f"obs/{name}": values for name, values in block.vectors.items()}).items():
            hdf5.fill(group, key, count, start, values)
        for name, pictures in block.frames.items():
            dataset = group[f"obs/{name}"]
            for step, picture in enumerate(pictures, start):
                dataset[step] = decode_frame(picture)
        start += len(block.others["action"])


def write(runs: LabeledRuns, path: Path) -> None:
    with h5py.File(path, "x") as file:
        data, masks = file.create_group("data"), dict[str, list[str]]()
        for number, run in enumerate(runs):
            _write_demo(runs, run, data.create_group(f"demo_{number}"))
            masks.setdefault(run.source, []).append(f"demo_{number}")
        for source, names in masks.items():
            file[f"mask/{source}"] = np.array(names, "S")
        environment = {"env_name": runs.manifest["task"], "type": GYM_ENVIRONMENT_TYPE, "env_kwargs": {}}
        data.attrs.update(total=runs.manifest["rows"], env_args=json.dumps(environment))
        data.attrs[origin.KEY] = runs.describe_task({f"obs/{name}": name for name in (*runs.vectors, *runs.cameras)})
