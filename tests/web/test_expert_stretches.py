import pytest
from playwright.sync_api import expect
from web.expert_page import DISCRETE, STEERING, TASK, create_task, label_log, labels

# Pushes the stick over exactly one reaction time after a step appears.
REACT = """([step, reactionMs]) => {
    const timeline = document.querySelector(".track input");
    new MutationObserver(() => timeline.valueAsNumber === step && setTimeout(() => (gamepad.axes[0] = 1), reactionMs))
        .observe(timeline, {attributes: true});
}"""


def test_key_frames_are_interpolated_saved_together_and_undone_together(server, open_desk):
    create_task(server, STEERING, [20], ["front"], loop={"stretch": 12})
    desk = open_desk()
    desk.answer("1")
    desk.at(25)
    desk.answer("6")
    desk.at(30)
    desk.answer("9")
    desk.timeline.fill("25")
    desk.at(25)
    desk.button("Remove key frame").click()
    desk.button("Save 11 of 12 steps").click()
    desk.saved()
    assert labels(server) == {step: pytest.approx([(step - 25) / 5]) for step in range(20, 31)}
    assert server.operator.status(TASK)["counts"]["queued"] == 0
    assert len({entry["seconds"] for entry in label_log(server)}) == 1

    desk.press("z")
    expect(desk.button("Save 11 of 12 steps")).to_be_visible()
    desk.saved()
    assert labels(server) == {}


def test_any_state_widens_to_a_stretch_and_choices_are_held_between_key_frames(server, open_desk):
    create_task(server, DISCRETE, [72])
    desk = open_desk()
    desk.answer("t")
    expect(desk.button("Save 0 of 8 steps")).to_be_disabled()
    for key in ("ArrowLeft", "ArrowRight", "ArrowRight"):
        desk.answer(key)
    desk.press("Enter")
    desk.saved()
    assert labels(server) == dict.fromkeys(range(72, 77), 0) | dict.fromkeys(range(77, 80), 2)


@pytest.mark.parametrize("reacts_to", [25, 29])
def test_driving_along_is_slowed_and_corrected_for_the_reaction_delay(server, open_desk, reacts_to):
    create_task(server, STEERING, [20], loop={"stretch": 10}, labeling={"reaction_seconds": 0.45, "clip_seconds": 0.1})
    desk = open_desk()
    desk.look()
    desk.page.clock.install(time=0)
    desk.page.clock.pause_at(60)
    desk.plug_in_gamepad()
    desk.page.evaluate(REACT, [reacts_to, 400])
    desk.press("r")
    desk.page.clock.run_for(750)
    desk.at(25)  # seven steps on, at half speed
    desk.page.clock.run_for(1500)
    desk.button("Save 10 of 10 steps").dispatch_event("click")
    desk.saved()
    assert labels(server) == {step: [int(step >= reacts_to)] for step in range(20, 30)}
