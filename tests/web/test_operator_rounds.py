"""The list of tasks and a task's overview, live."""

import re

from harness import Api, rollout, vector_spec
from playwright.sync_api import expect
from web.operator_page import HTML, Loop, button, downloaded, open_as_operator, region, rows

MANY = 1000  # episodes a round, so that only `advance` ends collecting


def test_from_no_task_to_a_connected_robot(server, sign_in, axe):
    page = open_as_operator(sign_in, server, "/")
    expect(page.get_by_text("There is no task yet")).to_be_visible()
    server.operator.put("/tasks/arm", vector_spec())
    card = page.get_by_role("link", name=re.compile("^arm"))
    expect(card).to_contain_text(server.operator.status("arm")["waiting_for"])
    axe(page)

    card.click()
    connect = region(page, "Connect a robot")
    expect(connect).to_contain_text(f"DIRK_URL='{server.url}'")
    axe(page)
    button(page, "Advance").click()
    expect(page.locator("#toasts")).to_contain_text(server.operator.call("POST", "/tasks/arm/advance").detail)

    button(connect, "Create a robot's token").click()
    page.get_by_label("Name").fill("robot-1")
    button(page, "Create the token").click()
    robot = Api(server, page.get_by_label("Token", exact=True).input_value())
    robot.put("/tasks/arm/rollouts/first", rollout(expert=True))
    expect(connect).to_be_hidden()
    button(page, "Close").click()  # the dialog outlived what opened it
    expect(region(page, "Dataset")).to_contain_text("20 labels, from 1 rollout")
    name, content = downloaded(page.get_by_role("link", name="CSV"))
    assert (name, content) == ("arm-dataset-1.csv", server.operator.ok("GET", "/tasks/arm/dataset?format=csv").body)


def test_a_round_is_followed_paused_and_advanced(start_server, sign_in, axe):
    loop = Loop(start_server)
    page = loop.open(sign_in, color_scheme="dark")
    step = page.locator("[aria-current=step]")
    expect(step).to_have_text("Collecting0 of 2 episodes")
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_focused()
    loop.upload()
    loop.upload()
    expect(step).to_have_text("Collecting2 of 2 episodes")
    assert loop.status["paused"] and loop.status["job"] is None

    page.keyboard.press("Enter")  # the updates left the focus on Resume
    loop.select()
    loop.label(1)
    expect(step).to_have_text("Labeling1 of 3 states")
    expect(region(page, "Round 0")).to_contain_text(f"Waiting for {loop.status['waiting_for']}")
    page.get_by_role("link", name="Label 2 states").click()
    expect(page.get_by_label("Timeline")).to_be_visible()
    page.go_back()
    expect(step).to_have_text("Labeling1 of 3 states")
    axe(page)

    button(page, "Advance").click()
    expect(page.get_by_role("dialog")).to_contain_text("drops 2 unlabeled states")
    button(page, "End labeling").click()
    job = loop.lease()
    loop.report(job, "heartbeat", {"progress": 0.4})
    expect(step).to_have_text("Training40%")
    expect(button(page, "Advance")).to_be_disabled()
    loop.train(job)
    expect(region(page, "Round 1")).to_contain_text("policy 1")


def test_advance_does_not_end_a_later_phase_than_the_one_seen(start_server, sign_in):
    loop = Loop(start_server, rollouts_per_round=1)
    loop.upload()
    loop.select()
    page = loop.open(sign_in)
    button(page, "Advance").click()
    loop.label()
    loop.upload(policy=loop.train())
    loop.select()
    expect(page.locator("[aria-label='Round 1']")).to_contain_text("0 of 3 states")
    with page.expect_response("**/advance") as answer:
        button(page, "End labeling").click()
    assert answer.value.status == 409
    assert (loop.status["round"], loop.status["phase"]) == (1, "labeling")


def test_the_curves_and_the_verdict(start_server, sign_in, axe):
    loop = Loop(start_server, rollouts_per_round=MANY)
    loop.upload(expert=True)
    loop.round(loss=0.5)
    page = loop.open(sign_in)
    verdict = region(page, "Is more labeling still helping?")
    expect(verdict).to_contain_text("Too early to tell")
    expect(page.get_by_role("figure", name="Success")).to_contain_text("No episode has an outcome")
    for policy, successes in ((1, 0), (2, 2), (3, 9)):
        loop.drive(policy, successes, 10 - successes)
        loop.round(loss=0.5 / (policy + 1))
    loop.drive(4, 10)

    reply = loop.api.get("/tasks/arm/policies")
    assert reply["trend"]["verdict"] == "improving"
    expect(verdict).to_contain_text("Yes, it is improving")
    expect(verdict).to_contain_text(reply["trend"]["reason"], ignore_case=True)
    success = page.get_by_role("figure", name="Success")
    low = round(100 * reply["policies"][3]["success"]["low"])
    expect(success.locator(".readout")).to_have_text(f"100%{low}% to 100%, 10 episodesPolicy 4, 29 labels")
    expect(page.get_by_role("figure", name="Return").locator("b")).to_have_text("20.09")
    expect(page.get_by_role("figure", name="Dataset size")).to_contain_text("20 demonstrated9 labeled")
    expect(page.get_by_role("figure", name="Disagreement").locator("b")).to_have_text("25.0%")
    expect(page.get_by_role("figure", name="Training loss").locator("b")).to_have_text("0.1250")
    axe(page)

    success.locator(".u-over").hover(position={"x": 3, "y": 30})
    expect(success.locator(".readout")).to_have_text(re.compile("^0%.*Policy 1, 20 labels$"))
    button(page, "Rounds").click()
    expect(success.locator(".caption")).to_have_text("Policy 4, round 3")
    button(page, "Expert minutes").click()
    page.reload()
    expect(success.get_by_role("img")).to_have_accessible_name(re.compile("expert minutes.*Policy 4, 55 s: 100%"))
    # The curve is really painted: it starts at the bottom left and ends at the top right.
    page.wait_for_function(
        """(canvas) => {
            const blue = (x, y) => canvas.getContext("2d")
                .getImageData(x * canvas.width, y * canvas.height, canvas.width / 4, canvas.height / 4).data
                .some((value, i, data) => i % 4 === 2 && value > 200 && data[i - 2] < 80 && data[i + 1] === 255);
            return blue(0, 0.7) && blue(0.75, 0) && !blue(0, 0) && !blue(0.75, 0.7);
        }""",
        arg=success.locator("canvas").element_handle(),
    )


