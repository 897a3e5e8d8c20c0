"""Each control, by keyboard, mouse, touch and gamepad."""

import math

import pytest
from playwright.sync_api import expect
from web.expert_page import DISCRETE, PLANE, STEERING, create_task, labels

ARM = {
    "type": "continuous",
    "size": 3,
    "names": ["shoulder", "elbow", "gripper"],
    "units": ["rad", "rad", ""],
    "low": [-2, -2, 0],
    "high": [2, 2, 1],
}
MANY = range(20, 50, 3)


def test_choices(server, open_desk):
    create_task(server, DISCRETE, MANY)
    desk = open_desk(has_touch=True)
    wanted = {desk.answer("ArrowRight"): 2, desk.answer("ArrowUp"): 1, desk.answer("5"): 4}
    wanted[desk.look()] = 3
    desk.button("honk").click()
    wanted[desk.look()] = 5
    desk.button("wave").tap()
    desk.plug_in_gamepad()
    wanted[desk.look()] = 0
    desk.push("left")
    wanted[desk.look()] = 5
    for x in (1, 0, -1, 0):  # to the first choice, then around to the last
        desk.tilt(x)
    desk.push("A")
    desk.saved()
    assert labels(server) == wanted


def test_a_tasks_own_keys_win_over_the_shortcuts(server, open_desk):
    create_task(server, {"type": "discrete", "names": ["go", "stay"]}, labeling={"keys": ["x", " "]})
    desk = open_desk()
    wanted = {desk.answer("x"): 0, desk.answer("Space"): 1}
    expect(desk.button("Cannot tell")).to_contain_text("⇧X")
    skipped = desk.answer("Shift+X")
    desk.saved()
    assert labels(server) == wanted
    assert desk.look() != skipped


def test_a_held_key_or_a_double_click_labels_only_the_state_that_was_seen(server, open_desk):
    create_task(server, DISCRETE)
    desk = open_desk()
    wanted = {desk.look(): 0}
    for _ in range(3):
        desk.page.keyboard.down("ArrowLeft")  # all but the first repeat
        desk.look()
    desk.page.keyboard.up("ArrowLeft")

    wanted[desk.look()] = 3
    x, y = desk.point(".choices button >> nth=3", 0.5, 0.5)
    devtools = desk.page.context.new_cdp_session(desk.page)
    began = desk.page.evaluate("Date.now() / 1000")
    for count, delay in ((1, 0), (2, 0.35)):  # the times are the events' own, however slow this machine is
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count, "timestamp": began + delay}
            devtools.send("Input.dispatchMouseEvent", event)
        desk.look()
    desk.saved()
    assert labels(server) == wanted


def test_steering_on_the_camera(server, open_desk):
    geometry = {"turn_radius": 8, "camera_height": 2, "camera_pitch": 15, "camera_fov": 90, "camera_setback": 1}
    create_task(server, STEERING, MANY, ["front"], labeling={"steering": geometry})
    desk = open_desk(has_touch=True)

    def on_arc(value, metres):
        """Where a pinhole camera sees the end of the arc, as shares of the picture."""
        radius, pitch = 8 / value, math.radians(15)
        right, ahead = radius * (1 - math.cos(metres / radius)), radius * math.sin(metres / radius) + 1
        depth, down = ahead * math.cos(pitch) + 2 * math.sin(pitch), 2 * math.cos(pitch) - ahead * math.sin(pitch)
        return 0.5 + right / depth / 2, 0.5 + down / depth

    def path_covers(across, down):
        check = "(path, [x, y]) => path.isPointInFill(new DOMPoint(x, y))"
        return desk.page.locator(".ribbon").evaluate(check, [160 * across, 80 * down])

    wanted = {desk.look(): 0.6}
    assert not path_covers(*on_arc(0.6, 9))
    desk.page.mouse.move(*desk.point(".surface", *on_arc(0.6, 5)))
    assert path_covers(*on_arc(0.6, 9))
    desk.page.mouse.down()
    desk.page.mouse.up()
    wanted[desk.look()] = -0.3
    desk.page.mouse.down()
    desk.page.mouse.move(5, 5)
    desk.page.mouse.up()  # outside, which cancels
    desk.page.touchscreen.tap(*desk.point(".surface", *on_arc(-0.3, 6)))
    wanted[desk.answer("2")] = -0.75
    wanted[desk.answer("Shift+ArrowRight", "Shift+ArrowRight", "Enter")] = 0.02
    wanted[desk.look()] = -1
    desk.page.keyboard.down("ArrowLeft")
    expect(desk.page.get_by_label("steering value")).to_have_value("-1")
    desk.page.keyboard.up("ArrowLeft")
    desk.press("Enter")
    wanted[desk.look()] = 0.5
    desk.plug_in_gamepad()
    desk.tilt(0.55)
    desk.push("A")
    desk.saved()
    assert {step: value for step, (value,) in labels(server).items()} == pytest.approx(wanted, abs=0.015)


