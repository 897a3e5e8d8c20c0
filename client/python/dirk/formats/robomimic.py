"""robomimic's data/demo_N groups, as robosuite, MimicGen, LIBERO, RoboCasa and Isaac Lab write them too."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .. import errors
from . import hdf5, origin
from .columns import Columns
from .files import in_order, listed
from .recording import SOLE_FIELD, Episode, Options, Recording, Steps, who_drove

AUTONOMOUS_MODE = 0  # in action_modes; -1 is a demonstration and 1 an intervention


def recognises(file: Any) -> bool:
    data = file.get("data")
    return isinstance(data, h5py.Group) and (not len(data) or any(isinstance(data[key], h5py.Group) for key in data))


def _json_attribute(group: Any, name: str) -> dict[str, Any]:
    """These only describe the data, and some writers put other text there."""
    try:
        value = json.loads(group.attrs[name]) if name in group.attrs else None
    except (ValueError, TypeError):
        return {}
    return value if isinstance(value, dict) else {}


def _fps(data: Any) -> float | None:
    arguments = _json_attribute(data, "env_args")
    settings = arguments.get("env_kwargs") or _json_attribute(data, "env_info")
    simulation = arguments.get("sim_args") or {}
    if simulation.get("dt") and simulation.get("decimation"):
        return round(1 / float(simulation["dt"] * simulation["decimation"]), 6)
    return settings.get("control_freq")


def _masks(file: Any, wanted: str | None, where: Path) -> dict[str, set[str]]:
    found = hdf5.datasets(file["mask"], str(where)) if "mask" in file else {}
    if wanted and wanted not in found:
        raise errors.InvalidError(f"--mask: {where} has no mask {wanted}, only: {listed(found, 40) or 'none'}")
    return {mask: {name.decode() for name in names[:]} for mask, names in found.items()}


def _expert(recording: Recording, found: dict[str, hdf5.Dataset], where: str) -> Any:
    """Who drove, by the marks of Sirius, of robomimic's teleoperation, or of those who follow LeRobot."""
    modes, acting = found.pop("action_modes", None), found.pop("policy_acting", None)
    chosen = recording.options.expert
    if not chosen and modes is not None:
        return modes[:] != AUTONOMOUS_MODE
    if not chosen and acting is not None:
        return acting[:] == 0
    return hdf5.take_one(found, chosen, who_drove(found), where)


def _demo(recording: Recording, group: Any, episode: Episode) -> Iterator[Steps]:
    options, where = recording.options, episode.where
    has_observations = "obs" in group
    unused = ["dones", "next_obs", *(["states", "initial_state"] if has_observations else [])]
    skip = [] if options.observation or options.action or options.expert or options.reward else unused
    for key in (key for key in skip if key in group):
        recording.note("Left out", key)
    found = hdf5.datasets(group, where, skip)
    if not found and not has_observations:
        recording.note("Left out, as they have no steps", episode.name)
        return
    action = hdf5.take_named(found, options.action or ["actions"], where)
    reward = hdf5.take_one(found, options.reward, ["rewards"], where)
    others = {"reward": reward if origin.has_rewards(episode) else None, "expert": _expert(recording, found, where)}
    if episode.origin:
        others |= {"executed": found.pop(origin.EXECUTED, None), "time": found.pop("time", None)}
    source = "obs" if has_observations else "states"
    if not has_observations:
        recording.note("There is no obs group, so the simulator's states are the observations")
    names = {key: key.partition("/")[2] or SOLE_FIELD for key in found if key.partition("/")[0] == source}
    columns = Columns(action, hdf5.take_fields(recording, found, names), others)
    yield from columns.blocks(recording, episode, 0, columns.count(where))


def _steps(recording: Recording, path: Path) -> Iterator[Steps]:
    with hdf5.opened(path) as file:
        if not recognises(file):
            raise errors.InvalidError(f"{path}: has no data/demo_N groups, unlike the files before it")
        data, wanted = file["data"], recording.options.mask
        masks = _masks(file, wanted, path)
        if masks and not wanted and not recording.origin:
            recording.note("Every demo is taken; --mask takes those of one mask", *masks)
        task = _json_attribute(data, "problem_info").get("language_instruction")
        for name in in_order(name for name in data if not wanted or name in masks[wanted]):
            if not isinstance(group := data[name], h5py.Group):
                recording.note("Left out", name)
                continue
            episode = Episode(name, f"{path}: {name}")
            episode.meta["task"] = "".join(_json_attribute(group, "ep_meta").get("lang") or task or "")
            episode.meta["masks"] = ",".join(mask for mask, members in masks.items() if name in members)
            if "success" in group.attrs:
                episode.success = bool(np.any(group.attrs["success"]))
            origin.restore_episode(episode, group.attrs.get(origin.KEY) if recording.origin else None)
            if episode.success is False and not episode.origin:
                recording.note("Marked as failures, and imported like the others", episode.name)
            yield from _demo(recording, group, episode)


def read(path: Path, files: list[Path], options: Options) -> Recording:
    recording = Recording("robomimic", path, options, ("action", "choices", "expert", "reward", "mask", "channels"))
    with hdf5.opened(files[0]) as file:
        recording.fps = _fps(file["data"])
        origin.restore_task(recording, file["data"].attrs.get(origin.KEY))
    recording.steps = lambda: (block for each in files for block in _steps(recording, each))
    return recording
