"""Comparing, promoting, rolling back and pinning policies."""

from playwright.sync_api import expect
from web.operator_page import HTML, Loop, button, downloaded, region, rows


def test_a_regression_is_flagged_compared_and_rolled_back(start_server, sign_in, axe):
    loop = Loop(start_server, rollouts_per_round=1000)
    loop.upload(expert=True)
    loop.drive(loop.round(), 9, 1)
    loop.drive(loop.round(), 10)
    loop.drive(loop.round(), 0, 10)
    page = loop.open(sign_in, "/policies")
    policies, comparison = rows(page, "Policies"), region(page, "Comparison")
    expect(policies).to_contain_text(["Policy 3CurrentRegression", "Policy 2Round 1", "Policy 1Round 0"])
    expect(comparison).to_contain_text("Policy 2 has the higher success and return")
    axe(page)

    page.get_by_label("The second policy").select_option("1")
    expect(comparison).to_contain_text("Chance could explain")
    expect(rows(page, "Comparison").first.locator("b")).to_have_text(["100%", "90%"])
    expect(rows(page, "Comparison").last.get_by_role("link")).to_have_count(20)
    assert downloaded(page.get_by_role("link", name="Download policy 2")) == ("arm-policy-2.onnx", b"trained")

    roll_back = button(page.locator(".callout"), "Roll back to policy 2")
    roll_back.click()
    button(page, "Cancel").click()
    roll_back.click()
    assert loop.status["policy"] == 3
    button(page.get_by_role("dialog"), "Roll back").click()
    expect(policies.nth(1)).to_contain_text("Policy 2Current")
    expect(page.locator(".callout")).to_be_hidden()

    loop.drive(2, 1)
    loop.round()
    expect(policies).to_have_count(4)
    parents = [graph.get_attribute("aria-label") for graph in policies.get_by_role("img").all()]
    assert parents == ["Came from policy 2", "Came from policy 2", "Came from policy 1", "Has no parent"]
    expect(page.get_by_label("The first policy")).to_have_value("2")
    expect(page.get_by_label("The second policy")).to_have_value("1")


def test_a_candidate_is_promoted_or_rejected(start_server, sign_in):
    loop = Loop(start_server, promote="manual")
    page = loop.open(sign_in, "/policies")
    expect(page.get_by_text("There is no policy yet")).to_be_visible()
    loop.publish()
    loop.api.put("/tasks/arm/policies/current", {"version": 1})
    for verb, state, current in (("Promote", "Current", 2), ("Reject", "Rejected", 2)):
        version = loop.publish()
        expect(page.locator(".callout")).to_contain_text(f"Policy {version} waits for your decision")
        button(page, verb).click()
        expect(rows(page, "Policies").first).to_contain_text(f"Policy {version}{state}")
        assert (loop.status["policy"], loop.status["candidate"]) == (current, None)


def test_a_trial_is_followed_and_a_robot_is_pinned(start_server, sign_in, axe):
    loop = Loop(start_server, rollouts_per_round=1000, promote="trial", trial_robots=[HTML], trial_episodes=3)
    tester = loop.server.user(HTML, "robot")
    loop.publish()
    loop.api.put("/tasks/arm/policies/current", {"version": 1})
    loop.drive(loop.publish(), 1, robot=tester)
    page = loop.open(sign_in)
    expect(page.locator(".callout")).to_contain_text(
        f"with {HTML}: it is promoted if it does no worse in 3 episodes, and has driven 1"
    )

    page.get_by_role("link", name="Robots").click()
    robots = rows(page, "Robots")
    expect(robots).to_contain_text([f"{HTML}just now", "robot-1never"])
    expect(robots.first).to_contain_text("Candidate 2")
    button(page, "Pin robot-1").click()
    page.get_by_label("Policy").select_option("1")
    loop.drive(2, 2, robot=tester)  # the trial ends while the dialog is open
    expect(page.get_by_text("Each candidate")).to_be_visible()
    axe(page)
    button(page, "Pin").click()
    expect(robots.last).to_contain_text("Pinned to policy 1")
    axe(page)
    assert loop.robot.ok("GET", "/tasks/arm/policies/current").headers["Dirk-Policy"] == "1"
    button(page, "Unpin robot-1").click()
    expect(robots.last).to_contain_text("The current policy")
    assert loop.robot.ok("GET", "/tasks/arm/policies/current").headers["Dirk-Policy"] == "2"
