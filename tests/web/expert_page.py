"""Tasks to label, and the expert's page as its tests drive it."""

import base64
import io
import re

from PIL import Image
from playwright.sync_api import expect

TASK = "task"
ROUTE = f"/label/{TASK}"
SHADE_PER_STEP = 2
POLICY_VALUE = 0.4375
SEEING_MS = 200

CAMERA = {"type": "image", "width": 160, "height": 80, "policy": False}
DISCRETE = {"type": "discrete", "names": ["left", "straight", "right", "honk", "wait", "wave"]}
STEERING = {"type": "continuous", "size": 1, "names": ["steering"], "low": [-1], "high": [1]}
PLANE = {"type": "continuous", "size": 2, "names": ["x", "y"], "low": [0, 0], "high": [100, 50]}
BUTTONS = ["A", "B", "X", "Y", "LB", "RB", "LT", "RT", "Back", "Start", "L3", "R3", "up", "down", "left", "right"]


def frame(step):
    """A picture whose shade tells its step."""
    file = io.BytesIO()
    Image.new("L", (CAMERA["width"], CAMERA["height"]), step * SHADE_PER_STEP % 256).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def create_task(server, action, queued=(20, 30, 40, 50), cameras=(), steps=80, state=None, **settings):
    """One rollout, `run`, in which value i of `state` is (step + i) / 100."""
    state = {"type": "vector", "size": 2, **(state or {})}
    spec = {"observation": {"state": state, **dict.fromkeys(cameras, CAMERA)}, "action": action, **settings}
    server.operator.put(f"/tasks/{TASK}", spec)
    observation = {"state": [[(step + index) / 100 for index in range(state["size"])] for step in range(steps)]}
    observation |= {camera: [frame(step) for step in range(steps)] for camera in cameras}
    executed = [POLICY_VALUE] * action["size"] if "size" in action else 1
    server.operator.put(f"/tasks/{TASK}/rollouts/run", {"observation": observation, "action": [executed] * steps})
    enqueue(server, *queued)
    return spec


def enqueue(server, *steps):
    if steps:
        server.operator.post(f"/tasks/{TASK}/queue", {"states": [{"rollout": "run", "step": step} for step in steps]})


def labels(server):
    return {row["step"]: row["action"] for row in server.operator.rows(TASK)}


def label_log(server):
    return [entry for entry in server.operator.get(f"/tasks/{TASK}/log")["entries"] if entry["kind"] != "rollout"]


class Desk:
    def __init__(self, page):
        self.page = page
        self.work = page.locator(".work")
        self.saving = page.locator("#saving")
        self.waiting = page.locator(".waiting")
        self.timeline = page.get_by_role("slider", name="Timeline")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def look(self, ms=SEEING_MS):
        """Waits for a state and looks at it for as long as the page asks. Returns its step."""
        while True:
            expect(self.work).to_have_attribute("data-state", re.compile("."))
            state = self.work.get_attribute("data-state")
            self.frames()
            self.page.wait_for_timeout(ms + 10)
            if state and state == self.work.get_attribute("data-state"):
                return int(state.split("/")[1])

    def frames(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def answer(self, *keys):
        step = self.look()
        self.press(*keys)
        return step

    def saved(self):
        expect(self.saving).to_have_text("All saved")

    def at(self, step):
        expect(self.timeline).to_have_attribute("aria-valuetext", f"Step {step}")

    def point(self, selector, across, down):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def pictured_steps(self):
        shades = self.page.locator(".player canvas").evaluate_all(
            "(all) => all.map((canvas) => canvas.getContext('2d').getImageData(1, 1, 1, 1).data[0])"
        )
        return [shade / SHADE_PER_STEP for shade in shades]

    def plug_in_gamepad(self):
        self.page.evaluate("""() => {
            const buttons = Array.from({length: 17}, () => ({pressed: false}));
            window.gamepad = {mapping: "standard", axes: [0, 0, 0, 0], buttons};
            navigator.getGamepads = () => [null, gamepad];
            dispatchEvent(new Event("gamepadconnected"));
        }""")

    def tilt(self, *axes):
        self.page.evaluate("(axes) => Object.assign(gamepad.axes, axes)", list(axes))
        self.frames()

    def push(self, *names):
        """Each button is down for exactly one frame."""
        for name in names:
            self.page.evaluate(
                """async (index) => {
                    for (const pressed of [true, false]) {
                        gamepad.buttons[index].pressed = pressed;
                        await new Promise(requestAnimationFrame);
                    }
                }""",
                BUTTONS.index(name),
            )
