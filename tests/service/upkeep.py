"""What the tests of backups, checks and erasure share."""

import contextlib
import io
import random
import sqlite3

from PIL import Image


def noisy(seed, size=(32, 16)):
    """A PNG that no other seed gives any part of."""
    file = io.BytesIO()
    Image.frombytes("RGB", size, random.Random(seed).randbytes(3 * size[0] * size[1])).save(file, "PNG")
    return file.getvalue()


def stored_bytes(server):
    return b"".join(file.read_bytes() for file in server.data.iterdir())


def holds_part_of(stored, frame):
    """Looks at the compressed pixels, between the header and the ending that all PNGs share."""
    return any(frame[at : at + 24] in stored for at in range(60, frame.index(b"IEND") - 36, 200))


def frame_at(task, rollout, step):
    reply = task.operator.call("GET", f"/tasks/t/rollouts/{rollout}/frames/front/{step}")
    assert reply.status in (200, 404)
    return reply.body if reply.status == 200 else None


def problems(server):
    return server.operator.get("/check")["problems"]


def edit(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)
