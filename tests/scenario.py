"""A task on a server without a launcher, where the test plays the worker."""

import base64
import io

from harness import rollout, vector_spec
from PIL import Image


class Scenario:
    def __init__(self, server, spec=None, **loop):
        self.server = server
        self.operator = server.operator
        self.robot = server.user("robot-1", "robot")
        self.expert = server.user("expert-1", "expert")
        self.worker = server.user("worker-1", "worker")
        self.spec = (spec or vector_spec()) | {"loop": {"rollouts_per_round": 1, "labels_per_round": 3} | loop}
        self.operator.put("/tasks/t", self.spec)

    def status(self, *keys):
        status = self.operator.status("t")
        return tuple(status[key] for key in keys) if keys else status

    def counts(self):
        return self.status()["counts"]

    def configure(self, **loop):
        self.spec["loop"] |= loop
        self.operator.put("/tasks/t", self.spec)

    def upload(self, name, steps=20, robot=None, **more):
        return (robot or self.robot).put(f"/tasks/t/rollouts/{name}", rollout(steps, **more))

    def advance(self, **guard):
        return self.operator.call("POST", "/tasks/t/advance", guard or None)

    def lease(self, wait=10):
        return self.worker.post("/jobs/lease", {"wait": wait})["job"]

    def report(self, job, what, body, query=""):
        return self.worker.call("POST", f"/jobs/{job['id']}/{what}?attempt={job['attempt']}{query}", body)

    def select(self, *states):
        job = self.lease()
        assert job["kind"] == "select"
        assert self.report(job, "selection", {"states": as_states(states)}).status == 200
        return job

    def train(self, file=b"weights"):
        job = self.lease()
        assert job["kind"] == "train"
        return self.report(job, "policy", file, "&format=test").json()["version"]

    def push_policy(self, file=b"weights"):
        return self.operator.post("/tasks/t/policies?format=test", file)["version"]

    def claim(self, count=100, expert=None, **more):
        claims = (expert or self.expert).post("/tasks/t/claims", {"count": count, **more})["claims"]
        return [(claim["rollout"], claim["step"]) for claim in claims]

    def answer(self, *states, expert=None, **answer):
        labels = [state | (answer or {"action": [0.5]}) for state in as_states(states)]
        return (expert or self.expert).post("/tasks/t/labels", {"labels": labels})

    def rows(self, query=""):
        return [
            (r["rollout"], r["step"], r["expert"], r["source"], r["action"]) for r in self.operator.rows("t", query)
        ]


def as_states(pairs):
    return [{"rollout": name, "step": step} for name, step in pairs]


def camera_spec(**more):
    spec = vector_spec()
    spec["observation"]["front"] = {"type": "image", "width": 32, "height": 16, "policy": False, **more}
    return spec


def picture(shade, kind="JPEG", size=(32, 16)):
    file = io.BytesIO()
    Image.new("RGB", size, (shade, 0, 0)).save(file, kind)
    return file.getvalue()


def filmed(frames, **more):
    """A rollout for camera_spec."""
    body = rollout(len(frames), **more)
    body["observation"]["front"] = [None if frame is None else base64.b64encode(frame).decode() for frame in frames]
    return body
