"""The pilot in Donkeycar's own Vehicle loop, on a simulated car. `make test-donkeycar` runs it, in its environment."""

import itertools

import numpy as np
import pytest
from donkeycar.parts.camera import MockCamera
from donkeycar.parts.transform import Lambda
from donkeycar.parts.tub_v2 import TubWriter
from donkeycar.templates.complete import DriveMode
from donkeycar.vehicle import Vehicle

import dirk
from dirk.adapters import donkeycar

FRAME = np.full((120, 160, 3), (200, 30, 30), np.uint8)
IMU = ["imu/acl_x", "imu/acl_y"]
CONTROLS = ["user/mode", "user/angle", "user/throttle", "recording"]
USER, PARKED = ("user", 0.5, 0.25, True), ("user", 0.0, 0.0, False)
AUTOPILOT, AUTOSTEER = ("local", 0.0, 0.0, False), ("local_angle", 0.0, 0.75, False)


def drive(pilot, script, tub=None):
    """Runs a step for each of the script's controls, and returns what the motors got."""
    controls, motors = iter(script), []
    sway = itertools.cycle(np.linspace(-1, 1, 20).tolist())
    car = Vehicle()
    car.add(MockCamera(image=FRAME), outputs=["cam/image_array"], threaded=True)
    car.add(Lambda(lambda: (next(sway), 0.0)), outputs=IMU)
    car.add(Lambda(lambda: next(controls)), outputs=CONTROLS)
    if pilot:
        car.add(pilot, inputs=pilot.inputs, outputs=pilot.outputs)
    car.add(DriveMode(), inputs=[*CONTROLS[:3], "pilot/angle", "pilot/throttle"], outputs=["steering", "throttle"])
    car.add(Lambda(lambda *pulses: motors.append(pulses)), inputs=["steering", "throttle"])
    if tub:
        keys = ["cam/image_array", "user/angle", "user/throttle", "user/mode", *IMU]
        types = ["image_array", "float", "float", "str", "float", "float"]
        car.add(TubWriter(str(tub), inputs=keys, types=types), inputs=keys, outputs=["records"])
    assert car.start(rate_hz=200, max_loop_count=len(script))[0] == len(script)  # it swallows exceptions
    return motors


def rollouts(server):
    listed = server.operator.get("/tasks/car/rollouts")["rollouts"][::-1]
    return [server.operator.get(f"/tasks/car/rollouts/{summary['id']}") for summary in listed]


def own_policy(robot):
    assert robot.policy_file == b"weights"
    return lambda fields: [fields["cam.image_array"][0, 0, 0] / -400, 7]


@pytest.fixture
def task(client):
    return client.create_task("car", donkeycar.spec(loop={"rollouts_per_round": 100}))


def test_a_team_imports_its_tub_and_then_drives_on_the_same_task(server, client, tmp_path):
    drive(None, [USER] * 20, tmp_path / "tub")
    server.cli("import", tmp_path / "tub", "--task", "car")
    imported, own = client.task("car").status().spec, donkeycar.spec()
    assert imported["action"] == own["action"] and own["observation"].items() <= imported["observation"].items()
    drive(donkeycar.Pilot(client.task("car")), [USER] * 20)
    from_tub, live = rollouts(server)
    assert live["action"] == from_tub["action"]
    assert np.allclose(live["observation"]["imu"], from_tub["observation"]["imu"])
    assert len(server.operator.rows("car")) == 40


def test_the_car_demonstrates_and_then_drives_with_what_was_learned(server, client):
    spec = donkeycar.spec(learner={"updates": 300, "members": 1})
    spec["observation"]["cam.image_array"]["policy"] = False
    spec["observation"]["imu"] = {"type": "vector", "size": 2, "names": ["acl_x", "acl_y"]}
    task = client.create_task("car", spec)
    angles = np.linspace(-1, 1, 20) / -2
    drive(donkeycar.Pilot(task), [("user", angle, 0.25, True) for angle in angles.tolist() * 3])
    task.advance()
    task.wait(policy=1)
    motors = np.array(drive(donkeycar.Pilot(task), [AUTOPILOT] * 20))
    assert np.allclose(motors[:, 0], angles, atol=0.1) and np.allclose(motors[:, 1], 0.25, atol=0.05)


def test_each_mode_records_what_the_motors_got_and_only_the_user_labels(server, task):
    task.publish(b"weights", format="keras")
    pilot = donkeycar.Pilot(task, pause=0, load_policy=own_policy, expert_name="expert-1")
    motors = drive(pilot, [PARKED, AUTOPILOT, USER, AUTOSTEER, PARKED, USER])
    assert motors[1:4] == [(-0.5, 1), (0.5, 0.25), (-0.5, 0.75)]  # the policy's throttle is clipped
    first, second = rollouts(server)
    assert first["action"] == [list(pulses) for pulses in motors[1:4]]
    assert (first["expert"], first["policy"], second["expert"]) == ([False, True, False], 1, [True])
    rows = [(row["source"], row["expert"]) for row in server.operator.rows("car")]
    assert rows == [("takeover", "expert-1"), ("demonstration", "expert-1")]


@pytest.mark.parametrize("load_policy", [None, lambda robot: lambda fields: [np.nan, 1], lambda robot: 1 / 0])
def test_a_policy_that_fails_stops_the_car_and_leaves_the_user_in_control(server, task, load_policy, caplog):
    task.publish(b"weights", format="keras")
    motors = drive(donkeycar.Pilot(task, load_policy=load_policy), [AUTOPILOT] * 5 + [USER] * 2)
    assert motors == [(0, 0)] * 5 + [(0.5, 0.25)] * 2
    assert 1 <= sum(record.name == "dirk" for record in caplog.records) <= 2
    assert [rollout["expert"] for rollout in rollouts(server)] == [[True, True]]


def test_the_car_starts_and_drives_out_of_the_server_s_reach(server, task):
    task.publish(b"weights", format="keras")
    task.robot().close()
    server.stop()
    with pytest.warns(RuntimeWarning, match="1 rollouts wait"):
        assert drive(donkeycar.Pilot(task, load_policy=own_policy), [AUTOPILOT] * 5) == [(-0.5, 1)] * 5
    server.start()
    task.robot().close()
    assert len(rollouts(server)) == 1


def test_a_task_with_another_action_is_refused(client):
    spec = donkeycar.spec()
    spec["action"] = spec["action"] | {"names": ["throttle", "angle"]}
    with pytest.raises(dirk.InvalidError, match="must have the names"):
        donkeycar.Pilot(client.create_task("car", spec))
