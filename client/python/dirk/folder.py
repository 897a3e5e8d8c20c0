"""Reading a dataset folder, which docs/export.md describes.

No file stays open between reads, so memory does not grow with what was read, and a Folder survives fork and spawn.
"""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from . import errors


class Steps:
    """One rollout's file, while it is open."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.tensors: list[str] = file.keys()
        self.metadata: dict[str, str] = file.metadata() or {}

    def is_empty(self, tensor: str) -> bool:
        return 0 in self._file.get_slice(tensor).get_shape()

    def read(self, tensor: str, start: int, stop: int) -> NDArray[Any]:
        return np.asarray(self._file.get_slice(tensor)[start:stop])

    def frame(self, field: str, step: int) -> bytes | None:
        """The JPEG or PNG that holds at a step, if there is one."""
        tensor = f"observation.{field}"
        if tensor not in self.tensors:
            return None
        start, stop = self.read(f"{tensor}.offsets", step, step + 2).tolist()
        if stop == 0:
            return None
        if start == stop:
            earlier = self.read(f"{tensor}.offsets", 0, step + 1)
            start = int(earlier[np.searchsorted(earlier, stop) - 1])
        return self.read(tensor, start, stop).tobytes()


class Folder:
    """`manifest` and `rows` are read at once, and rollouts when they are opened."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        with _reading(self.path / "manifest.json") as file:
            self.manifest: dict[str, Any] = json.loads(file.read_bytes())
        if not isinstance(self.manifest, dict) or self.manifest.get("format") != "dirk-dataset":
            raise errors.InvalidError(f"{file}: is not the manifest of a dirk dataset")
        with _reading(self.path / "rows.safetensors") as file:
            self.rows: dict[str, NDArray[Any]] = safetensors.numpy.load_file(file)
        self.rollouts: list[dict[str, Any]] = self.manifest["rollouts"]

    @contextmanager
    def open(self, rollout: int) -> Iterator[Steps]:
        """Takes an index into `rollouts`."""
        with _reading(self.path / self.rollouts[rollout]["file"]) as path:
            file = safetensors.safe_open(path, "numpy")
        with file:
            yield Steps(file)


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise errors.FileError(f"cannot read {path}: {error}") from None


def decode_frame(frame: bytes) -> NDArray[np.uint8]:
    """RGB pixels, [height, width, 3]."""
    from PIL import Image  # a task without cameras does not need it

    with Image.open(io.BytesIO(frame), formats=("JPEG", "PNG")) as image:
        if image.mode == "I;16":  # which `convert` would clip
            return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
