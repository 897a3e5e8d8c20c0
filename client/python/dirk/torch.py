"""PyTorch on the loop: a dataset of tensors, and a worker that trains on it. docs/trainers.md is the manual."""

from functools import partial
from typing import Any

import torch

from . import worker
from .samples import Samples


class Dataset(Samples, torch.utils.data.Dataset):  # type: ignore[misc, type-arg, unused-ignore]
    """`dirk.Samples` as tensors."""

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {key: torch.from_numpy(value) for key, value in super().__getitem__(index).items()}


work = partial(worker.work, dataset_class=Dataset)
