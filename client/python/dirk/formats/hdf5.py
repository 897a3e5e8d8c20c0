"""HDF5 files, without the features by which one makes its reader open others."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .. import errors
from .files import listed, reading
from .recording import EVERY_STEP, Array, Recording

MAX_DEPTH = 8  # a group may hold itself
METADATA_CACHE_BYTES = 1 << 20
CHUNK_CACHE_BYTES = 2 << 20


class Dataset:
    """A column. h5py's own class looks its shape up at each use, which is most of the cost of short episodes."""

    def __init__(self, handle: Any, where: str) -> None:
        layout = handle.get_create_plist()
        if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
            raise errors.InvalidError(f"{where}: keeps its values in other files, which dirk does not follow")
        self._handle, self.dtype = handle, handle.dtype
        self.shape: tuple[int, ...] = handle.shape or ()
        self.chunk_steps = layout.get_chunk()[0] if layout.get_nfilters() else 1  # inflated together
        self._sliceable: Any = None

    def __getitem__(self, steps: slice) -> Array:
        if self.dtype.kind in "fiub" and steps.indices(self.shape[0]) == (0, self.shape[0], 1):
            values = np.empty(self.shape, self.dtype)
            self._handle.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
            return values
        self._sliceable = self._sliceable or h5py.Dataset(self._handle, readonly=True)
        return np.asarray(self._sliceable[steps])


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    with reading(path), h5py.File(path, "r", rdcc_nbytes=CHUNK_CACHE_BYTES, locking="best-effort") as file:
        cache = file.id.get_mdc_config()
        cache.set_initial_size = True
        cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES
        file.id.set_mdc_config(cache)
        yield file


def check_links(path: Path) -> None:
    """Comes before any other reading of the file."""
    with opened(path) as file:
        link = file.id.links.visit(lambda name, info: name if info.type == h5py.h5l.TYPE_EXTERNAL else None, info=True)
    if link:
        raise errors.InvalidError(f"{path}: {link.decode()} is a link to another file, which dirk does not follow")


def datasets(group: Any, where: str, skip: Sequence[str] = ()) -> dict[str, Dataset]:
    """All that are below a group, by their paths from it."""
    found = {}

    def walk(handle: Any, prefix: str) -> None:
        for name in handle:
            key = prefix + name.decode(errors="replace")
            member = None if key in skip else h5py.h5o.open(handle, name)
            if isinstance(member, h5py.h5d.DatasetID):
                found[key] = Dataset(member, f"{where}: {key}")
            elif isinstance(member, h5py.h5g.GroupID) and key.count("/") < MAX_DEPTH:
                walk(member, key + "/")

    walk(group.id, "")
    return found


def take(found: dict[str, Dataset], *groups: str) -> dict[str, Dataset]:
    """Removes the datasets at or below these paths, and returns them."""
    keys = [key for group in groups for key in found if key == group or key.startswith(group + "/")]
    return {key: found.pop(key) for key in keys}


def take_named(found: dict[str, Dataset], keys: Sequence[str], where: str) -> dict[str, Dataset]:
    before, taken = list(found), dict[str, Dataset]()
    for key in keys:
        if not (below := take(found, key.strip("/"))):
            raise errors.InvalidError(f"{where}: has no {key}, only {listed(before, 40)}")
        taken |= below
    return taken


def take_one(found: dict[str, Dataset], chosen: str | None, usual: Sequence[str], where: str) -> Dataset | None:
    """The dataset that a flag names, or else the first of the usual ones."""
    if chosen and chosen != EVERY_STEP:
        return next(iter(take_named(found, [chosen], where).values()))
    column = next((found.pop(key) for key in usual if key in found), None)
    return None if chosen else column


def take_fields(recording: Recording, found: dict[str, Dataset], names: Mapping[str, str]) -> dict[str, Dataset]:
    """The observations, given as names by key, or whatever --observation names. What then remains is noted."""
    keys = found if recording.options.observation else names
    fields = {recording.name_field(key, names.get(key, key).replace("/", ".")): found.pop(key) for key in list(keys)}
    if found:
        recording.note("Left out", *(key.partition("/")[0] for key in found))
    return {name: column for name, column in fields.items() if name}


def fill(group: Any, key: str, count: int, start: int, values: Array) -> None:
    """Writes some of a dataset's `count` steps, and creates it with the first."""
    if len(values) == count:
        group[key] = values
    else:
        dataset = group[key] if start else group.create_dataset(key, (count, *values.shape[1:]), values.dtype)
        dataset[start : start + len(values)] = values
