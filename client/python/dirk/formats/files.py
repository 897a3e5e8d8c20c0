"""Finding a recording's files, which may be missing, placeholders, or links that lead out of it."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from .. import errors

LFS_POINTER = b"version https://git-lfs"
Named = TypeVar("Named", str, Path)


@contextlib.contextmanager
def reading(where: object) -> Iterator[None]:
    """Names the file in whatever a library raises about it: each has its own exceptions for damaged content."""
    try:
        yield
    except (errors.Error, ImportError):
        raise
    except KeyError as error:  # h5py's hold a sentence, and others a key
        cause = str(error).strip("'") if " " in str(error) else f"lacks {error}"
        raise errors.InvalidError(f"{where}: {cause}") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise errors.InvalidError(f"{where}: {cause}") from error


def check_content(path: Path) -> None:
    if not path.is_file():
        raise errors.NotFoundError(f"{path}: is {'not a regular file' if path.exists() else 'missing'}")
    with path.open("rb") as file:
        start = file.read(len(LFS_POINTER))
    if start == LFS_POINTER:
        raise errors.InvalidError(
            f"{path}: is a Git LFS pointer, not the data. Fetch the files with `git lfs install && git lfs pull`"
        )
    if not start:
        raise errors.InvalidError(f"{path}: is empty")


def within(root: Path, path: Path) -> Path:
    """A file of the recording. The only links out of it that count are those of Hugging Face's cache to its blobs."""
    home = root.resolve()
    homes = [home, *(folder.parent / "blobs" for folder in home.parents if folder.name == "snapshots")]
    if not any(path.resolve().is_relative_to(folder) for folder in homes):
        raise errors.InvalidError(f"{path}: leads out of the recording, to {path.resolve()}. Copy the file in")
    check_content(path)
    return path


def in_order(names: Iterable[Named]) -> list[Named]:
    """demo_2 before demo_10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(name)), name))


def find(root: Path, *patterns: str) -> list[Path]:
    """Passes over hidden files and folders, such as macOS's `._` twins and download caches."""
    found = {path for pattern in patterns for path in root.glob(pattern)}
    return in_order(path for path in found if not any(part[0] == "." for part in path.relative_to(root).parts))


def read_json(root: Path, path: Path) -> Any:
    with reading(path):
        return json.loads(within(root, path).read_bytes())


def read_json_lines(root: Path, path: Path) -> list[Any]:
    records = []
    with reading(path), within(root, path).open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            with reading(f"{path}: line {number}"):
                records += [json.loads(line)] if line.strip() else []
    return records


def listed(names: Iterable[object], most: int = 12) -> str:
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
