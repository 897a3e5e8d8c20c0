"""Imperfect experts: their measures, withdrawals, disputes and known answers. Every expert here is simulated."""

import random
from datetime import datetime, timedelta, timezone

from harness import vector_spec
from playwright.sync_api import expect
from web.operator_page import HTML, Loop, button, region, rows

MINUS = "\N{MINUS SIGN}"


def label(loop, expert, step, action):
    expert.post(f"{loop.path}/labels", {"labels": [{"rollout": "run-1", "step": step, "action": action}]})


def dataset(loop, query=""):
    return [(row["step"], row["expert"]) for row in loop.api.rows(loop.name, query)]


def known(loop):
    return [(answer["step"], answer["action"]) for answer in loop.api.get(f"{loop.path}/answers")["answers"]]


def test_the_bad_expert_among_four_is_pointed_out_and_withdrawn(start_server, sign_in, axe):
    loop = Loop(start_server, vector_spec(quality={"overlap": 0.5, "repeats": 0.1}), rollouts_per_round=1, select="all")
    loop.upload(steps=400)
    chance, biases = random.Random(0), {"expert-1": 0, "expert-2": 0, HTML: 0.5, "expert-4": 0}
    experts = {name: loop.server.user(name, "expert") for name in biases}
    while loop.status["counts"]["queued"]:
        for name, expert in experts.items():
            loop.label(20, expert, action=[0.25 + biases[name] + chance.uniform(-0.01, 0.01)])
    loop.train()
    version, before = loop.status["dataset"], dataset(loop)
    others = [row for row in before if row[1] != HTML]

    page = loop.open(sign_in)
    warning = page.locator(".callout")
    expect(warning.locator("b")).to_have_text([f"{HTML} is suspect."])
    page.get_by_role("link", name="Experts").click()
    suspects = rows(page, "Quality").filter(has_text="Suspect")
    expect(suspects.locator("td")).to_contain_text([HTML, "0% of", "\N{EN DASH}", "100% of", "+0.", "None"])
    assert 0.45 < float(suspects.locator("td").nth(4).inner_text()) < 0.55
    axe(page)

    button(warning, "Withdraw their work").click()
    dialog = page.get_by_role("dialog", name=f"Withdraw the work of {HTML}?")
    expect(dialog).to_contain_text("trained from scratch at once")
    axe(page)
    button(dialog, "Cancel").click()
    assert dataset(loop) == before
    button(warning, "Withdraw their work").click()
    button(dialog, "Withdraw").click()
    withdrawn = rows(page, "Withdrawals").locator("td")
    expect(withdrawn).to_have_text([HTML, "Everything", str(len(before) - len(others)), "just now", "Restore"])
    expect(warning).to_have_count(0)
    job = loop.lease()
    assert (job["kind"], job["policy"]) == ("train", None)
    assert (dataset(loop, f"&version={job['dataset']}"), dataset(loop, f"&version={version}")) == (others, before)

    button(page, f"Restore the work of {HTML}").click()
    button(page.get_by_role("dialog"), "Restore").click()
    expect(withdrawn.last).to_have_text("Restored just now")
    expect(warning).to_contain_text(HTML)
    assert dataset(loop) == before


def test_a_period_is_withdrawn_in_local_time_without_quality_control(start_server, sign_in):
    loop = Loop(start_server)
    loop.upload(expert=True, expert_name="expert-1")
    page = loop.open(sign_in, "/experts", timezone_id="Asia/Tokyo")
    expect(region(page, "Quality")).to_contain_text("Turn it on under Settings")
    now = datetime.now(timezone(timedelta(hours=9))).replace(second=0, microsecond=0)
    earlier, later = now - timedelta(hours=1), now + timedelta(hours=1)

    button(page, "Withdraw the work of expert-1").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Retrain at once").uncheck()
    dialog.get_by_label("Until before").fill(f"{earlier:%Y-%m-%dT%H:%M}")
    expect(dialog.get_by_role("listitem")).to_contain_text(["of that period", "The next training"])
    button(dialog, "Withdraw").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nothing in the dataset from that period")
    dialog.get_by_label("From").fill(f"{earlier:%Y-%m-%dT%H:%M}")
    dialog.get_by_label("Until before").fill(f"{later:%Y-%m-%dT%H:%M}")
    loop.upload(expert=True, expert_name="expert-2")
    button(dialog, "Withdraw").click()
    expect(rows(page, "Withdrawals")).to_have_count(1)
    [withdrawal] = loop.api.get("/tasks/arm/withdrawals")["withdrawals"]
    assert (withdrawal["from"], withdrawal["to"]) == (earlier.timestamp(), later.timestamp())
    assert ({expert for _, expert in dataset(loop)}, loop.status["job"]) == ({"expert-2"}, None)
    page.get_by_role("link", name="Rollouts").click()
    expect(rows(page, "Rollouts").filter(has_text="Withdrawn").locator("b")).to_have_text(["run-1"])


