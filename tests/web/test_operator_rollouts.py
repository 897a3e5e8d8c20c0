"""Finding, replaying and judging rollouts."""

import re

from playwright.sync_api import expect
from web.operator_page import HTML, Loop, button, region, rows


def test_filters_and_pages(start_server, sign_in, axe):
    loop = Loop(start_server, rollouts_per_round=1000)
    loop.upload(expert=True)
    loop.drive(loop.publish(), 24, 2)
    loop.drive(loop.publish(), 0, 1, robot=loop.server.user(HTML, "robot"))
    loop.api.ok("PATCH", "/tasks/arm/rollouts/run-5", {"excluded": True})
    page = loop.open(sign_in, "/rollouts")
    names = rows(page, "Rollouts").locator("a b")
    expect(names).to_have_text([f"run-{n}" for n in range(28, 3, -1)])
    expect(rows(page, "Rollouts").first).to_contain_text(HTML)
    button(page, "Older").click()
    expect(names).to_have_text(["run-3", "run-2", "run-1"])
    expect(button(page, "Older")).to_be_disabled()
    axe(page)
    button(page, "Newer").click()
    expect(names).to_have_count(25)
    button(page, "Older").click()

    page.get_by_role("combobox", name="Outcome").select_option("failure")  # which goes back to the first page
    expect(names).to_have_text(["run-28", "run-27", "run-26"])
    page.get_by_label("Policy").fill("1")
    expect(names).to_have_text(["run-27", "run-26"])
    loop.drive(1, 0, 1)
    expect(names).to_have_text(["run-29", "run-27", "run-26"])
    expect(page.get_by_label("Policy")).to_be_focused()

    names.nth(1).click()
    page.get_by_role("link", name="Next older").click()
    expect(page.get_by_role("heading", name="run-26")).to_be_visible()
    expect(page.get_by_role("link", name="Next older")).to_be_hidden()
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_role("combobox", name="Outcome")).to_have_value("failure")

    for label, value, wanted in (
        ("Robot", HTML, "run-28"),
        ("Source", "demonstration", "run-1"),
        ("Excluded", "true", "run-5"),
    ):
        button(page, "Clear").click()
        page.get_by_label(label).select_option(value)
        expect(names).to_have_text([wanted])
    page.get_by_label("Round").fill("7")
    expect(page.get_by_text("No rollout matches")).to_be_visible()


def test_a_replay_is_judged_excluded_and_sent_to_the_queue(start_server, sign_in, axe):
    loop = Loop(start_server, rollouts_per_round=1000)
    name = loop.upload(success=True, expert=[True] * 5 + [False] * 15, expert_name=HTML, meta={HTML: HTML})
    page = loop.open(sign_in, f"/rollouts/{name}")
    moment, details = region(page, "This moment"), region(page, "Details")
    expect(moment).to_contain_text("Step 19")  # it played by itself
    expect(details).to_contain_text(f"{HTML}, for 5 steps{HTML}{HTML}")
    page.get_by_label("Timeline").fill("12")

    button(page, "Failure").click()
    expect(page.get_by_text("Marked failure")).to_be_visible()
    assert loop.summary(name)["success"] is False
    button(page, "Success").click()
    expect(page.get_by_text("Marked success")).to_be_visible()
    button(page, "As reported").click()
    expect(button(page, "As reported")).to_have_attribute("aria-pressed", "true")
    assert (loop.summary(name)["success"], loop.summary(name)["judged"]) == (True, False)

    button(page, "Exclude").click()
    expect(details).to_contain_text("Labels0")
    assert loop.api.rows("arm") == []
    axe(page)
    button(page, "Include again").click()
    expect(details).to_contain_text("Labels5")

    expect(moment).to_contain_text("Step 12")  # none of those updates restarted the replay
    button(page, "Send to the queue").click()
    expect(page.get_by_role("link", name="Label 1 state")).to_be_visible()
    (claim,) = loop.expert.post("/tasks/arm/claims", {"count": 5})["claims"]
    assert (claim["rollout"], claim["step"]) == (name, 12)


def test_the_cars_camera_is_shown_in_the_list_and_replayed(server, sign_in):
    server.cli("robot", "drive", "--demonstrate", "--steps", 12, "--seed", 1)
    page = sign_in(server, "operator-1", "operator", "/tasks/car", reduced_motion="reduce")
    with page.expect_response(re.compile("/frames/camera/11$")) as thumbnail:
        page.get_by_role("link", name="Rollouts").click()
    assert thumbnail.value.ok
    rows(page, "Rollouts").get_by_role("link").click()
    expect(region(page, "This moment")).to_contain_text("Step 0")
    camera = page.get_by_role("img", name="Camera camera")
    first = camera.evaluate("(canvas) => canvas.toDataURL()")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("Step 1", exact=True)).to_be_visible()
    page.keyboard.press("Space")
    expect(region(page, "This moment")).to_contain_text("Step 11")
    assert camera.evaluate("(canvas) => canvas.toDataURL()") != first
