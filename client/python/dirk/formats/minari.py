"""Minari's datasets, in HDF5, Arrow or Parquet. Spaces become fields and actions as dirk.gym makes them."""

import contextlib
import itertools
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import errors
from . import origin
from .columns import Column, Columns, is_picture, rows, side_by_side
from .files import find, in_order, listed, read_json, reading, within
from .recording import EVERY_STEP, SOLE_FIELD, Array, Episode, Options, Recording, Steps, who_drove
from .survey import LARGEST_VALUE, MAX_CHOICES

Space = dict[str, Any]
Leaves = dict[str, Space]  # by path, such as observations/arm/0
Stored = tuple[str, dict[str, Column], Any]  # an episode's place, its columns by path, and what dirk said of it
HDF5_FILE, METADATA_FILE = "main_data.hdf5", "metadata.json"
# A wrapper that lets an expert take over replaces the action after the collector has seen it, and reports it here.
EXPERT_ACTIONS = ("infos/intervene_action", "infos/teleop_action", "infos/action_intervention")


def data_folder(path: Path) -> Path | None:
    folders = (path / "data", path) if path.is_dir() else (path.parent,) if path.name == HDF5_FILE else ()
    for folder in folders:
        if (folder / HDF5_FILE).exists() or ((folder / METADATA_FILE).exists() and (folder / "0").is_dir()):
            return folder
    return None


def _leaves(space: Space, path: str) -> Leaves:
    if "subspaces" not in space:
        return {path: space}
    parts = space["subspaces"].items() if space["type"] == "Dict" else enumerate(space["subspaces"])
    return {key: leaf for name, part in parts for key, leaf in _leaves(part, f"{path}/{name}").items()}


def _ranges(space: Space) -> list[range]:
    """The choices of each value of a space that is not a Box."""
    if space["type"] == "MultiBinary":
        return [range(2)] * int(np.prod(space["n"]))
    sizes = np.ravel(space["nvec" if space["type"] == "MultiDiscrete" else "n"])
    starts = np.broadcast_to(np.ravel(space.get("start", 0)), sizes.shape)
    return [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]


def _indexes(values: Array, ranges: list[range], name: str) -> Array:
    indexes: Array = rows(values).astype(np.int64) - [choices.start for choices in ranges]
    if ((indexes < 0) | (indexes >= [len(choices) for choices in ranges])).any():
        raise ValueError(f"{name} holds a value that is not in its space")
    return indexes


class _Derived:
    """A column that is computed from others, a slice at a time."""

    def __init__(self, parts: list[Column], compute: Callable[[list[Array]], Array]) -> None:
        self._parts, self._compute = parts, compute
        sample = self[0:1]
        self.shape, self.dtype = (min(part.shape[0] for part in parts), *sample.shape[1:]), sample.dtype

    def __getitem__(self, steps: slice) -> Array:
        return self._compute([part[steps] for part in self._parts])


def _flattened(leaves: Leaves, stored: dict[str, Column]) -> Column:
    def flatten(path: str, values: Array) -> Array:
        if leaves[path]["type"] not in ("Discrete", "MultiDiscrete"):
            return values
        ranges = _ranges(leaves[path])
        each = zip(_indexes(values, ranges, path).T, ranges, strict=True)
        return side_by_side([indexes[:, None] == np.arange(len(choices)) for indexes, choices in each])

    (path, space), *more = leaves.items()
    if not more and space["type"] == "Box":
        column = stored[path]
        if not is_picture(space["shape"]) or len(column.shape) != 2 or column.shape[1] != math.prod(space["shape"]):
            return column
        return _Derived([column], lambda parts: parts[0].reshape(-1, *space["shape"]))  # Arrow stores pixels flat
    return _Derived([stored[path] for path in leaves], lambda parts: side_by_side(list(map(flatten, leaves, parts))))


