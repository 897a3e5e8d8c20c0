"""Other people's recordings, against answers that were computed without dirk."""

import numpy as np
import pytest
from logs import frames, imported, listed, refusal, tensors, understood


def actions(server):
    return np.array([row["action"] for row in server.operator.rows("t")])


def test_udacity_log_with_two_recordings(server, test_data):
    folder = test_data / "udacity/two-recordings"
    spec = imported(server, folder)["spec"]
    assert [rollout["steps"] for rollout in listed(server)] == [300, 180]
    assert actions(server).sum(0)[:2] == pytest.approx([-22.89528, 158.7977], rel=1e-6)
    assert spec["action"]["names"] == ["steering", "throttle", "brake"]
    cameras = {name: field.get("correction") for name, field in spec["observation"].items() if "width" in field}
    assert cameras == {"center": None, "left": [0.2, 0, 0], "right": [-0.2, 0, 0]}
    first = tensors(server, listed(server)[0]["id"], query="&to=2")
    assert frames(first, "left")[1] == (folder / "IMG/left_2019_05_31_15_32_00_661.jpg").read_bytes()
    assert first["time"] == pytest.approx([0, 0.107])


def test_udacity_log_with_decimal_commas(server, test_data):
    imported(server, test_data / "udacity/decimal-commas", "--no-images")
    assert len(actions(server)) == 20
    assert actions(server)[:, 0].sum() == pytest.approx(-0.3278126, rel=1e-6)
    assert server.operator.rows("t")[0]["observation"]["speed"] == [30.19028]


def test_udacity_log_with_an_edited_header(server, test_data):
    folder = test_data / "udacity/edited-header"
    assert "center_2016_12_01_13_32_43_457.jpg" in refusal(folder)
    imported(server, folder, "--no-images")
    assert actions(server).shape == (20, 3)
    assert actions(server)[0, 0] == 0.0617599


def test_donkeycar_tub(server, test_data):
    spec = imported(server, test_data / "donkeycar/tub")["spec"]
    assert actions(server).shape == (1000, 2)
    assert actions(server).sum(0) == pytest.approx([160.4998, 632.8427], rel=1e-6)
    assert spec["observation"] == {"cam.image_array": {"type": "image", "width": 160, "height": 120}}


def test_rover_log(server, test_data):
    summary = imported(server, test_data / "csv/rover")
    assert summary["spec"]["action"]["names"] == ["SteerAngle", "Throttle", "Brake"]
    assert actions(server).shape == (283, 3)
    assert actions(server)[0].tolist() == [0, 0, 1]
    named = understood(test_data / "csv/rover/test_dataset/robot_log.csv", "--action", "steerangle,throttle,brake")
    assert named["spec"] == summary["spec"]
