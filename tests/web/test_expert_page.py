"""What the expert sees, and what is recorded with an answer."""

import pytest
from harness import rollout, vector_spec
from playwright.sync_api import expect
from web.expert_page import DISCRETE, PLANE, SEEING_MS, STEERING, TASK, create_task, enqueue, label_log, labels

MARKUP = "<img src=x onerror=alert(1)><b>&amp;"


def test_a_round_labeled_in_the_browser_ends_in_a_new_policy(server, open_desk):
    server.operator.put(f"/tasks/{TASK}", vector_spec(loop={"rollouts_per_round": 1, "labels_per_round": 3}))
    desk = open_desk()
    expect(desk.waiting).to_contain_text(server.operator.status(TASK)["waiting_for"])
    server.operator.put(f"/tasks/{TASK}/rollouts/run", rollout())
    wanted = {desk.answer("7"): [0.5]}
    expect(desk.page.locator(".progress")).to_contain_text("1 of 3")
    wanted |= {desk.answer("7"): [0.5], desk.answer("8"): [0.75]}
    status = server.operator.until(TASK, policy=1)
    assert labels(server) == wanted
    expect(desk.waiting).to_contain_text(f"Round 1 is waiting for {status['waiting_for']}.")


def test_the_lead_up_plays_with_all_cameras_and_plots_in_step(server, open_desk):
    state = {"names": ["speed", "tilt"], "units": ["m/s", "rad"]}
    create_task(server, DISCRETE, [50], ["front", "wrist"], state=state, labeling={"clip_seconds": 0.5})
    desk = open_desk()
    desk.look()
    assert desk.pictured_steps() == [50, 50]
    desk.page.wait_for_function("() => document.querySelector('.elapsed').style.scale.startsWith('0.')")
    desk.page.mouse.click(*desk.point(".track", 0.001, 0.5))
    desk.at(40)
    desk.press(".", ".", ",")
    desk.at(41)
    assert desk.pictured_steps() == [41, 41]
    expect(desk.page.locator(".plot:visible")).to_have_text(["speed0.41m/s", "tilt0.42rad"])
    expect(desk.page.locator(".clock")).to_have_text("−0.45 s")  # noqa: RUF001

    desk.press("ArrowLeft")  # on a moment that is not the state's, this only goes back to the state
    desk.at(50)
    desk.press("l", "l")
    began = desk.page.evaluate("performance.now()")
    desk.press("Space")
    expect(desk.page.locator(".panel .badge").first).to_have_text("Lead-up")
    expect(desk.button("Play")).to_be_visible()
    assert desk.page.evaluate("performance.now()") - began >= 4 * 500
    assert desk.pictured_steps() == [50, 50]
    assert labels(server) == {}


def test_the_policys_action_is_hidden_until_asked_for_or_answered(server, open_desk):
    create_task(server, STEERING, (10, 60, 110, 160), steps=170)
    desk = open_desk()
    unaided = desk.look(600)
    assert "0.44" not in desk.page.locator("body").inner_text()
    expect(desk.page.locator("path.policy[d], .tick.policy:visible, .executed:visible")).to_have_count(0)
    desk.press("7")
    expect(desk.page.locator(".latest")).to_have_text("Last: you 0.50, policy 0.44")

    aided = desk.answer("p")
    expect(desk.page.locator("path.policy[d], .tick.policy:visible")).to_have_count(2)
    expect(desk.page.locator(".executed")).to_contain_text("0.44")
    desk.press("p", "5")
    redone = desk.answer("5", "z")
    assert desk.answer("6") == redone
    desk.saved()
    given = [entry for entry in label_log(server) if entry["kind"] == "label"]
    seen = [(entry["step"], entry["saw_policy"]) for entry in given]
    assert seen == [(unaided, False), (aided, True), (redone, False), (redone, True)]
    assert given[0]["seconds"] >= 0.6
    assert all(entry["seconds"] >= 0.2 for entry in given)


def test_skips_and_labels_can_be_undone_even_from_an_empty_queue(server, open_desk):
    create_task(server, DISCRETE, (20, 30, 40))
    desk = open_desk()
    sent = []
    desk.page.on("request", lambda request: request.url.endswith("/labels") and sent.append(request.post_data_json))
    steps = [desk.answer("x"), desk.answer("1"), desk.answer("b")]
    expect(desk.waiting).to_contain_text("You have answered 3")
    desk.saved()
    reasons = [label.get("skip") for body in sent for label in body["labels"]]
    assert reasons == ["cannot tell", None, "beyond recovery"]
    assert server.operator.status(TASK)["counts"]["queued"] == 0

    desk.press("z", "Control+z")
    desk.saved()
    assert labels(server) == {}
    assert server.operator.status(TASK)["counts"]["queued"] == 2
    assert [desk.answer("2"), desk.answer("3")] == steps[1:]
    desk.saved()
    assert labels(server) == {steps[1]: 1, steps[2]: 2}


