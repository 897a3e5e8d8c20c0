"""Arrays with an entry a step, in a file or in memory, as blocks of steps. Tells images from vectors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import errors
from . import frames
from .recording import BLOCK_BYTES, Array, Episode, Frames, Recording, Steps

Column = Any  # has a shape and a dtype, and gives an array for a slice of steps
MIN_IMAGE_SIDE_PX = 16  # grid worlds' small arrays of codes are vectors
MAX_VECTOR_SIZE = 16384
MAX_CHUNK_BYTES = 64 << 20
NUMERIC_KINDS = "fiub"
LEFT_OUT_DEPTH = "Left out, as depth maps or other images that are not 8 bits a channel"


def rows(values: Array) -> Array:
    return values.reshape(len(values), math.prod(values.shape[1:]))


def side_by_side(parts: Sequence[Array]) -> Array:
    return rows(parts[0]) if len(parts) == 1 else np.concatenate([rows(part) for part in parts], axis=1)


def is_picture(shape: Sequence[int]) -> bool:
    large = [side >= MIN_IMAGE_SIDE_PX for side in shape]
    if len(shape) == 3:
        return (large[0] and large[1] and shape[2] in (1, 3, 4)) or (shape[0] in (1, 3) and large[1] and large[2])
    return len(shape) == 2 and all(large)


def _first_image(column: Column, start: int) -> bytes | None:
    """None unless it holds encoded images: as rows of any length, or as rows or strings that zeros pad."""
    if column.dtype.kind not in "OS" and (column.dtype != np.uint8 or len(column.shape) != 2):
        return None
    first = column[start : start + 1][0]
    data = first.tobytes() if isinstance(first, np.ndarray) else first
    return data if isinstance(data, bytes) and data.startswith(frames.SIGNATURES) else None


def _each(column: Column, start: int, stop: int) -> Iterator[Any]:
    entry_bytes = BLOCK_BYTES // 16 if column.dtype.kind == "O" else math.prod(column.shape[1:]) * column.dtype.itemsize
    together = getattr(column, "chunk_steps", 1)  # reading less would inflate the same chunks again
    count = max(1, BLOCK_BYTES // entry_bytes, min(together, MAX_CHUNK_BYTES // entry_bytes))
    for first in range(start, stop, count):
        yield from column[first : min(first + count, stop)]


def _frames(recording: Recording, column: Column, start: int, stop: int, first: bytes | None) -> Frames | None:
    channels = recording.options.channels
    if first is not None:
        size = frames.size_of(first)
        bgr = (channels or recording.encoded_channels) == "bgr"
        if bgr and not channels:
            recording.note("Red and blue are swapped back, as ALOHA's recorder swaps them; --channels=rgb keeps them")
        return size and Frames(
            size, (frames.adopt(bytes(row).rstrip(b"\0"), bgr) for row in _each(column, start, stop))
        )
    if column.dtype != np.uint8:
        return None
    planar = len(column.shape) == 4 and column.shape[3] >= MIN_IMAGE_SIDE_PX
    height, width = column.shape[2:] if planar else column.shape[1:3]

    def encode(pixels: Array) -> bytes:
        pixels = np.moveaxis(pixels, 0, -1) if planar else pixels
        if channels == "bgr" and pixels.ndim == 3:
            pixels = pixels[..., 2::-1]
        return frames.encode(pixels, lossless=bool(recording.origin))

    return Frames((width, height), map(encode, _each(column, start, stop)))


def observe(recording: Recording, name: str, column: Column, start: int, stop: int) -> Array | Frames | None:
    """Some steps of a field, or None and a note if no field can hold them."""
    first = _first_image(column, start)
    if first is not None or is_picture(column.shape[1:]) or (recording.origin and len(column.shape) == 4):
        if recording.options.no_images:
            return None
        found = _frames(recording, column, start, stop, first)
        if found is None:
            recording.note(LEFT_OUT_DEPTH, name)
        return found
    if column.dtype.kind not in NUMERIC_KINDS:
        recording.note("Left out, as they are not numbers", name)
    elif not 0 < math.prod(column.shape[1:]) <= MAX_VECTOR_SIZE:
        recording.note(f"Left out, as they have no values or over {MAX_VECTOR_SIZE} a step", name)
    else:
        return rows(column[start:stop])
    return None


@dataclass
class Columns:
    action: Mapping[str, Column]  # by key; they go side by side
    observation: Mapping[str, Column]  # by field
    others: Mapping[str, Column | None] = field(default_factory=dict)  # by the attribute of Steps

    def count(self, where: str, spare: Sequence[int] = (0, 1)) -> int:
        """The number of steps. `spare` is how many observations may follow the last action."""
        key, action = next(iter(self.action.items()))
        steps = action.shape[0] if action.shape else 0
        for columns, allowed in ((self.action, (0,)), (self.others, (0,)), (self.observation, spare)):
            for name, column in columns.items():
                if column is not None and (found := (column.shape or (0,))[0]) - steps not in allowed:
                    raise errors.InvalidError(f"{where}: {name} has {found} steps, but {key} has {steps}")
        return int(steps)

    def blocks(self, recording: Recording, episode: Episode, start: int, stop: int) -> Iterator[Steps]:
        vectors = (column.shape[1:] for column in (*self.action.values(), *self.observation.values()))
        values = sum(min(math.prod(shape), MAX_VECTOR_SIZE) for shape in vectors if not is_picture(shape))
        count = max(1, BLOCK_BYTES // (8 * max(values, 1)))
        if start == stop:
            recording.note("Left out, as they have no steps", episode.name)
        if any(column.shape[0] > next(iter(self.action.values())).shape[0] for column in self.observation.values()):
            recording.note("Left out", "each episode's last observation")
        for first in range(start, stop, count):
            last = min(first + count, stop)
            seen = {name: observe(recording, name, column, first, last) for name, column in self.observation.items()}
            yield Steps(
                episode,
                side_by_side([column[first:last] for column in self.action.values()]),
                {name: values for name, values in seen.items() if values is not None},
                **{name: column[first:last] for name, column in self.others.items() if column is not None},
            )
