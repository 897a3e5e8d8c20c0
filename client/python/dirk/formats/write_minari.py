"""Labeled runs as a Minari dataset in HDF5."""

import itertools
import json
import math
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..folder import decode_frame
from . import hdf5, origin
from .labeled import LabeledRuns, Run
from .minari import HDF5_FILE, METADATA_FILE, Space

MINARI_VERSION = "0.5.3"  # a loader refuses the datasets of versions after its own
MIN_ENCODED_SIDE_PX = 32  # Minari's loader decodes the frames of larger images, and expects the pixels of others


def _box(dtype: Any, shape: list[int], low: Any, high: Any) -> Space:
    sides = {"low": np.broadcast_to(low, shape).tolist(), "high": np.broadcast_to(high, shape).tolist()}
    return {"type": "Box", "dtype": np.dtype(dtype).name, "shape": shape, **sides}


def _action_space(runs: LabeledRuns) -> Space:
    action = runs.spec["action"]
    if runs.is_discrete:
        return {"type": "Discrete", "dtype": "int64", "start": 0, "n": len(action["names"])}
    sides = (("low", -math.inf), ("high", math.inf))
    low, high = ([none if bound is None else bound for bound in action.get(side, [None])] for side, none in sides)
    return _box(runs.action_dtype, [action["size"]], low, high)


def _field_spaces(runs: LabeledRuns) -> dict[str, Space]:
    spaces = {name: _box(np.uint8, [kind["height"], kind["width"], 3], 0, 255) for name, kind in runs.cameras.items()}
    for name, kind in runs.vectors.items():
        spaces[name] = _box(runs.dtypes[f"observation.{name}"], [kind["size"]], -math.inf, math.inf)
    return dict(sorted(spaces.items()))


def _write_frames(group: Any, key: str, camera: dict[str, Any], count: int, start: int, pictures: list[bytes]) -> None:
    if min(camera["width"], camera["height"]) < MIN_ENCODED_SIDE_PX:
        hdf5.fill(group, key, count, start, np.stack([decode_frame(picture) for picture in pictures]))
        return
    dataset = group[key] if start else group.create_dataset(key, (count,), h5py.vlen_dtype(np.uint8))
    for step, picture in enumerate(pictures, start):
        dataset[step] = np.frombuffer(picture, np.uint8)


def _write_episode(runs: LabeledRuns, run: Run, group: Any, keys: dict[str, str]) -> None:
    count, start = len(run), 0
    ended = runs.success(run) is not None
    last = np.arange(count) == count - 1
    group["terminations"], group["truncations"] = last & ended, last & (not ended)
    group.attrs.update({"total_steps": count, origin.KEY: runs.describe(run)})
    for block in itertools.chain(runs.blocks(run), [runs.following(run)]):
        for name, values in block.vectors.items():
            hdf5.fill(group, keys[name], count + 1, start, values)
        for name, pictures in block.frames.items():
            _write_frames(group, keys[name], runs.cameras[name], count + 1, start, pictures)
        for name in (origin.EXECUTED, *(["time"] if "time" in runs.dtypes else [])):
            hdf5.fill(group, f"infos/{name}", count + 1, start, block.others[name])
        if start < count:
            hdf5.fill(group, "actions", count, start, block.others["action"])
            hdf5.fill(group, "rewards", count, start, block.others["reward"])
        start += len(block.others["action"])


def write(runs: LabeledRuns, folder: Path) -> None:
    spaces = _field_spaces(runs)
    keys = {name: "observations" if len(spaces) == 1 else f"observations/{name}" for name in spaces}
    (folder / "data").mkdir(parents=True)
    with h5py.File(folder / "data" / HDF5_FILE, "x", track_order=True) as file:
        for number, run in enumerate(runs):
            group = file.create_group(f"episode_{number}")
            group.attrs["id"] = number
            _write_episode(runs, run, group, keys)
        episodes = len(file)
    name = re.sub(r"[^\w-]", "_", folder.name)
    metadata = {
        origin.KEY: runs.describe_task({key: name for name, key in keys.items()}),  # first, where --force looks for it
        "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
        "total_episodes": episodes,
        "total_steps": runs.manifest["rows"],
        "dataset_size": round((folder / "data" / HDF5_FILE).stat().st_size / 1e6, 1),
        "data_format": "hdf5",
        "jpeg_encoding": True,
        "minari_version": MINARI_VERSION,
        "observation_space": json.dumps(
            *spaces.values() if len(spaces) == 1 else [{"type": "Dict", "subspaces": spaces}]
        ),
        "action_space": json.dumps(_action_space(runs)),
    }
    (folder / "data" / METADATA_FILE).write_text(json.dumps(metadata))
