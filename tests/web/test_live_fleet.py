"""The wall, two experts at one robot, who may drive, and the demo's first steps."""

import json
import signal
import subprocess

from harness import BUILD, ROOT, Server
from playwright.sync_api import expect
from web.live_page import Cockpit, create_task, persist

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_wall_puts_who_asks_first_but_not_under_the_pointer(server, start_robot, sign_in, axe):
    create_task(server)
    robots = {name: start_robot(name) for name in ("a", "b", MARKUP)}
    page = sign_in(server, route="/label/t")
    page.get_by_role("link", name="Live robots").click()
    names = page.locator(".robot h2")
    expect(names).to_have_text([MARKUP, "a", "b"])

    names.first.hover()
    robots["b"].given["asks"] = True
    expect(page.get_by_text("The order is held")).to_be_visible()
    expect(page.locator(".robot .badge").last).to_have_text("Asks for help")
    page.wait_for_timeout(1600)
    assert names.all_text_contents() == [MARKUP, "a", "b"]
    page.mouse.move(0, 0)
    expect(names).to_have_text(["b", MARKUP, "a"])
    axe(page)

    names.last.click()
    Cockpit(page).says("An operator can grant you live control.")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    page.get_by_role("link", name="b asks for help").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("b")
    assert robots["a"].modes(0) == {"policy"}
    robots["b"].close()
    Cockpit(page).says("The robot is not connected")


def test_one_expert_has_a_robot_and_another_watches_and_can_stop_it(server, start_robot, open_cockpit):
    create_task(server, camera=False)
    robot, first, second = start_robot(), open_cockpit(MARKUP), open_cockpit("expert-2")

    def barred():
        first.press("d")
        seen = second.soon_says(f"{MARKUP} is demonstrating You are watching")
        second.commands()
        second.press("Space")
        return seen and second.commands() == []

    def stopped():
        let_go = first.hold(first.key("9"))
        second.press("Escape")
        robot.await_mode("stopped")
        let_go()
        return second.soon(lambda: b'"asked"' in server.operator.ok("GET", "/tasks/t/live").body)

    persist(barred)
    persist(stopped)
    first.says("It stays stopped")
    first.page.close()
    robot.await_ticks(3)
    assert robot.ticks[-1].decision.mode == "stopped"
    second.hold(second.key("1"), lambda: [-1] in robot.obeyed(0))


def test_the_access_page_grants_live_control(server, start_robot, new_page):
    create_task(server, camera=False)
    start_robot()
    operator, expert = new_page(), new_page()
    operator.goto(f"{server.url}/#invite={server.token}&next=/access")
    operator.get_by_role("button", name="Invite a person").click()
    operator.get_by_label("Name").fill("expert-1")
    operator.get_by_label("Live control").select_option("yes")
    operator.get_by_role("button", name="Create the link").click()
    expect(operator.get_by_role("row").filter(has_text="expert-1")).to_contain_text("May drive")
    expert.goto(operator.get_by_label("Invitation link", exact=True).input_value() + "&next=/live/t?first")
    cockpit = Cockpit(expert)
    cockpit.hold(cockpit.key("Space"))


def test_a_newcomer_drives_trains_watches_and_takes_over_in_the_demo(tmp_path, new_page, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from newcomer import Newcomer

    again = Server(tmp_path)
    with subprocess.Popen([BUILD / "dirk", "demo", "--live", "--json"], env=again.env, stdout=subprocess.PIPE) as demo:
        try:
            page = new_page(viewport={"width": 480, "height": 480})
            page.goto(json.loads(demo.stdout.readline())["link"])
            Newcomer(page, patience_s=200, hasty=True).follow_the_guide()
            page.context.close()
        finally:
            demo.send_signal(signal.SIGINT)
        again.data = json.loads(demo.stdout.readline())["data"]
        assert demo.wait() == 0

    again.data = tmp_path / again.data
    try:
        rows = again.start().operator.rows("live-car")
        assert {(row["expert"], row["source"]) for row in rows} == {("you", "demonstration"), ("you", "takeover")}
    finally:
        again.stop()
