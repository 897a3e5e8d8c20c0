from harness import vector_spec
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_invitation_works_once_and_leaves_no_code_behind(server, new_page, axe):
    link = server.invitation(MARKUP)
    page = new_page()
    page.goto(link)
    expect(page.locator(".who")).to_have_text(MARKUP)
    assert page.url == server.url + "/#/"
    assert page.evaluate("document.cookie") == ""
    page.goto(link)
    expect(page.get_by_text("There is no task yet")).to_be_visible()

    stranger = new_page(color_scheme="dark")
    stranger.goto(link)
    expect(stranger.get_by_role("alert")).to_contain_text("This link did not sign you in")
    axe(stranger)


def test_a_pasted_token_signs_in_and_every_tab_follows_a_sign_out(server, new_page):
    page = new_page()
    page.goto(server.url)
    secret = page.get_by_label("Invitation link or token")
    for wrong, cause in [("no token ü", "neither"), (server.user("robot-1", "robot").token, "robot")]:
        secret.fill(wrong)
        secret.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    secret.fill(server.user("expert-1", "expert").token)
    secret.press("Enter")
    expect(page.locator(".who")).to_have_text("expert-1")

    other_tab = page.context.new_page()
    other_tab.goto(server.url)
    other_tab.get_by_role("button", name="Sign out").click()
    expect(secret).to_be_visible()
    page.reload()
    expect(secret).to_be_visible()


def test_an_expert_picks_a_task_and_is_told_of_one_that_is_not_there(server, sign_in, axe):
    server.operator.put("/tasks/first", vector_spec())
    page = sign_in(server)
    expect(page).to_have_url(server.url + "/#/label/first")

    server.operator.put("/tasks/arm:2", vector_spec())
    page.get_by_role("link", name="dirk").click()
    expect(page.get_by_role("heading", level=2)).to_have_text(["arm:2", "first"])
    axe(page)
    page.get_by_role("link", name="arm:2").click()
    expect(page).to_have_title("arm:2 · dirk")
    expect(page.locator(".waiting")).to_be_visible()

    page.goto(server.url + "/#/label/missing")
    expect(page.get_by_role("heading", level=1)).to_have_text("This task cannot be opened")
