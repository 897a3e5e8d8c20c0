"""Experts, invitations, tokens and revocation."""

from harness import Api
from playwright.sync_api import expect
from web.operator_page import HTML, Loop, button, open_as_operator, rows


def test_an_invited_expert_lands_on_the_task_and_their_pace_shows(start_server, sign_in, new_page, axe):
    loop = Loop(start_server, rollouts_per_round=1)
    loop.upload()
    loop.select()
    page = loop.open(sign_in, "/experts", permissions=["clipboard-read", "clipboard-write"])
    loop.label(1, saw_policy=True)
    loop.label(1, seconds=2)
    loop.label(1, expert=loop.server.user(HTML, "expert"))
    experts = rows(page, "Experts")
    expect(experts.locator("b")).to_have_text([HTML, "expert-1"])
    expect(experts.last.locator("td")).to_have_text(
        ["expert-1", "just now", "2", "0", "0", "8.0 s", "4.0 s a label", "50%", "Withdraw"]
    )
    axe(page)

    button(page, "Invite an expert").click()
    page.get_by_label("Name").fill("expert-2")
    page.keyboard.press("Enter")
    button(page, "Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    axe(page)
    guest = new_page()
    guest.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(guest.get_by_role("banner")).to_contain_text("expert-2")
    assert guest.url.endswith("#/label/arm")


def test_a_token_is_shown_once_and_revoked(server, sign_in, axe):
    page = open_as_operator(sign_in, server, "/access")
    tokens = rows(page, "Tokens")
    expect(tokens).to_have_count(1)
    expect(tokens.get_by_role("button")).to_have_count(0)  # the server's own cannot be revoked

    button(page, "Create a token").click()
    page.get_by_label("Name").fill("x" * 500)
    button(page, "Create the token").click()
    refusal = server.operator.call("POST", "/tokens", {"name": "x" * 500, "role": "robot"}).detail
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(refusal)
    page.get_by_label("Name").fill(HTML)
    page.get_by_label("Role").select_option("worker")
    server.invitation("expert-1")
    expect(page.get_by_text("expert-1")).to_be_visible()
    button(page, "Create the token").click()
    token = page.get_by_label("Token", exact=True).input_value()
    assert Api(server, token).get("/session") == {"name": HTML, "role": "worker"}
    page.keyboard.press("Escape")
    expect(tokens.last).to_contain_text(f"{HTML}Worker")
    expect(page.locator("dialog")).to_have_count(0)
    assert token not in page.content()
    axe(page)

    button(page, f"Revoke the token of {HTML}").click()
    button(page, "Revoke").click()
    expect(tokens).to_have_count(1)
    assert Api(server, token).call("GET", "/session").status == 401

    button(page, "Revoke the invitation of expert-1").click()
    button(page, "Revoke").click()
    expect(rows(page, "People")).to_have_count(1)
    button(page, "Revoke the session of operator-1").click()
    expect(page.get_by_role("dialog")).to_contain_text("you are signed out")
    button(page, "Revoke").click()
    expect(page.get_by_text("Your session has ended")).to_be_visible()
