"""Creating and editing a task."""

import json
from functools import reduce
from operator import getitem

from harness import vector_spec
from playwright.sync_api import expect
from web.operator_page import HTML, Loop, button, open_as_operator, region


def fill(scope, values):
    for label, value in values.items():
        scope.get_by_label(label, exact=True).fill(value)


def test_a_task_is_created_with_the_form(server, sign_in, axe):
    server.operator.put("/tasks/taken", vector_spec())
    page = open_as_operator(sign_in, server, "/")
    page.get_by_role("link", name="New task").click()
    fields, action = page.get_by_role("group", name="Field"), region(page, "Action")
    create, problem = button(page, "Create the task"), page.locator(".problem")
    fill(page, {"Task name": "taken", "Labels a round": "50", "Instructions": HTML})
    fill(fields.first, {"Size": "2", "Names of the values": "x, y"})
    button(page, "Add a field").click()
    page.keyboard.type("wrist")
    fields.last.get_by_label("Type").select_option("image")
    fill(fields.last, {"Width": "64", "Height": "48"})
    button(page, "Add a field").click()
    button(fields.last, "Remove").click()
    fill(action, {"Size": "3", "Lowest": "-1", "Highest": "1, one, 2"})

    create.click()
    expect(page.get_by_role("radio").first).to_be_focused()  # the form insists on a mode
    page.get_by_role("radio", name="After a trial").check()
    fill(page, {"Trial robots": "robot-1, robot-2"})
    create.click()
    expect(problem).to_contain_text("action.high[1]: must be a number")
    expect(action.get_by_label("Highest")).to_be_focused()
    axe(page)

    fill(action, {"Highest": "1, , 2"})
    create.click()
    expect(problem).to_contain_text("exists")
    assert server.operator.status("taken")["spec"] == vector_spec()
    fill(page, {"Task name": "arm"})
    create.click()
    expect(region(page, "Round 0")).to_be_visible()
    assert server.operator.status("arm")["spec"] == {
        "observation": {
            "state": {"type": "vector", "size": 2, "names": ["x", "y"]},
            "wrist": {"type": "image", "width": 64, "height": 48},
        },
        "action": {"type": "continuous", "size": 3, "low": [-1, -1, -1], "high": [1, None, 2]},
        "loop": {"labels_per_round": 50, "promote": "trial", "trial_robots": ["robot-1", "robot-2"]},
        "labeling": {"instructions": HTML},
    }


def test_editing_keeps_what_the_form_does_not_show_and_outlasts_updates(start_server, sign_in):
    spec = vector_spec(learner={"hidden": [32], "seed": 7}, labeling={"clip_seconds": 5})
    spec["observation"]["state"]["names"] = ["a, b", HTML]
    loop = Loop(start_server, spec)
    spec = loop.status["spec"]
    page = loop.open(sign_in, "/settings")
    backlog = page.get_by_label("Backlog")
    backlog.press_sequentially("1")
    loop.upload()
    loop.api.post("/tasks/arm/pause")
    expect(page.get_by_text("Paused")).to_be_visible()
    page.keyboard.type("2")
    page.get_by_role("link", name="Robots").click()
    expect(region(page, "Robots")).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    backlog.press("Enter")
    expect(page.get_by_text("The settings are saved")).to_be_visible()
    expect(page.get_by_text("Not saved yet")).to_be_hidden()
    spec["loop"]["backlog"] = 12
    assert loop.status["spec"] == spec

    size = page.get_by_role("group", name="Field").get_by_label("Size")
    size.fill("3")
    page.get_by_role("group", name="Field").get_by_label("Names of the values").clear()
    button(page, "Save").click()
    expect(page.locator(".problem")).to_contain_text("cannot change once the task holds data")

    spec["loop"]["backlog"] = 30
    loop.api.put("/tasks/arm", spec)
    expect(page.get_by_text("changed elsewhere")).to_be_visible()
    expect(size).to_have_value("3")
    button(page, "Load the new settings").click()
    expect(backlog).to_have_value("30")
    expect(size).to_have_value("2")


def test_the_form_and_the_json_are_one_draft(server, sign_in, axe):
    server.operator.put("/tasks/arm", vector_spec())
    page = open_as_operator(sign_in, server, "/tasks/arm/settings", color_scheme="dark")
    page.get_by_role("radio", name="After a trial").wait_for()
    settings = server.operator.put("/tasks/other", vector_spec(loop={"beta": {}}, quality={}))["settings"]
    shown = page.locator("input[type=number][placeholder]:not([name^=learner])").evaluate_all(
        "(all) => all.map((i) => [i.name, i.placeholder])"
    )
    assert len(shown) == 18
    for name, text in shown:
        assert reduce(getitem, name.split("."), settings) == (None if text == "None" else float(text))

    action = region(page, "Action")
    action.get_by_label("Type").select_option("discrete")
    fill(action, {"Choices": "left, right"})
    button(page, "JSON").click()
    editor = page.get_by_label("Spec as JSON")
    spec = json.loads(editor.input_value())
    assert spec["action"] == {"type": "discrete", "names": ["left", "right"]}

    for text, message in (("{", "not valid JSON"), ('{"observation": []}', "observation: must be a JSON object")):
        editor.fill(text)
        button(page, "Form").click()
        expect(page.locator(".problem")).to_contain_text(message)
        expect(editor).to_have_value(text)
    editor.fill(json.dumps(spec | {"learner": {"sede": 1}}))
    button(page, "Save").click()
    expect(page.locator(".problem")).to_contain_text("learner.sede: unknown field")
    axe(page)

    spec |= {"learner": {"seed": 1}, "loop": {"promote": "manual"}}
    editor.fill(json.dumps(spec))
    button(page, "Form").click()
    expect(page.get_by_role("radio", name="When I promote it")).to_be_checked()
    button(page, "Save").click()
    expect(page.get_by_text("The settings are saved")).to_be_visible()
    assert server.operator.status("arm")["spec"] == spec
