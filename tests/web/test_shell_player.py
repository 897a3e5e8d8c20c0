"""The player by itself, on a rollout that is too long for one request."""

from playwright.sync_api import expect
from web.expert_page import CAMERA, SHADE_PER_STEP, TASK, Desk, frame

STEPS = 1500

OPEN = """async ([task, steps]) => {
    const { createPlayer, Recording } = await import("/shared/player/player.js");
    const status = await (await fetch(`/api/v1/tasks/${task}`)).json();
    const player = createPlayer(status);
    document.querySelector("main").replaceChildren(player.element);
    player.open(await Recording.load(status, "long", 0, steps));
}"""


def test_a_long_rollout_loads_in_bounded_pieces_and_a_slow_camera_holds_its_frame(server, sign_in):
    page = sign_in(server)
    wide = {"type": "vector", "size": 100}
    spec = {"observation": {"fast": CAMERA, "slow": CAMERA, "scan": wide}, "action": {"type": "continuous", "size": 1}}
    server.operator.put(f"/tasks/{TASK}", spec)
    pictures = [frame(step) for step in range(256 // SHADE_PER_STEP)]
    fast = [pictures[step % len(pictures)] for step in range(STEPS)]
    slow = [picture if step % 7 == 0 else None for step, picture in enumerate(fast)]
    body = {"observation": {"fast": fast, "slow": slow, "scan": [[0, 1] * 50] * STEPS}, "action": [[0]] * STEPS}
    server.operator.put(f"/tasks/{TASK}/rollouts/long", body)
    desk = Desk(page)
    expect(desk.waiting).to_be_visible()
    requests = []
    page.on("request", lambda request: "frames=true" in request.url and requests.append(request.url))

    page.evaluate(OPEN, [TASK, STEPS])
    for step in (0, 300, 1499, 905, 610, 3):
        desk.timeline.fill(str(step))
        desk.at(step)
        assert desk.pictured_steps() == [step % len(pictures), (step - step % 7) % len(pictures)]
    assert len(set(requests)) == 5
    assert requests.count(requests[0]) == 2, "the first piece was kept, though four others came after it"
    expect(page.locator(".plot:visible")).to_have_text("100 values, first to last")