def _fields(recording: Recording, space: Space) -> dict[str, Leaves]:
    """Each key of a Dict is a field, and so is each image."""
    fields: dict[str, Leaves] = {}
    for path, leaf in _leaves(space, "observations").items():
        parts = path.split("/")
        parts = parts if is_picture(leaf.get("shape", ())) else parts[: 2 if space["type"] == "Dict" else 1]
        if leaf["type"] == "Text":
            recording.note("Left out, as they are not numbers", path)
        elif name := recording.name_field("/".join(parts), ".".join(parts[1:]) or SOLE_FIELD):
            fields.setdefault(name, {})[path] = leaf
    return fields


def _action(recording: Recording, leaves: Leaves) -> Callable[[dict[str, Column]], dict[str, Column]]:
    """Declares the action, and returns what picks an episode's."""
    kinds = {leaf["type"] for leaf in leaves.values()}
    if "Text" in kinds:
        raise errors.InvalidError(f"{recording.where}: its actions are text, and dirk's are numbers")
    ranges = [] if "Box" in kinds else [choices for leaf in leaves.values() for choices in _ranges(leaf)]
    if ranges and math.prod(map(len, ranges)) <= MAX_CHOICES:
        names = [" ".join(map(str, choice)) for choice in itertools.product(*ranges)]
        recording.action = {"type": "discrete", "names": names}

        def combine(parts: list[Array]) -> Array:
            indexes = _indexes(side_by_side(parts), ranges, "actions")
            return np.asarray(np.ravel_multi_index(tuple(indexes.T), [len(choices) for choices in ranges]))

        return lambda stored: {"actions": _Derived([stored[path] for path in leaves], combine)}
    recording.action = {"type": "continuous"}
    if kinds == {"Box"}:
        for side in ("low", "high"):
            bounds = np.concatenate([np.ravel(leaf[side]) for leaf in leaves.values()]).astype(float).tolist()
            if any(abs(bound) < LARGEST_VALUE for bound in bounds):
                recording.action[side] = [bound if abs(bound) < LARGEST_VALUE else None for bound in bounds]
    else:
        recording.note("The action's discrete parts are taken as continuous values")
    return lambda stored: {path: stored[path] for path in leaves}


def _info(stored: dict[str, Column], key: str) -> Array:
    """What each step returned. The collector puts the info of the reset before those."""
    steps = next(column.shape[0] for path, column in stored.items() if path.startswith("actions"))
    values: Array = stored[key][:]
    if len(values) - steps not in (0, 1):
        raise ValueError(f"{key} has {len(values)} entries, but there are {steps} actions")
    return values[len(values) - steps :]


def _expert(recording: Recording, stored: dict[str, Column]) -> Array | None:
    chosen, infos = recording.options.expert, [key for key in stored if key.startswith("infos/")]
    keys = [key for key in infos if chosen in (key, key.removeprefix("infos/"))] if chosen else who_drove(infos)
    if chosen and chosen != EVERY_STEP and not keys:
        raise ValueError(f"its infos have no {chosen}, only: {listed(infos, 40) or 'none'}")
    if keys:
        recording.note("Who drove is read from", keys[0])
    return _info(stored, keys[0]) if keys else None


def _take_experts_actions(recording: Recording, stored: dict[str, Column], expert: Array) -> None:
    key = next((key for key in EXPERT_ACTIONS if key in stored), None)
    if key is None or not expert.any():
        return
    theirs, offered = rows(_info(stored, key)), stored.get("actions")
    if offered is None or theirs.shape != rows(offered[:]).shape:
        raise ValueError(f"{key} is not shaped like the actions, so the expert's action is in doubt")
    stored["actions"] = np.where(rows(expert) != 0, theirs, rows(offered[:]))
    recording.note("Where an expert drove, the action is read from", key)


def _hdf5_episodes(path: Path, metadata: dict[str, Any]) -> Iterator[Stored]:
    from . import hdf5

    hdf5.check_links(path)
    with hdf5.opened(path) as file:
        for name in in_order(file):
            where, ours = f"{path}: {name}", origin.KEY in metadata
            found = hdf5.datasets(file[name], where)
            columns = {key.replace("/_index_", "/"): column for key, column in found.items()}
            yield where, columns, file[name].attrs.get(origin.KEY) if ours else None


