"""A task with every kind of label, for the tests of the LeRobot, robomimic and Minari exports."""

import base64
import io

import numpy as np
from PIL import Image
from recordings import encoded, picture

# The rollout, steps and expert of each episode that an export must have, in its order.
RUNS = [
    ([("demo-a", 0), ("demo-a", 1), ("demo-a", 2), ("demo-b", 0), ("demo-b", 1)], "expert-1"),
    ([("rescue", 1), ("rescue", 2)], "expert-2"),
    ([("rescue", 4)], "expert-2"),
    ([("drive", 1), ("drive", 2)], "expert-1"),
    ([("drive", 2)], "expert-2"),
    ([("drive", 5)], "expert-1"),
]
POLICYS_ACTION = 0


def _rollout(first, steps, action, **more):
    numbers = range(first, first + steps)
    frames = [encoded(picture((8 * n, 100, 255 - 8 * n)), "PNG" if n % 2 else "JPEG") for n in numbers]
    frames[1] = None
    observation = {"state": [[n / 10, -n] for n in numbers]}
    observation["front"] = [frame and base64.b64encode(frame).decode() for frame in frames]
    return {"observation": observation, "action": action, **more}


def fill_task(server, discrete=False):
    """Creates the task `t`. No label is the action that its policy drove with."""

    def act(number):
        return number % 3 + (number > 0) if discrete else [number / 7, number / 4]

    spec = {
        "observation": {
            "state": {"type": "vector", "size": 2, "names": ["x", "y"]},
            "front": {"type": "image", "width": 48, "height": 32, "policy": False},
            "force": {"type": "vector", "size": 1, "optional": True},
        },
        "action": {"type": "continuous", "size": 2, "names": ["turn", "go"], "low": [-4, None], "high": [4, None]},
        "fps": 15,
        "loop": {"rollouts_per_round": 1000},
    }
    if discrete:
        spec["action"] = {"type": "discrete", "names": ["wait", "left", "on", "right"]}
    operator, idle = server.operator, act(POLICYS_ACTION)
    operator.put("/tasks/t", spec)
    shown = {"expert": True, "expert_name": "expert-1", "episode": "demo", "meta": {"task": "Stack the cups"}}
    rescue = _rollout(10, 6, [idle, act(6), act(7), idle, idle, idle], expert_name="expert-2")
    rescue |= {
        "expert": [False, True, True, False, True, False],
        "expert_action": [idle, act(6), act(7), idle, act(8), idle],
    }
    rescue["observation"]["force"] = [[n / 2] for n in range(6)]
    rollouts = {
        "demo-a": _rollout(0, 3, [act(n) for n in (1, 2, 3)], reward=[0, 1, 2], **shown),
        "rescue": rescue,
        "demo-b": _rollout(3, 2, [act(n) for n in (4, 5)], reward=[3, 4], first_step=3, success=True, **shown),
        "drive": _rollout(20, 7, [idle] * 7, time=[n / 4 for n in range(7)]),
        "unlabeled": _rollout(28, 2, [idle] * 2),
    }
    for name, rollout in rollouts.items():
        operator.put(f"/tasks/t/rollouts/{name}", rollout)
    given = [(1, 9, "expert-1"), (2, 10, "expert-1"), (2, 11, "expert-2"), (5, 12, "expert-1"), (5, 13, "expert-1")]
    for step, number, expert in given:
        operator.post(
            "/tasks/t/labels", {"labels": [{"rollout": "drive", "step": step, "action": act(number), "expert": expert}]}
        )


def pixels(server, row):
    body = server.operator.ok("GET", row["observation"]["front"], root=True).body
    return np.asarray(Image.open(io.BytesIO(body)).convert("RGB"))


def expected_episodes(server):
    """The server's own rows, as the episodes of an export."""
    rows = {(row["rollout"], row["step"], row["expert"]): row for row in server.operator.rows("t")}
    episodes = [[rows.pop((*place, expert)) for place in places] for places, expert in RUNS]
    assert not rows
    return episodes


def export(server, kind, path, *flags):
    return server.cli("export", "t", path, "--format", kind, *flags)
