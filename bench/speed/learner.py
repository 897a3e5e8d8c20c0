"""The worker's memory; and training and acting, which bench/learner measures beside PyTorch and JAX."""

import json
import subprocess
from collections.abc import Iterator

import dirkd
import numpy as np

from dirk import native

from .report import Row
from .session import CLI, DIRK, Session, check, peak_bytes, peer_python

WIDTH, HEIGHT, ROLLOUT_STEPS = 128, 96, 1000


def train_on_frames(session: Session, frames: int) -> int:
    """The worker's peak memory. Its batches draw each frame about twice, which fills the cache."""
    random = np.random.default_rng(0)
    blocks = random.integers(256, size=(ROLLOUT_STEPS, HEIGHT // 16, WIDTH // 16, 3), dtype=np.uint8)
    jpegs = [native.encode_jpeg(each.repeat(16, 0).repeat(16, 1).tobytes(), WIDTH, HEIGHT) for each in blocks]
    spec = {
        "observation": {"front": {"type": "image", "width": WIDTH, "height": HEIGHT}},
        "action": {"type": "continuous", "size": 1},
        "learner": {"updates": frames // 32},
    }
    with dirkd.serve("--launcher", "none", under=session.scratch) as server:
        task = server.client.create_task("frames", spec)
        for _ in range(frames // ROLLOUT_STEPS):
            task.upload({"front": jpegs}, blocks[:, 0, 0, :1] / 255, expert=True)
        task.advance()
        with subprocess.Popen([DIRK, "worker"], env=server.environment | {"TMPDIR": str(server.home)}) as worker:
            try:
                status = task.wait(policy=1)
                check(status.counts.labels == frames, "every frame was a row")
                return peak_bytes(worker.pid)
            finally:
                worker.terminate()


def measure(session: Session) -> Iterator[Row]:
    frames = ROLLOUT_STEPS if session.quick else 100_000
    names = ("The worker's peak memory", f"Training on {frames:,} frames", CLI)
    if session.wants(*names):
        yield Row(*names, "MB", train_on_frames(session, frames) / 1e6, at_most=1000)
    if session.alone:
        return
    command = [str(peer_python("PEERS_VENV")), "-m", "learner", *(["--quick"] if session.quick else [])]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = [Row(**json.loads(line)) for line in lines]
    yield from (row for row in rows if session.wants(row.work, row.case, row.via))
