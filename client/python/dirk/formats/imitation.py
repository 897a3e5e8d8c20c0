"""The imitation package's trajectories: .npz files, and Hugging Face datasets. Their infos are never read."""

import contextlib
import itertools
import math
import mmap
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from .. import errors
from .columns import Column, Columns
from .files import find, listed, read_json, reading, within
from .recording import SOLE_FIELD, Array, Episode, Options, Recording, Steps

PICKLE_ADVICE = (
    "dirk never loads a pickle, since that runs its code. If you trust the file, convert it with imitation: "
    "python -c \"from imitation.data import serialize as s; s.save('rollouts', s.load('FILE'))\""
)


class _Npy:
    """A member of an .npz as a column. It is inflated as it is read, so slices should come in order."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._latest = file, (range(0), np.empty(0))
        wide = np.lib.format.read_magic(file) > (1, 0)
        header = np.lib.format.read_array_header_2_0 if wide else np.lib.format.read_array_header_1_0
        self.shape, by_column, self.dtype = header(file)
        if self.dtype.hasobject:
            raise ValueError(f"{name} is a pickle. {PICKLE_ADVICE}")
        self._start = file.tell()
        if by_column:
            self._latest = range(self.shape[0]), np.frombuffer(file.read(), self.dtype).reshape(self.shape, order="F")

    def __getitem__(self, steps: slice) -> Array:
        start, stop, _ = steps.indices(self.shape[0])
        held, values = self._latest
        if not held.start <= start <= held.stop:
            held, values = range(start, start), values[:0]
        values = values[start - held.start :]
        if stop > held.stop:  # going back would inflate it all again, so what was read is kept
            step_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
            self._file.seek(self._start + held.stop * step_bytes)
            more = np.frombuffer(self._file.read((stop - held.stop) * step_bytes), self.dtype)
            more = more.reshape(stop - held.stop, *self.shape[1:])
            values = np.concatenate([values, more]) if len(values) else more
            self._latest = range(start, stop), values
        return values[: stop - start]


class _Span:
    def __init__(self, column: Column, start: int, stop: int) -> None:
        self._column, self._start = column, start
        self.shape, self.dtype = (stop - start, *column.shape[1:]), column.dtype

    def __getitem__(self, steps: slice) -> Array:
        return np.asarray(self._column[self._start + steps.start : self._start + steps.stop])


def _npz(path: Path) -> Iterator[dict[str, Column]]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise errors.InvalidError(f"{path}: is not an .npz, and may be a pickle. {PICKLE_ADVICE}")
    with zipfile.ZipFile(path) as archive, contextlib.ExitStack() as stack:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        if not {"obs", "acts"} <= set(keys):
            raise errors.InvalidError(f"{path}: holds {listed(keys)}, but imitation's rollouts have obs and acts")
        wanted = (key for key in ("obs", "acts", "rews", "indices") if key in keys)
        stored = {key: _Npy(stack.enter_context(archive.open(f"{key}.npy")), key) for key in wanted}
        steps = stored["acts"].shape[0]
        splits = stored.pop("indices")[:].astype(int).tolist() if "indices" in stored else []
        bounds = [0, *splits, steps]
        if bounds != sorted(bounds):
            raise errors.InvalidError(f"{path}: indices must rise from 0 to the {steps} steps of acts")
        for key, column in stored.items():
            if column.shape[0] != (needed := steps + (len(splits) + 1) * (key == "obs")):
                raise errors.InvalidError(
                    f"{path}: {key} has {column.shape[0]} entries, but {steps} actions "
                    f"in {len(splits) + 1} episodes need {needed}"
                )
        for number, (start, stop) in enumerate(itertools.pairwise(bounds)):
            spans = {key: _Span(column, start, stop) for key, column in stored.items()}
            yield spans | {"obs": _Span(stored["obs"], start + number, stop + number + 1)}


def _hugging_face(folder: Path) -> Iterator[dict[str, Column]]:
    import pyarrow as pa

    from .arrow import to_numpy

    for entry in read_json(folder, folder / "state.json")["_data_files"]:
        path = within(folder, folder / entry["filename"])
        with reading(path), path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)  # one batch holds a thousand episodes
            for batch in pa.ipc.open_stream(pa.py_buffer(mapped)):
                names = batch.schema.names
                if not {"obs", "acts"} <= set(names):
                    raise errors.InvalidError(
                        f"{path}: holds {listed(names)}, but imitation's rollouts have obs and acts"
                    )
                for row in range(len(batch)):
                    yield {
                        key: to_numpy(batch[key][row].values, key) for key in ("obs", "acts", "rews") if key in names
                    }
                    mapped.madvise(mmap.MADV_DONTNEED)


def _steps(recording: Recording, path: Path) -> Iterator[Steps]:
    with reading(path):
        for number, stored in enumerate(_hugging_face(path) if path.is_dir() else _npz(path)):
            episode = Episode(f"episode_{number}", f"{path}: episode {number}")
            name = recording.name_field("obs", SOLE_FIELD)
            observation = {name: stored["obs"]} if name else {}
            columns = Columns({"acts": stored["acts"]}, observation, {"reward": stored.get("rews")})
            yield from columns.blocks(recording, episode, 0, columns.count(episode.where, spare=(1,)))


def read(path: Path, options: Options) -> Recording:
    recording = Recording("imitation", path, options, ["choices", "channels"])
    parts = [path]
    if path.is_dir() and not (path / "state.json").exists():  # such as DAgger's demos/round-000/…
        found = [within(path, file) for file in find(path, "**/state.json", "**/*.npz") if not file.is_dir()]
        parts = [file.parent if file.name == "state.json" else file for file in found]
    if not parts:
        raise errors.NotFoundError(f"{path}: has no .npz file or Hugging Face dataset. {PICKLE_ADVICE}")
    recording.note("The infos are pickled and are not read, so every step is a label")
    recording.steps = lambda: (block for part in parts for block in _steps(recording, part))
    return recording
