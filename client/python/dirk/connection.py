"""Requests through libdirk, from any number of threads: each takes a connection of its own from a pool."""

import ctypes
import json
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np

from . import errors, native
from .handle import IS_RAISED, Handle

T = TypeVar("T")
LONG_POLL_S = 30.0


@dataclass(frozen=True)
class Options:
    url: str | None
    token: str | None = field(repr=False)
    data_dir: str | os.PathLike[str] | None
    retry_s: float

    def for_handle(self, handle: Handle) -> native.ClientOptions:
        texts = (native.text(getattr(self, name), name) for name in ("url", "token", "data_dir"))
        return native.ClientOptions(*texts, self.retry_s, IS_RAISED, ctypes.addressof(handle.flag))


def escape(segment: str) -> str:
    return quote(segment, safe="")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"JSON has no {type(value).__name__}")


def to_json(value: Any, name: str) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=_plain, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise errors.InvalidError(f"{name}: {error}") from None


class Connection:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._closed = False
        self._idle: dict[int, list[Handle]] = {}  # by process, since a forked one must not speak on its parent's
        self._handles: list[weakref.ref[Handle]] = []
        first = self._open()
        self.url: str = first.call(native.client_url).decode()
        self._idle[os.getpid()] = [first]
        if options.data_dir is None:  # later connections must find the same server, whatever has started since
            self.options = replace(options, url=self.url)

    def _open(self) -> Handle:
        handle = Handle("client", native.client_free)
        handle.call(lambda out: native.client_open(self.options.for_handle(handle), ctypes.byref(out)))
        self._handles.append(weakref.ref(handle))
        return handle

    def send(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        *,
        content_type: str | None = None,
        if_none_match: str | None = None,
        wait_s: float = 0,
        repeatable: bool = False,
    ) -> bytes:
        request = native.Request(
            native.text(method, "method"),
            native.text(path, "path"),
            body,
            len(body),
            native.text(content_type, "content_type"),
            native.text(if_none_match, "if_none_match"),
            wait_s,
            repeatable,
        )

        def exchange(client: ctypes.c_void_p) -> bytes:
            reply = native.Reply()
            native.client_request(client, request, reply)
            return native.copy(reply.body, reply.size)

        return self.call(exchange)

    def call(self, work: Callable[[ctypes.c_void_p], T]) -> T:
        """Lends `work` a dirk_client."""

        def unless_closed(client: ctypes.c_void_p) -> T:
            if self._closed:
                raise errors.ConflictError("the client is closed")
            return work(client)

        idle = self._idle.setdefault(os.getpid(), [])
        try:
            handle = idle.pop()
        except IndexError:
            handle = self._open()
        try:
            return handle.request(unless_closed)
        finally:
            idle.append(handle)

    def json(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        encoded = b"" if body is None else to_json(body, "the request").encode()
        return json.loads(self.send(method, path, encoded, **options))

    def close(self) -> None:
        self._closed = True
        for reference in self._handles:
            if handle := reference():
                handle.close()
