"""Programs that a test starts beside the server, and those that the server starts."""

import contextlib
import subprocess
import time
from pathlib import Path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.005)
    return result


@contextlib.contextmanager
def running(server, token, *command):
    with subprocess.Popen(command, env=server.client_env(token), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def launched_workers(server):
    """Their process ids."""
    pid = server.process.pid
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
