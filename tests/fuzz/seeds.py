"""Writes the fuzzers' first inputs into FOLDER/TARGET/: python -m fuzz.seeds FOLDER"""

import base64
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Server, rollout, vector_spec
from safetensors.numpy import save
from scenario import picture

FRAMES = [picture(200, "JPEG", (8, 8)), b"", picture(100, "PNG", (8, 8))]
STATES = [[0.5, -1], [1e-3, 2e10], [0, 3]]
DETAILS = {"policy": 3, "epoch": "e", "success": True, "episode": "long", "first_step": 6, "meta": {"track": "7"}}
DETAILS |= {"expert_name": "expert-1", "expert_source": "takeover"}
CHOICES = {"type": "discrete", "names": ["left", "stay", "right"]}


def specs():
    camera = {"type": "image", "width": 8, "height": 8, "policy": False}
    pose = {"type": "vector", "size": 2, "names": ["x", "y"], "units": ["m", "m"], "optional": True}
    loop = {"rollouts_per_round": 2, "labels_per_round": 9, "select": "random", "label_deadline": 5, "stretch": 2}
    loop |= {"promote": "trial", "trial_robots": ["robot-1"], "beta": {"start": 1, "decay": 0.5, "floor": 0.1}}
    learner = {"seed": 1, "members": 2, "hidden": [4, 4], "batch": 8, "learning_rate": 0.01, "warm_start": False}
    steering = {"positive": "left", "turn_radius": 4, "camera_fov": 70}
    yield vector_spec()
    yield vector_spec(fps=10, loop=loop, learner=learner, quality={"overlap": 0.1, "known": 0.1, "tolerance": 0.2})
    yield vector_spec(learner={"worker": "torch", "options": {"epochs": 3}})
    yield vector_spec() | {"action": CHOICES, "labeling": {"control": "keys", "keys": ["a", "s", "d"]}}
    for labeling in (
        {"control": "steering", "steering": steering, "camera": "front", "instructions": "Keep right"},
        {"control": "sliders", "pose": "pose", "toggles": ["grip"], "clip_seconds": 1},
        {"control": "click"},
    ):
        spec = vector_spec(action=2, labeling=labeling)
        spec["observation"] |= {"front": camera, "pose": pose}
        spec["action"]["names"] = ["steer", "grip"]
        yield spec


def json_rollouts():
    frames = [base64.b64encode(frame).decode() or None for frame in FRAMES]
    columns = {"expert": [False, True, True], "time": [0, 0.1, 0.2], "reward": [0, 1, 0.5]}
    yield {"observation": {"state": STATES}, "action": [0, 2, 1], "expert": True}
    yield {"observation": {"state": STATES}, "action": [0, 2, 1], "expert_action": [None, 1, 1], **columns, **DETAILS}
    yield {"observation": {"state": STATES, "force": [[1], [2], [3]], "front": frames}, "action": STATES}
    yield {"observation": {"state": STATES}, "action": STATES, "expert_action": STATES, **columns, **DETAILS}


def binary_rollouts():
    metadata = {key: value if isinstance(value, str) else json.dumps(value) for key, value in DETAILS.items()}
    state = {"observation.state": np.array(STATES, np.float32)}
    columns = {"expert": np.array([False, True, True]), "time": np.arange(3.0), "reward": np.ones(3, np.float32)}
    camera = {
        "observation.front": np.frombuffer(b"".join(FRAMES), np.uint8),
        "observation.front.offsets": np.cumsum([0, *map(len, FRAMES)]),
    }
    yield save(state | camera | {"action": np.array(STATES), "observation.force": np.ones((3, 1))})
    yield save(state | columns | {"action": np.array(STATES), "expert_action": np.array(STATES)}, metadata)
    for kind in (np.uint8, np.int16, np.uint32, np.int64):
        yield save(state | columns | {"action": np.array([0, 2, 1], kind), "expert_action": np.ones(3, kind)}, metadata)


def policies():
    """Small ones from the real trainer, with the checksum that fuzz_policy.c takes for right."""
    learner = {"members": 2, "hidden": [3], "updates": 5}
    continuous, discrete = vector_spec(learner=learner), vector_spec(learner=learner) | {"action": CHOICES}
    discrete["observation"]["force"] = {"type": "vector", "size": 1, "optional": True}
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder).start()
        try:
            for task, spec, action in (("a", continuous, [0.25]), ("b", discrete, 1)):
                server.operator.put(f"/tasks/{task}", spec)
                server.operator.put(f"/tasks/{task}/rollouts/shown", rollout(4, expert=True, action=[action] * 4))
                server.operator.post(f"/tasks/{task}/advance")
                file = server.operator.ok("GET", f"/tasks/{task}/policies/current?wait=50").body
                yield re.sub(rb'(?<="checksum":")\w+', lambda found: b"0" * len(found[0]), file)
        finally:
            server.stop()


def main(folder):
    seeds = {
        "spec": [json.dumps(spec).encode() for spec in specs()],
        "rollout_json": [json.dumps(body).encode() for body in json_rollouts()],
        "rollout": list(binary_rollouts()),
        "safetensors": [*binary_rollouts(), save({"none": np.zeros((0, 2)), "scalar": np.array(1, np.int8)})],
        "policy": list(policies()),
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
