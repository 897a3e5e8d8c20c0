"""No failure hands back to the policy, and no key that was held through one moves the robot."""

import json

from live.rig import SlowLink
from playwright.sync_api import expect
from safetensors.numpy import load
from web.expert_page import SHADE_PER_STEP
from web.live_page import SHADES, STOP, create_task, persist

LOSE_FOCUS = "document.body.appendChild(document.createElement('iframe')).contentWindow.focus()"
REGAIN_FOCUS = "document.querySelector('iframe').remove(); focus()"
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", {value, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""
STALL_PAINTING = """() => {
    const [request, stalled] = [requestAnimationFrame, []];
    requestAnimationFrame = (callback) => stalled.push(callback);
    window.paintAgain = () => stalled.forEach((callback) => (requestAnimationFrame = request)(callback));
}"""


def survives(robot, cockpit, grip, fail, mend, text):
    def attempt():
        let_go = cockpit.hold(grip)
        first = len(robot.ticks)
        cockpit.commands()
        fail()
        robot.await_mode("stopped")
        mend()
        cockpit.says("It stays stopped until")
        stopped = len(robot.ticks)
        grip[0]()  # a key that is still down repeats
        robot.await_ticks(3)
        let_go()
        robot.await_ticks(3)
        assert "policy" not in robot.modes(first)
        assert all(tick.decision.action == [STOP] for tick in robot.ticks[stopped:])
        assert {command["do"] for command in cockpit.commands()} <= {"drive"}
        return text in cockpit.situation.text_content()

    persist(attempt)


def test_lost_focus_a_hidden_tab_and_an_unplugged_gamepad_stop_the_robot(server, start_robot, open_cockpit, axe):
    create_task(server)
    robot, cockpit = start_robot(), open_cockpit()
    space = cockpit.key("Space")

    def run(*script):
        return lambda: cockpit.page.evaluate(*script)

    survives(robot, cockpit, space, run(LOSE_FOCUS), run(REGAIN_FOCUS), "This window lost the focus.")
    axe(cockpit.page)
    survives(robot, cockpit, space, run(SET_HIDDEN, True), run(SET_HIDDEN, False), "This tab was hidden.")
    cockpit.plug_in_gamepad()
    unplug = run("navigator.getGamepads = () => []; dispatchEvent(new Event('gamepaddisconnected')); null")
    plug = run("navigator.getGamepads = () => [gamepad]; dispatchEvent(new Event('gamepadconnected')); null")
    survives(robot, cockpit, cockpit.trigger(), unplug, plug, "The gamepad was disconnected.")

    cockpit.order("r", "The policy is driving")
    cockpit.press("Escape")
    cockpit.says("An expert stopped it.")


def test_a_network_that_breaks_or_goes_silent_stops_the_robot(server, start_robot, open_cockpit):
    create_task(server)
    with SlowLink(server) as link:
        robot, cockpit = start_robot(), open_cockpit(url=link.url)
        space, offline = cockpit.key("Space"), cockpit.page.context.set_offline

        def cut():
            offline(True)
            cockpit.says("No connection")

        def silence():
            link.flowing.clear()
            cockpit.says("is stale")
            expect(cockpit.button("Hold to drive")).to_be_disabled()
            robot.await_ticks(8)  # what the link holds is by now too old to obey

        survives(robot, cockpit, space, cut, lambda: offline(False), "was lost.")
        survives(robot, cockpit, space, silence, link.flowing.set, "The picture went stale.")


def test_leaving_or_closing_the_page_stops_the_robot(server, start_robot, open_cockpit):
    create_task(server)
    robot, cockpit = start_robot(), open_cockpit()
    let_go = cockpit.hold(cockpit.key("Space"))
    first = len(robot.ticks)
    cockpit.page.get_by_role("link", name="Live robots").click()
    expect(cockpit.page.locator(".robot .badge")).to_have_text("Stopped")
    let_go()
    cockpit.page.locator(".robot").click()
    cockpit.hold(cockpit.key("Space"))
    cockpit.page.close()
    robot.await_mode("stopped")
    robot.await_ticks(5)
    assert "policy" not in robot.modes(first)
    assert robot.ticks[-1].decision.action == [STOP]


def test_commands_name_the_painted_frame_and_a_slow_page_skips_to_the_newest(server, start_robot, open_cockpit):
    create_task(server)
    robot, cockpit = start_robot(), open_cockpit()
    let_go = cockpit.hold(cockpit.key("Space"), lambda: len(robot.obeyed(0)) > 4)
    line, tensors = server.operator.ok("GET", "/tasks/t/live").body.split(b"\n", 1)
    first_frame = json.loads(line)["robots"][0]["status"]["frame"] - int(load(tensors)["observation.state"].flat[0])
    behind = {(each["shade"] // SHADE_PER_STEP - each["frame"] + first_frame) % SHADES for each in cockpit.commands()}
    assert min(behind) == 0 and max(behind) < SHADES / 2  # the canvas is ahead until it is painted

    cockpit.page.evaluate(STALL_PAINTING)
    cockpit.commands()
    cockpit.says("The picture is stale")
    robot.await_mode("stopped")
    assert len({command["frame"] for command in cockpit.commands()}) <= 2
    let_go()
    cockpit.press("Space", "9", "r")
    robot.await_ticks(10)
    assert cockpit.commands() == []

    cockpit.page.evaluate("""() => {
        const draw = CanvasRenderingContext2D.prototype.drawImage;
        window.drawn = [];
        CanvasRenderingContext2D.prototype.drawImage = function (...all) {
            draw.apply(this, all);
            drawn.push(this.getImageData(1, 1, 1, 1).data[0]);
        };
    }""")
    (stalled,) = cockpit.pictured_steps()
    cockpit.page.evaluate("paintAgain()")
    cockpit.says("It stays stopped")
    assert (cockpit.page.evaluate("drawn[0]") / SHADE_PER_STEP - stalled) % SHADES > 1
