"""The test's end of clock_shim.c and disk_shim.c."""

import contextlib
import ctypes
import mmap
import struct
from typing import NamedTuple

FOR_EVER = 2**62
WRITE, TRUNCATE, SYNC = range(3)


class Shim(ctypes.Structure):
    """Memory that the test shares with a library in the server."""

    @classmethod
    def preload(cls, server, compiled):
        path = server.folder / "control"
        path.write_bytes(bytes(ctypes.sizeof(cls)))
        server.env |= {
            "LD_PRELOAD": str(compiled(cls.source, "-shared", "-fPIC")),
            "SHIM_CONTROL": str(path),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }
        with open(path, "r+b") as file:
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))


class Clock(Shim):
    source = "clock_shim"
    _fields_ = (("now_s", ctypes.c_int64),)


class Disk(Shim):
    source = "disk_shim"
    _fields_ = tuple(
        (name, ctypes.c_int64) for name in ("calls", "first_failing", "last_failing", "cause", "skips_syncs")
    )

    @contextlib.contextmanager
    def failing(self, first, count, cause):
        """Fails `count` writes and syncs, from the `first` one on. Afterwards `calls` is how many were made."""
        self.calls, self.cause, self.first_failing = 0, cause, first
        self.last_failing = first + count - 1
        try:
            yield
        finally:
            self.last_failing = 0


class Record(NamedTuple):
    position: int  # in the journal
    kind: int
    name: str
    offset: int
    data: bytes


def read_journal(path):
    head, content, position = struct.Struct("qqq40s"), path.read_bytes(), 0
    while position < len(content):
        kind, offset, size, name = head.unpack_from(content, position)
        end = position + head.size + size
        yield Record(position, kind, name.rstrip(b"\0").decode(), offset, content[end - size : end])
        position = end
