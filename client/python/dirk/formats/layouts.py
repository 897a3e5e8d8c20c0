"""Tells robomimic, ALOHA, D4RL and Minari apart."""

from pathlib import Path

from .. import errors
from . import minari
from .files import find, listed, within
from .recording import Options, Recording


def read(path: Path, options: Options) -> Recording:
    if folder := minari.data_folder(path):
        return minari.read(folder, options)
    from . import aloha, d4rl, hdf5, robomimic

    paths = [within(path, file) for file in find(path, "**/*.hdf5", "**/*.h5")] if path.is_dir() else [path]
    if not paths:
        raise errors.NotFoundError(f"{path}: has no .hdf5 or .h5 file")
    for each in paths:
        hdf5.check_links(each)
    with hdf5.opened(paths[0]) as file:
        keys = list(file)
        layout = next((layout for layout in (robomimic, aloha, d4rl) if layout.recognises(file)), None)
    if layout:
        recording: Recording = layout.read(path, paths, options)
        if len(paths) > 1 and layout is not aloha:
            recording.note("These files are read as one recording", *(str(each.relative_to(path)) for each in paths))
        return recording
    if "episode_0" in keys and len(paths) == 1:
        return minari.read(paths[0].parent, options, paths[0])
    raise errors.InvalidError(
        f"{paths[0]}: holds {listed(keys) or 'nothing'}, which is not the layout of robomimic (data/demo_N/actions), "
        "ALOHA (action, observations/qpos), D4RL (actions, observations) or one Minari dataset (episode_N)"
    )