def test_a_blocked_job_shows_its_cause_and_log_and_is_retried(start_server, sign_in, axe):
    loop = Loop(start_server, rollouts_per_round=1)
    loop.upload()
    page = loop.open(sign_in, "/jobs")
    job = loop.lease()
    expect(rows(page, "Workers")).to_contain_text([f"Job {job['id']} of arm"])
    expect(rows(page, "Workers")).to_contain_text(["just now"])
    rows(page, "Jobs").get_by_role("link").click()
    loop.report(job, "heartbeat", {"log": f"reading {HTML}\n"})
    expect(page.get_by_role("log")).to_contain_text(f"reading {HTML}")
    loop.report(job, "failure", {"error": f"no disk {HTML}"})
    while not loop.status["blocked"]:
        loop.report(loop.lease(), "failure", {"error": f"no disk {HTML}"})
    expect(button(page, "Retry")).to_be_visible()
    axe(page)

    page.get_by_role("link", name="Jobs").click()
    expect(rows(page, "Jobs")).to_contain_text([f"Failedno disk {HTML}"])
    axe(page)
    rows(page, "Jobs").get_by_role("link", name="arm").click()
    expect(region(page, "Round 0")).to_be_visible()
    expect(page.locator(".callout")).to_contain_text(f"no disk {HTML}")
    button(page, "Retry").click()
    loop.select()
    expect(page.locator("[aria-current=step]")).to_contain_text("Labeling")
    expect(page.locator(".callout")).to_be_hidden()


def test_a_restart_is_reported_and_recovered_from(start_server, sign_in):
    loop = Loop(start_server)
    page = loop.open(sign_in)
    step = page.locator("[aria-current=step]")
    expect(step).to_contain_text("0 of 2")
    loop.server.kill()
    expect(page.get_by_role("alert")).to_contain_text("The connection to the server is lost")
    expect(step).to_contain_text("0 of 2")
    loop.server.start()
    loop.upload()
    expect(step).to_contain_text("1 of 2")
    expect(page.get_by_text("The connection to the server is lost")).to_be_hidden()


def test_events_wait_for_the_read_that_is_under_way_and_a_dropped_read_is_repeated(start_server, sign_in):
    loop = Loop(start_server, rollouts_per_round=MANY)
    page = loop.open(sign_in)
    step = page.locator("[aria-current=step]")
    expect(step).to_contain_text("0 of 1,000")
    held = []
    page.route("**/tasks/arm", lambda route: held.append(route))
    while not held:
        loop.upload()
        page.wait_for_timeout(100)
    for _ in range(5):
        loop.upload()
        page.wait_for_timeout(100)  # as often as the server sends events
    assert len(held) == 1

    page.route("**/tasks/arm", lambda route: route.abort())
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The connection to the server is lost")
    page.unroute("**/tasks/arm")
    expect(step).to_contain_text(f"{loop.uploads} of 1,000")
    expect(page.get_by_text("The connection to the server is lost")).to_be_hidden()


def test_views_share_one_stream_and_a_wrong_address_is_explained(start_server, sign_in):
    loop = Loop(start_server)
    page = loop.open(sign_in)
    # More views than a browser has connections: a stream that was left open would stall the last ones.
    for tab in ("Rollouts", "Policies", "Jobs", "Robots", "Experts") * 2:
        page.get_by_role("navigation", name="Task").get_by_role("link", name=tab).click()
        expect(region(page, tab)).to_be_visible()
    page.goto(f"{loop.server.url}/#/tasks/leg")
    expect(page.get_by_role("alert")).to_have_text(loop.api.call("GET", "/tasks/leg").detail)
    page.goto(f"{loop.server.url}/#/tasks/arm/rollouts/none")
    expect(page.get_by_role("alert")).to_contain_text('no rollout named "none"')
    page.goto(f"{loop.server.url}/#/tasks/arm/constructor")
    expect(page.get_by_text("There is no such page")).to_be_visible()
