"""What a trainer's function says while it runs, and how it is stopped."""

import contextlib
import ctypes
import logging
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, SupportsFloat, TextIO

from . import errors, native, native_worker

WATCH_S = 0.1
CLEANUP_S = 10.0
CANCEL_SIGNAL = signal.SIGRTMAX - 1  # schedulers and training frameworks have uses for SIGUSR1 and SIGUSR2


class Cancelled(BaseException):
    """The job is no longer wanted. Like KeyboardInterrupt, it passes through `except Exception`."""


class Stopped(BaseException):
    """SIGTERM has come."""


class _Channel:
    """Leads to the worker whose job is under way. A forked process has a copy of that, which it must not touch."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.worker: ctypes.c_void_p | None = None
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self.lock, self.worker = threading.RLock(), None

    def send(self, call: Callable[..., Any], *arguments: Any) -> Any:
        with self.lock:
            return call(self.worker, *arguments) if self.worker else None


_channel = _Channel()


def log(text: str) -> None:
    encoded = text.encode(errors="replace")
    _channel.send(native_worker.worker_log, encoded, len(encoded))


def report(progress: SupportsFloat | None = None, /, **metrics: SupportsFloat) -> None:
    """Tells the operator how far the job is, from 0 to 1, and numbers such as `loss`. Outside a job it does nothing."""
    share = math.nan if progress is None else float(progress)
    if progress is not None and not 0 <= share <= 1:
        raise errors.InvalidError(f"progress: must be from 0 to 1, not {share}")
    _channel.send(native_worker.worker_progress, share)
    for name, value in metrics.items():
        _channel.send(native_worker.worker_metric, native.text(name, "a metric's name"), float(value))
    raise_if_cancelled()


def raise_if_cancelled(*_: object) -> None:
    if _channel.send(native_worker.worker_cancelled):
        raise Cancelled


class _Tee:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        written = self._stream.write(text)
        log(text)
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _stream_handlers() -> Iterator["logging.StreamHandler[Any]"]:
    for logger in (logging.root, *list(logging.root.manager.loggerDict.values())):
        yield from (handler for handler in getattr(logger, "handlers", ()) if type(handler) is logging.StreamHandler)


@contextlib.contextmanager
def _copying(name: str) -> Iterator[None]:
    """Logging's handlers hold on to the stream that they were made with, so they are changed too."""

    def swap(old: Any, new: Any) -> None:
        setattr(sys, name, new)
        for handler in _stream_handlers():
            if handler.stream is old:
                handler.setStream(new)

    stream = getattr(sys, name)
    tee = _Tee(stream)
    try:
        swap(stream, tee)
        yield
    finally:
        swap(tee, stream)


@contextlib.contextmanager
def capturing(worker: ctypes.c_void_p) -> Iterator[None]:
    """Meanwhile `report` and the process's printed output go to the worker's job."""
    with _channel.lock:
        if _channel.worker:
            raise errors.ConflictError("another worker of this process has a job: give each its own process")
        _channel.worker = worker
    try:
        with _copying("stdout"), _copying("stderr"):
            yield
    finally:
        with _channel.lock:
            _channel.worker = None


@contextlib.contextmanager
def every_moment(check: Callable[[], None]) -> Iterator[None]:
    """Meanwhile another thread calls `check` again and again."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_S):
            check()

    thread = threading.Thread(target=watch, name="dirk watcher", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[bool]:
    """Gives false off the main thread, where Python has no signals."""
    if threading.current_thread() is not threading.main_thread():
        yield False
        return
    previous = signal.signal(number, handler)
    try:
        yield True
    finally:
        signal.signal(number, signal.SIG_DFL if previous is None else previous)


@contextlib.contextmanager
def cancellable() -> Iterator[None]:
    """Raises Cancelled in code that never calls `report`, and again if it goes on: a `__del__` may swallow one."""
    thread, armed, next_s = threading.get_ident(), True, 0.0

    def on_signal(*_: object) -> None:
        if armed:
            raise_if_cancelled()

    def interrupt() -> None:
        nonlocal next_s
        if has_signals and time.monotonic() >= next_s and _channel.send(native_worker.worker_cancelled):
            next_s = time.monotonic() + CLEANUP_S
            signal.pthread_kill(thread, CANCEL_SIGNAL)

    with _handling(CANCEL_SIGNAL, on_signal) as has_signals, every_moment(interrupt):
        try:
            yield
        finally:
            armed = False


@contextlib.contextmanager
def until_sigterm(stop: threading.Event) -> Iterator[None]:
    """SIGTERM sets `stop` and leaves the block. A second one, or one for a forked process, ends the process."""
    owner = os.getpid()

    def on_signal(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if os.getpid() != owner:
            signal.raise_signal(signal.SIGTERM)
        stop.set()
        raise Stopped

    with contextlib.suppress(Stopped), _handling(signal.SIGTERM, on_signal):
        yield
