"""The built-in robots' cameras and specs, on the real service."""

import io
import json

import pytest
from PIL import Image


def printed_spec(server, kind, *flags):
    return json.loads(server.cli("robot", kind, "--print-spec", *flags).stdout)


def shrunk(spec, width=64, height=36):
    for field in spec["observation"].values():
        if field["type"] == "image":
            field.update(width=width, height=height)
    return spec


def refusal(server, *words):
    result = server.cli("robot", *words, "--demonstrate", "--steps", 1, check=False)
    assert result.returncode != 0
    return result.stderr


@pytest.mark.parametrize("kind", ["trail", "drone", "junction", "shuttle"])
def test_the_scripted_expert_labels_a_claim_as_it_drove(server, kind):
    spec = shrunk(printed_spec(server, kind))
    assert spec["labeling"]["instructions"]
    server.operator.put(f"/tasks/{kind}", spec)
    shown = json.loads(server.cli("robot", kind, "--demonstrate", "--steps", 40, "--seed", 1, "--json").stdout)
    rollout = server.operator.get(f"/tasks/{kind}/rollouts/{shown['rollout']}")
    server.operator.put(f"/tasks/{kind}/rollouts/again", {key: rollout[key] for key in ("observation", "action")})
    states = [{"rollout": "again", "step": step} for step in range(shown["steps"])]
    server.operator.post(f"/tasks/{kind}/queue", {"states": states})
    server.cli("robot", kind, "--expert", "--episodes", 0)
    labels = {row["step"]: row["action"] for row in server.operator.rows(kind) if row["rollout"] == "again"}
    assert [labels[step] for step in range(shown["steps"])] == [pytest.approx(each) for each in rollout["action"]]
    assert len({str(action) for action in labels.values()}) > 1


def test_frames_have_the_size_and_the_cameras_of_the_task(server):
    server.operator.put("/tasks/car", shrunk(printed_spec(server, "drive", "--side-cameras")))
    shown = json.loads(server.cli("robot", "drive", "--demonstrate", "--steps", 2, "--json").stdout)
    path = f"/tasks/car/rollouts/{shown['rollout']}/frames"
    frames = {server.operator.ok("GET", f"{path}/{camera}/1").body for camera in ("left", "camera", "right")}
    assert [Image.open(io.BytesIO(frame)).size for frame in frames] == [(64, 36)] * 3


def test_cameras_that_cannot_work_are_refused(server):
    assert "has no side cameras" in refusal(server, "drone", "--side-cameras")
    assert "only its camera" in refusal(server, "trail", "--no-camera")
    assert "no --no-camera" in refusal(server, "drive", "--no-camera", "--from-camera")
    assert server.operator.get("/tasks")["tasks"] == []

    server.operator.put("/tasks/plain", printed_spec(server, "drive"))
    assert "made without --from-camera" in refusal(server, "drive", "--task", "plain", "--from-camera")
    assert "other observation fields" in refusal(server, "drone", "--task", "plain")
    server.operator.put("/tasks/seeing", printed_spec(server, "drive", "--from-camera"))
    assert "sees the camera" in refusal(server, "drive", "--task", "seeing", "--no-camera")
    assert "made without --side-cameras" in refusal(server, "drive", "--task", "seeing", "--side-cameras")
    server.operator.put("/tasks/square", shrunk(printed_spec(server, "drive"), 64, 64))
    assert "the shape of 384x216" in refusal(server, "drive", "--task", "square")
    lopsided = printed_spec(server, "drive", "--side-cameras")
    del lopsided["observation"]["left"]
    server.operator.put("/tasks/lopsided", lopsided)
    assert "both `left` and `right`" in refusal(server, "drive", "--task", "lopsided")
