"""A worker made from one function. docs/trainers.md is the manual."""

import contextlib
import ctypes
import json
import os
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from . import cache, errors, native, native_worker, reporting, selection
from .client import Client, connect
from .connection import Options
from .handle import Handle
from .samples import Samples

Train: TypeAlias = Callable[[Any, Path | None], str | os.PathLike[str] | bytes]
Embed: TypeAlias = Callable[[Any, Path | None], Any]
SUMMARY_CHARACTERS, TRACEBACK_CHARACTERS = 300, 1500  # the server keeps 2000 of a failure's cause
MOST_CANDIDATES = 1 << 18


def _complain(message: bytes) -> None:
    print(f"dirk worker: {message.decode(errors='replace')}", file=sys.stderr)


_COMPLAIN = native_worker.Listener(_complain)


@dataclass
class _Job:
    handle: Handle
    assignment: dict[str, Any]
    scratch: Path
    dataset_class: type[Samples]

    def dataset(self) -> Samples:
        folder = self.handle.request(lambda worker: cache.open_pulled(partial(native_worker.worker_pull, worker)))
        folder.manifest["spec"] = self.assignment["spec"]  # the task's may have changed since
        return self.dataset_class(folder)

    def previous(self) -> Path | None:
        if self.assignment["policy_format"] is None:
            return None
        path = self.scratch / "previous"
        self.handle.request(lambda worker: native_worker.worker_fetch_previous(worker, os.fsencode(path)))
        return path

    def train(self, train: Train, format: str | None) -> None:
        dataset, previous = self.dataset(), self.previous()
        with reporting.cancellable():
            policy = train(dataset, previous)
        reporting.raise_if_cancelled()  # a function that caught Cancelled has no finished policy
        if isinstance(policy, bytes | bytearray | memoryview):
            (self.scratch / "policy").write_bytes(policy)
            policy = self.scratch / "policy"
        if not isinstance(policy, str | os.PathLike):
            raise TypeError(f"train: must return the policy's path or its bytes, not {type(policy).__name__}")
        texts = native.text(policy, "the policy's path"), native.text(format, "format")
        self.handle.request(lambda worker: native_worker.worker_send_policy(worker, *texts))

    def select(self, options: Options, embed: Embed | None, candidates: int) -> None:
        def embed_states(states: list[tuple[str, int]]) -> Any:
            return embed and embed(self.dataset().states(states), self.previous())

        with reporting.cancellable():
            result = selection.select(options, self.assignment, embed and embed_states, candidates).encode()
        self.handle.request(lambda worker: native_worker.worker_send_selection(worker, result))

    def fail(self, failure: BaseException) -> None:
        trace = traceback.format_exc()
        print(trace, end="", file=sys.stderr)
        summary = f"{type(failure).__name__}: {failure}".splitlines()[0][:SUMMARY_CHARACTERS]
        cause = f"{summary}\n{trace[-TRACEBACK_CHARACTERS:]}".replace("\0", "").encode(errors="replace")
        self.handle.request(lambda worker: native_worker.worker_fail(worker, cause))


def _next_job(worker: ctypes.c_void_p) -> dict[str, Any] | None:
    text = ctypes.c_char_p()
    native_worker.worker_next(worker, text)
    return json.loads(text.value) if text.value else None


def work(
    train: Train,
    *,
    kind: str,
    embed: Embed | None = None,
    format: str | None = None,
    client: Client | None = None,
    candidates: int = 10_000,
    idle_exit: float | None = None,
    stall: float = 3600,
    stop: threading.Event | None = None,
    dataset_class: type[Samples] = Samples,
) -> None:
    """Trains the tasks whose `learner.worker` is `kind`, until SIGTERM, `stop`, or `idle_exit` seconds without a job.

    `train(dataset, previous)` gets the path of the policy to start from, or None. It returns the new one's bytes, or
    the path of its file or folder. What it prints is the job's log, and an exception fails the job. So do `stall`
    seconds in which it neither prints nor calls `dirk.report`.

    `embed(states, policy)` returns a row of numbers for each state, among them up to `candidates` to select from.
    """
    if not 1 <= candidates <= MOST_CANDIDATES:
        raise errors.InvalidError(f"candidates: must be from 1 to {MOST_CANDIDATES}, not {candidates}")
    if not stall > 0 or (idle_exit is not None and not idle_exit > 0):
        raise errors.InvalidError("stall and idle_exit: must be above 0")
    with contextlib.nullcontext(client) if client else connect() as connected:
        options = connected._connection.options
    handle, stopping = Handle("worker", native_worker.worker_free), stop or threading.Event()
    settings = native_worker.WorkerOptions(
        options.for_handle(handle), native.text(kind, "kind"), bool(embed), idle_exit or 0, stall, _COMPLAIN
    )

    def pass_stop_on() -> None:
        if stopping.is_set():  # again and again, since each request lowers the flag
            handle.flag.value = b"1"

    def do(job: _Job) -> None:
        try:
            if job.assignment["kind"] == "select":
                job.select(options, embed, candidates)
            else:
                job.train(train, format)
        except (reporting.Cancelled, errors.CancelledError):
            print(f"dirk worker: gave job {job.assignment['id']} up", file=sys.stderr)
        except (Exception, SystemExit) as failure:
            if not stopping.is_set():
                job.fail(failure)

    with reporting.until_sigterm(stopping), contextlib.closing(handle), reporting.every_moment(pass_stop_on):
        handle.call(lambda out: native_worker.worker_open(settings, ctypes.byref(out)))
        worker = handle.call(lambda pointer: pointer)
        while not stopping.is_set() and (assignment := handle.request(_next_job)):
            with tempfile.TemporaryDirectory(prefix="dirk-job-") as scratch, reporting.capturing(worker):
                do(_Job(handle, assignment, Path(scratch), dataset_class))