def test_disputes_are_reviewed_one_by_one(start_server, sign_in, axe):
    loop = Loop(start_server, vector_spec(quality={}))
    loop.upload()
    other = loop.server.user(HTML, "expert")

    def dispute(step):
        label(loop, loop.expert, step, [-0.5])
        label(loop, other, step, [0.75])

    for step in (3, 5, 7):
        dispute(step)
    page = loop.open(sign_in, "/review", color_scheme="dark")
    labels, timeline = region(page, "Labels"), page.get_by_label("Timeline")
    ours, theirs = (labels.get_by_role("group", name=name) for name in ("expert-1", HTML))
    expect(ours.locator("dd")).to_have_text(f"{MINUS}0.50")
    expect(theirs.locator("dd")).to_have_text("0.75")
    expect(timeline).to_have_value("7")
    button(page, "Next").click()
    expect(labels.get_by_role("link")).to_have_text("run-1, step 5")

    button(theirs, "Drop").click()
    button(ours, "Known answer").click()
    expect(rows(page, "Known answers").locator("td")).to_have_text(["run-1, step 5", f"{MINUS}0.50", "Remove"])
    dispute(9)  # which neither takes the screen nor clears the choice
    expect(page.get_by_text("3 of 4")).to_be_visible()
    axe(page)
    button(page, "Drop 1 label").click()
    expect(labels.get_by_role("link")).to_have_text("run-1, step 3")
    expect(timeline).to_have_value("3")
    assert ([row for row in dataset(loop) if row[0] == 5], known(loop)) == ([(5, "expert-1")], [(5, [-0.5])])

    button(page, "Keep all").dispatch_event("click", {"detail": 2})  # the second half of a double click
    for step in (3, 9, 7):
        expect(labels.get_by_role("link")).to_have_text(f"run-1, step {step}")
        button(page, "Keep all").press("Enter")
    expect(page.get_by_text("No label is disputed")).to_be_visible()
    assert len(dataset(loop)) == 7
    button(page, "Remove the answer at step 5 of run-1").click()
    expect(rows(page, "Known answers")).to_have_count(0)
    assert known(loop) == []


def test_a_known_answer_is_set_from_a_replay(start_server, sign_in, axe):
    loop = Loop(start_server)
    loop.upload(action=[[step / 20] for step in range(20)])
    page = loop.open(sign_in, "/rollouts/run-1/6")
    moment, dialog = region(page, "This moment"), page.get_by_role("dialog")
    expect(moment).to_contain_text("Step 6")
    button(page, "Set a known answer").click()
    expect(dialog.get_by_role("spinbutton")).to_have_value("0.3")
    axe(page)
    dialog.get_by_role("spinbutton").fill("-0.25")
    page.keyboard.press("Enter")
    expect(moment).to_contain_text(f"Its known answer is {MINUS}0.25.")
    assert (known(loop), dataset(loop)) == ([(6, [-0.25])], [])
    page.get_by_role("link", name="Review").click()
    expect(region(page, "Known answers")).to_contain_text("No expert is asked these")


def test_discrete_actions_go_by_their_names(start_server, sign_in):
    loop = Loop(start_server, vector_spec(quality={}) | {"action": {"type": "discrete", "names": ["left", HTML]}})
    loop.upload(action=[1] * 20)
    label(loop, loop.expert, 4, 0)
    label(loop, loop.server.user("expert-2", "expert"), 4, 1)
    page = loop.open(sign_in, "/review")
    expect(region(page, "Labels").locator(".choice")).to_have_text(["left", HTML])
    page.get_by_role("link", name="run-1, step 4").click()
    button(page, "Set a known answer").click()
    choice = page.get_by_role("dialog").get_by_label("Action")
    expect(choice).to_have_value("1")
    choice.select_option(label="left")
    button(page, "Set the answer").click()
    expect(region(page, "This moment")).to_contain_text("Its known answer is left.")
    assert known(loop) == [(4, 0)]


def test_the_form_turns_checks_and_mixing_on_and_off(start_server, sign_in, axe):
    loop = Loop(start_server)
    spec = loop.status["spec"]
    page = loop.open(sign_in, "/settings")
    switches = [page.get_by_role("checkbox", name=name) for name in ("Check the experts", "Mix the expert")]

    def save():
        button(page, "Save").click()
        expect(page.get_by_text("Not saved yet")).to_be_hidden()
        return loop.status["spec"]

    for switch in switches:
        switch.check()
    for name, value in {"Overlap": "0.2", "β at the start": "0.4", "β floor": "0.5", "Noise": "1"}.items():
        page.get_by_label(name).fill(value)
    button(page, "Save").click()
    expect(page.get_by_label("β floor")).to_be_focused()
    axe(page)
    page.get_by_label("β floor").clear()
    spec["loop"]["noise"] = 1
    quality = {"overlap": 0.2, "known": 0.05, "repeats": 0.05}
    assert save() == spec | {"quality": quality, "loop": spec["loop"] | {"beta": {"start": 0.4}}}
    page.get_by_role("link", name="Overview").click()
    expect(region(page, "Round 0")).to_contain_text("β is 0.4: an expert aboard takes 40% of the steps.")

    page.get_by_role("link", name="Settings").click()
    for switch in switches:
        switch.uncheck()
    assert save() == spec
    page.get_by_role("link", name="Overview").click()
    expect(region(page, "Round 0")).not_to_contain_text("β")