def test_a_change_of_spec_reaches_an_open_page(server, open_desk):
    spec = create_task(server, PLANE, [20])
    desk = open_desk()
    expect(desk.page.locator(".pad")).to_be_visible()
    server.operator.put(f"/tasks/{TASK}", spec | {"labeling": {"control": "sliders", "instructions": "Go slowly."}})
    expect(desk.page.get_by_text("Go slowly.")).to_be_visible()
    expect(desk.page.locator(".pad")).to_have_count(0)
    desk.answer("Enter")
    desk.saved()
    assert labels(server) == {20: [0, 0]}


@pytest.mark.parametrize(
    ("action", "more", "options"),
    [
        ({"type": "discrete", "names": [MARKUP, "right"]}, {}, {"color_scheme": "light"}),
        (
            PLANE | {"names": ["steering", MARKUP], "units": ["", MARKUP]},
            {"toggles": [MARKUP]},
            {"color_scheme": "dark", "viewport": {"width": 820, "height": 1180}},
        ),
    ],
)
def test_markup_stays_text_and_the_page_is_accessible(server, open_desk, axe, action, more, options):
    state = {"names": [MARKUP, "tilt"], "units": ["m", MARKUP]}
    create_task(server, action, (), ["front"], state=state, labeling={"instructions": MARKUP, **more})
    desk = open_desk(MARKUP, **options)
    expect(desk.waiting).to_be_visible()
    axe(desk.page)
    enqueue(server, 20)
    desk.answer("p", "t")
    expect(desk.button("Save 0 of")).to_be_visible()
    axe(desk.page)
    for part in (".instructions", ".plots", ".panel", ".who"):
        expect(desk.page.locator(part)).to_contain_text(MARKUP)
    assert desk.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    desk.press("?")
    expect(desk.page.get_by_role("dialog")).to_contain_text("Skip: cannot tell")
    axe(desk.page)
    expect(desk.page.locator("img[src=x]")).to_have_count(0)


def test_a_reload_does_not_forget_that_the_policy_was_seen(server, open_desk):
    create_task(server, DISCRETE, [20])
    desk = open_desk()
    desk.answer("p")
    expect(desk.button("straight")).to_contain_text("policy", use_inner_text=True)
    desk.page.reload()
    desk.answer("1")
    desk.saved()
    assert [entry["saw_policy"] for entry in label_log(server)] == [True]


def test_enter_labels_again_once_the_shortcut_sheet_is_closed(server, open_desk):
    create_task(server, STEERING)
    desk = open_desk()
    desk.button("Shortcuts").click()
    desk.button("Close").click()
    step = desk.answer("Enter")
    desk.saved()
    assert labels(server) == {step: [0]}


def fail_with(detail):
    return lambda route: route.fulfill(status=500, json={"detail": detail})


def test_a_clip_that_fails_is_explained_and_can_be_skipped_or_waited_for(server, open_desk):
    create_task(server, DISCRETE, ())
    desk = open_desk()
    desk.page.route("**/rollouts/**", fail_with("The file is damaged."))
    enqueue(server, 20, 30)
    problem = desk.page.get_by_role("alert").filter(has_text="The file is damaged.")
    expect(problem).to_be_visible()
    expect(desk.button("Remove key frame")).to_be_hidden()
    desk.frames()
    desk.page.wait_for_timeout(SEEING_MS + 10)
    desk.press("x")
    server.operator.until(TASK, lambda status: status["counts"]["queued"] == 1)
    desk.page.unroute("**/rollouts/**")
    step = desk.answer("2")
    expect(problem).to_have_count(0)
    desk.saved()
    assert labels(server) == {step: 1}


def test_claims_that_fail_are_explained(server, open_desk):
    create_task(server, DISCRETE, ())
    desk = open_desk()
    desk.page.route("**/claims", fail_with("The disk is full."))
    desk.page.reload()
    problem = desk.page.get_by_role("alert").filter(has_text="The disk is full.")
    expect(problem).to_be_visible()
    desk.page.unroute("**/claims")
    expect(desk.waiting).to_contain_text("Nothing to label")
    expect(problem).to_have_count(0)


def test_checks_are_labeled_like_other_states_and_are_not_named(server, open_desk):
    create_task(server, DISCRETE, (), quality={"overlap": 0.5, "repeats": 0.5})
    for name, steps in (("expert-1", range(20)), ("expert-2", range(20, 40))):
        given = [{"rollout": "run", "step": step, "action": 0} for step in steps]
        server.user(name, "expert").post(f"/tasks/{TASK}/labels", {"labels": given})
    enqueue(server, 60, 70)
    desk = open_desk("expert-1")
    check = desk.look()
    assert check < 40
    assert "Rollout" not in desk.page.locator("body").inner_text()
    desk.press("3")
    desk.saved()
    assert [(row["expert"], row["step"]) for row in server.operator.rows(TASK) if row["action"]] == [
        ("expert-1", check)
    ]