def _arrow_episodes(folder: Path, metadata: dict[str, Any]) -> Iterator[Stored]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from .arrow import to_numpy

    def add(columns: dict[str, Column], path: str, values: Any) -> None:
        if isinstance(values, pa.StructArray):
            for member in values.type:
                add(columns, f"{path}/{member.name}", values.field(member.name))
        elif path.startswith("infos"):
            with contextlib.suppress(ValueError):  # they may hold anything, and few are used
                columns[path] = to_numpy(values, path)
            columns.setdefault(path, np.full(len(values), np.nan))
        else:  # all but the observations are padded to the observations' length
            columns[path] = to_numpy(values if path.startswith("observations") else values[:-1], path)

    for number in range(metadata["total_episodes"]):
        paths = [within(folder, path) for path in find(folder, f"{number}/*.arrow", f"{number}/*.parquet")]
        if not paths:
            raise errors.NotFoundError(f"{folder / str(number)}: the episode's data is missing")
        with reading(paths[0]):
            tables = (
                pa.ipc.open_file(p).read_all() if p.suffix == ".arrow" else pq.ParquetFile(p).read() for p in paths
            )
            table, columns = pa.concat_tables(tables), dict[str, Column]()
            for name in ("observations", "actions", "rewards", *{"infos"} & set(table.column_names)):
                add(columns, name, table[name].combine_chunks())
        yield str(paths[0]), columns, None


def _metadata(folder: Path, path: Path) -> dict[str, Any]:
    if (folder / METADATA_FILE).exists():
        return dict(read_json(folder, folder / METADATA_FILE))
    from . import hdf5

    with hdf5.opened(within(folder, path)) as file:  # before Minari 0.5
        return dict(file.attrs)


def read(folder: Path, options: Options, path: Path | None = None) -> Recording:
    recording = Recording("Minari", folder, options, ["expert", "channels"])
    path = path or folder / HDF5_FILE
    metadata = _metadata(folder, path)
    if not {"observation_space", "action_space"} <= metadata.keys():
        raise errors.InvalidError(f"{folder}: has no {METADATA_FILE} with an observation_space and an action_space")
    with reading(f"{folder}: its metadata's action_space"):
        pick_action = _action(recording, _leaves(json.loads(metadata["action_space"]), "actions"))
    origin.restore_task(recording, metadata.get(origin.KEY))
    with reading(f"{folder}: its metadata's observation_space"):
        fields = _fields(recording, json.loads(metadata["observation_space"]))
    in_hdf5 = metadata.get("data_format", "hdf5") == "hdf5"

    def steps() -> Iterator[Steps]:
        count = 0
        episodes = _hdf5_episodes(within(folder, path), metadata) if in_hdf5 else _arrow_episodes(folder, metadata)
        for where, stored, said in episodes:
            episode = Episode(f"episode_{count}", where)
            count += 1
            with reading(where):
                origin.restore_episode(episode, said)
                others = {"reward": stored.get("rewards") if origin.has_rewards(episode) else None}
                for name, key in (("executed", origin.EXECUTED), ("time", "time")):
                    others[name] = (
                        stored[f"infos/{key}"][:-1] if recording.origin and f"infos/{key}" in stored else None
                    )
                others["expert"] = expert = _expert(recording, stored)
                if expert is not None:
                    _take_experts_actions(recording, stored, expert)
                observation = {name: _flattened(leaves, stored) for name, leaves in fields.items()}
                columns = Columns(pick_action(stored), observation, others)
                yield from columns.blocks(recording, episode, 0, columns.count(where))
        if count < metadata.get("total_episodes", 0):
            raise errors.InvalidError(
                f"{path}: has {count} episodes, but its metadata says {metadata['total_episodes']}"
            )

    recording.note("Left out", "infos, but for a flag of who drove")
    recording.steps = steps
    return recording
