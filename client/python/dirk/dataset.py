"""A dataset version as arrays."""

from dataclasses import dataclass
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray


@dataclass(frozen=True)
class Dataset:
    version: int
    observation: dict[str, NDArray[Any]]
    action: NDArray[Any]

    def __len__(self) -> int:
        return len(self.action)


def decode(body: bytes, version: int) -> Dataset:
    tensors = safetensors.numpy.load(body)
    fields = {name.removeprefix("observation."): v for name, v in tensors.items() if name.startswith("observation.")}
    return Dataset(version, fields, tensors["action"])
