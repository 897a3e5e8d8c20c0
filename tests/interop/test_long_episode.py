"""Ten minutes from three cameras, which takes too long for `make test`."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from harness import vector_spec
from PIL import Image

CAMERAS = ("left", "right", "wrist")
STEPS = 10 * 60 * 30


def memory_mb(key):
    return int(re.search(rf"{key}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) / 1000


@pytest.mark.timeout(1200)
def test_ten_minutes_from_three_cameras_go_up_with_bounded_memory(server, client):
    spec = vector_spec(fps=30, loop={"rollouts_per_round": 100})
    spec["observation"] |= {name: {"type": "image", "width": 320, "height": 240} for name in CAMERAS}
    frame = io.BytesIO()
    texture = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    Image.fromarray(texture).resize((320, 240)).save(frame, "JPEG", quality=60)
    assert STEPS * len(CAMERAS) * frame.tell() > 600e6
    task, before_mb, most_mb = client.create_task("t", spec), memory_mb("VmRSS"), 0
    with task.robot() as robot:
        robot.begin()
        for step in range(STEPS):
            robot.record({"state": [step, 0]} | dict.fromkeys(CAMERAS, frame.getvalue()), [0])
            most_mb = max(most_mb, memory_mb("VmRSS"))
        robot.finish(success=True)
        robot.sync()
    print(f"{STEPS * len(CAMERAS) * frame.tell() / 1e6:.0f} MB of frames took {most_mb - before_mb:.0f} MB of memory")
    assert most_mb - before_mb < 256
    assert (task.status().counts.steps, server.operator.status("t")["progress"]["collected"]) == (STEPS, 1)
