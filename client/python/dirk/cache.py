"""Dataset versions in the cache of this user's trainers."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from . import errors, native, native_worker
from .folder import Folder
from .task import Task


def open_pulled(pull: Callable[[Any, Any], None]) -> Folder:
    """`pull` fills in a folder's path and a dirk_dataset, whose lock keeps other versions out while it is read."""
    path, dataset = ctypes.create_string_buffer(native_worker.PATH_BYTES), ctypes.c_void_p()
    try:
        pull(path, ctypes.byref(dataset))
        folder = os.fsdecode(path.value)
        try:
            return Folder(folder)
        except errors.FileError as error:
            raise errors.FileError(f"{error}. Delete the cache {folder} to fetch it again") from None
    finally:
        native_worker.dataset_free(dataset)


def open_version(task: Task, version: int | None) -> Folder:
    if version is not None and version < 0:
        raise errors.InvalidError(f"version: must be at least 0, not {version}")
    name = native.text(task.name, "task")
    options = native_worker.DatasetOptions(-1 if version is None else version, frames=True, shared=True)

    def open_with(client: ctypes.c_void_p) -> Folder:
        def pull(path: Any, dataset: Any) -> None:
            native_worker.cache_folder(client, name, path)
            native_worker.dataset_pull(client, name, path, options, dataset)

        return open_pulled(pull)

    return task._connection.call(open_with)
