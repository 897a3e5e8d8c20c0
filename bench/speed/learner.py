"""Training and acting, which bench/learner measures in the environment that has PyTorch and JAX."""

import json
import subprocess
from collections.abc import Iterator

from .report import Row
from .session import Session, peer_python


def measure(session: Session) -> Iterator[Row]:
    if session.alone:
        return
    command = [str(peer_python("PEERS_VENV")), "-m", "learner", *(["--quick"] if session.quick else [])]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = [Row(**json.loads(line)) for line in lines]
    yield from (row for row in rows if session.wants(row.work, row.case, row.via))
