"""The hint that labels look multimodal, and the learner's part of the form."""

import random

from harness import vector_spec
from playwright.sync_api import expect
from training import MANUAL, train
from web.operator_page import button, open_as_operator, region

IMAGE = {"type": "image", "width": 64, "height": 48}


def test_multimodal_labels_lead_the_operator_to_another_head(server, sign_in, axe):
    api, draws = server.operator, random.Random(0)
    api.put("/tasks/t", vector_spec(1, loop=MANUAL, learner={"members": 1, "updates": 300}))

    def demonstrate(name, side):
        states = [[draws.uniform(-1, 1)] for _ in range(400)]
        actions = [[side * 0.6 + 0.1 * x] for [x] in states]
        api.put(f"/tasks/t/rollouts/{name}", {"observation": {"state": states}, "action": actions, "expert": True})
        train(api)

    demonstrate("left", -1)
    page = open_as_operator(sign_in, server, "/tasks/t")
    hint = page.locator(".callout", has_text="The labels look multimodal")
    expect(page.get_by_text("Training loss")).to_be_visible()
    expect(hint).to_have_count(0)
    demonstrate("right", 1)
    expect(hint).to_contain_text("learner.head")
    axe(page)

    hint.get_by_role("link", name="Change the head").click()
    page.get_by_label("Head", exact=True).select_option("mixture")
    button(page, "Save").click()
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    assert api.status("t")["spec"]["learner"] == {"members": 1, "updates": 300, "head": "mixture"}
    page.go_back()
    expect(page.get_by_text("Training loss")).to_be_visible()
    expect(hint).to_have_count(0)


def test_the_form_sets_head_history_chunk_and_cameras(server, sign_in, axe):
    side = IMAGE | {"view_of": "front", "correction": [0.2]}
    spec = vector_spec() | {"observation": {"front": IMAGE, "left": side}}
    server.operator.put("/tasks/t", spec)
    page = open_as_operator(sign_in, server, "/tasks/t/settings")
    fields, learner = page.get_by_role("group", name="Field"), region(page, "Learner")
    expect(fields.first.get_by_label("The policy sees it")).to_be_checked()
    expect(fields.last.get_by_label("The policy sees it")).not_to_be_checked()
    learner.get_by_label("Head").select_option("mixture")
    learner.get_by_label("Components").fill("3")
    learner.get_by_label("Head").select_option("diffusion")
    learner.get_by_label("History model").select_option("lstm")
    values = {"Denoising steps": "5", "History": "4", "Chunk": "6", "Steps executed": "7", "Camera channels": "16, 16"}
    for name, value in (
        values | {"Crop top": "8", "Resized width": "32", "Resized height": "16", "Camera shift": "2"}
    ).items():
        page.get_by_label(name, exact=True).fill(value)
    learner.get_by_label("Camera shift").fill("")
    button(page, "Save").click()
    expect(learner.get_by_label("Steps executed")).to_be_focused()
    axe(page)

    learner.get_by_label("Steps executed").fill("2")
    button(page, "Save").click()
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    saved = server.operator.status("t")["spec"]
    assert saved["observation"] == {
        "front": IMAGE | {"crop": {"top": 8}, "resize": {"width": 32, "height": 16}},
        "left": side,
    }
    assert saved["learner"] == {
        "head": "diffusion",
        "sampling": {"steps": 5},
        "history": {"steps": 4, "model": "lstm"},
        "chunk": {"steps": 6, "execute": 2},
        "channels": [16, 16],
    }


def test_the_learners_placeholders_are_its_defaults(server, sign_in):
    spec = vector_spec() | {"observation": {"front": IMAGE}}
    server.operator.put("/tasks/t", spec)
    learner = region(open_as_operator(sign_in, server, "/tasks/t/settings"), "Learner")
    for head in ["mixture", "latent", "diffusion", "autoregressive"]:
        learner.get_by_label("Head").select_option(head)
        settings = server.operator.put("/tasks/other", spec | {"learner": {"head": head}})["settings"]["learner"]
        for section in ["sampling", "augment"]:
            inputs = learner.locator(f"[name^='learner.{section}.']").all()
            shown = {i.get_attribute("name").split(".")[-1]: float(i.get_attribute("placeholder")) for i in inputs}
            assert shown == settings[section]