def test_steering_from_above_with_a_throttle_that_stays(server, open_desk):
    action = {"type": "continuous", "size": 2, "names": ["steer", "throttle"], "low": [-30, 0], "high": [30, 1]}
    create_task(server, action, labeling={"steering": {"positive": "left"}})
    desk = open_desk()
    first = desk.look()
    desk.page.get_by_label("throttle value").fill("0.8")
    desk.page.mouse.click(*desk.point(".plan", 0.02, 0.6))
    second = desk.answer("9")
    desk.saved()
    assert labels(server) == {first: [30, 0.8], second: [-30, 0.8]}


@pytest.mark.parametrize(("control", "up"), [("pad", 1), ("click", -1)])
def test_a_point_on_a_pad_or_on_the_picture(server, open_desk, control, up):
    create_task(server, PLANE, MANY, ["front"], labeling={"control": control})
    desk = open_desk(has_touch=True)
    wanted = {desk.look(): [25, 25 + 20 * up]}
    desk.page.mouse.click(*desk.point(".surface", 0.25, 0.1))
    wanted[desk.look()] = [90, 25 - 10 * up]
    desk.page.touchscreen.tap(*desk.point(".surface", 0.9, 0.7))
    wanted[desk.answer("9")] = [100, 25 + 25 * up]
    wanted[desk.answer(*["Shift+ArrowUp"] * 8, *["Shift+ArrowLeft"] * 4, "Enter")] = [48, 25 + 2 * up]
    wanted[desk.look()] = [0, 25 + 12.5 * up]
    desk.plug_in_gamepad()
    desk.tilt(-1, -0.55)
    desk.push("A")
    desk.saved()
    assert labels(server) == {step: pytest.approx(point, abs=0.5) for step, point in wanted.items()}


def test_an_arms_sliders_start_from_its_pose(server, open_desk):
    create_task(server, ARM, (10, 20, 30, 40), state={"size": 3}, labeling={"pose": "state", "toggles": ["gripper"]})
    desk = open_desk(has_touch=True)
    step = desk.answer("ArrowDown", "Shift+ArrowRight", "g", "Enter")
    wanted = {step: pytest.approx([step / 100, (step + 1) / 100 + 0.02, 1])}

    step = desk.look()
    expect(desk.page.locator(".dimension small")).to_have_text(["rad", "rad", ""])
    desk.page.mouse.click(*desk.point(".rail >> nth=0", 0.99, 0.5))
    desk.page.touchscreen.tap(*desk.point(".rail >> nth=1", 0.01, 0.5))
    desk.page.get_by_role("switch").tap()
    desk.press("Enter")
    wanted[step] = [2, -2, 1]

    step = desk.look()
    desk.plug_in_gamepad()
    desk.push("up", "up")
    desk.tilt(-1)
    expect(desk.page.get_by_label("shoulder value")).to_have_value("-2")
    desk.tilt(0)
    desk.push("down", "down", "right", "A")
    wanted[step] = pytest.approx([-2, (step + 1) / 100, 1])

    step = desk.look()
    desk.page.get_by_label("elbow value").fill("7")
    desk.press("Enter")  # beyond the bounds, so the browser objects
    desk.saved()
    assert labels(server) == wanted
    assert desk.look() == step


def test_a_value_without_bounds(server, open_desk):
    create_task(server, {"type": "continuous", "size": 1})
    desk = open_desk()
    typed = desk.look()
    desk.page.get_by_label("action[0] value").fill("-1234.5")
    desk.press("Enter")
    dragged = desk.look()
    desk.page.mouse.move(5, 300)
    desk.page.mouse.down()
    desk.page.mouse.move(*desk.point(".rail", 0.2, 0.5))
    desk.page.mouse.up()  # a drag from elsewhere is no answer
    desk.page.mouse.click(*desk.point(".rail", 0.999, 0.5))
    desk.saved()
    assert labels(server) == {typed: [-1234.5], dragged: [1]}


def test_choices_that_are_numbered_from_zero_answer_to_their_own_digits(server, open_desk):
    create_task(server, {"type": "discrete", "names": ["0", "1", "2"]})
    desk = open_desk()
    wanted = {desk.answer("1"): 1, desk.answer("2"): 2}
    desk.saved()
    assert labels(server) == wanted


def test_a_typed_value_beyond_the_bounds_counts_as_the_bound(server, open_desk):
    create_task(server, PLANE, labeling={"control": "sliders"})
    desk = open_desk()
    step = desk.look()
    desk.page.get_by_label("y value").click()
    desk.press("6", "0")
    desk.button("Label").click()
    desk.saved()
    assert labels(server) == {step: [0, 50]}


def test_a_box_does_not_carry_what_was_typed_to_another_state(server, open_desk):
    create_task(server, PLANE, labeling={"control": "sliders"})
    desk = open_desk()
    taken = desk.look()
    box = desk.page.get_by_label("y value")
    box.fill("33")
    server.operator.post("/tasks/task/labels", {"labels": [{"rollout": "run", "step": taken, "action": [1, 1]}]})
    expect(box).to_have_value("0")
    step = desk.answer("7", "Enter")
    desk.saved()
    assert labels(server) == {taken: [1, 1], step: [0, 7]}
