"""Policies that are files or folders on disk."""

import ctypes
import os
from pathlib import Path

from . import native, native_worker
from .connection import Connection


def push(connection: Connection, task: str, path: str | os.PathLike[str], format: str | None) -> int:
    texts = native.text(task, "task"), native.text(os.fspath(path), "path"), native.text(format, "format")
    version = ctypes.c_int64()
    connection.call(lambda client: native_worker.policy_push(client, *texts, version))
    return version.value


def save(file: bytes, format: str, path: str | os.PathLike[str]) -> Path:
    """Writes a policy's bytes as the file or folder that was pushed. A folder must be new or empty."""
    native_worker.policy_save(file, len(file), native.text(format, "format"), native.text(os.fspath(path), "path"))
    return Path(path)
