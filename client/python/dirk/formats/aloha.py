"""ALOHA and Mobile ALOHA: a file an episode."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from . import hdf5
from .columns import Columns
from .recording import Episode, Options, Recording, Steps, who_drove

RECORDER_FPS = 50


def recognises(file: Any) -> bool:
    return "action" in file and isinstance(file.get("observations"), h5py.Group)


def _steps(recording: Recording, path: Path) -> Iterator[Steps]:
    options, where = recording.options, str(path)
    with hdf5.opened(path) as file:
        # compress_len does not say which row is which camera's, and the padding is told apart without it.
        found = hdf5.datasets(file, where, skip=["compress_len"])
        keys = options.action or ["action", *(["base_action"] if "base_action" in found else [])]
        if not options.action and len(keys) > 1:
            recording.note("The action is action and then base_action; --action=action leaves the base out")
        action = hdf5.take_named(found, keys, where)
        others = {
            "expert": hdf5.take_one(found, options.expert, who_drove(found), where),
            "reward": hdf5.take_one(found, options.reward, ["reward", "rewards"], where),
        }
        observed = (key for key in found if key.startswith("observations/"))
        names = {key: key.removeprefix("observations/").removeprefix("images/") for key in observed}
        columns = Columns(action, hdf5.take_fields(recording, found, names), others)
        yield from columns.blocks(recording, Episode(path.stem, where), 0, columns.count(where))


def read(path: Path, files: list[Path], options: Options) -> Recording:
    recording = Recording("ALOHA", path, options, ("action", "choices", "expert", "reward", "channels"))
    recording.encoded_channels = "bgr"  # the recorder hands RGB to OpenCV's encoder, which expects BGR
    with hdf5.opened(files[0]) as file:
        recording.fps = next((float(file.attrs[key]) for key in ("fps", "frame_rate") if key in file.attrs), None)
    if not (recording.fps or options.fps):
        recording.fps = RECORDER_FPS
        recording.note(f"The files have no frame rate, so it is the recorder's {RECORDER_FPS}; --fps gives another")
    recording.steps = lambda: (block for each in files for block in _steps(recording, each))
    return recording
