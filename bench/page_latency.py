"""Measure the expert's page from a key press to the next state painted, on the built-in car's camera.

`make bench-page` runs it.
"""

import argparse
import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chromium
from playwright.sync_api import APIRequestContext, Browser

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("DIRK_BUILD", ROOT / "build"))
TASK = "car"
TARGET_MS = 50

# Resolves with the time from the next key event's own timestamp until the first frame that shows another state has
# been rendered: a message that is posted from requestAnimationFrame is delivered after that frame's paint.
ARM_TIMER = """() => {
    const work = document.querySelector(".work");
    const before = work.dataset.state;
    window.latency = new Promise((resolve, reject) => {
        setTimeout(() => reject(new Error("no new state came")), 10000);
        addEventListener("keydown", ({ timeStamp }) => {
            const check = () => {
                if (!work.dataset.state || work.dataset.state === before) return requestAnimationFrame(check);
                const { port1, port2 } = new MessageChannel();
                port1.onmessage = () => resolve(performance.now() - timeStamp);
                port2.postMessage(null);
            };
            requestAnimationFrame(check);
        }, { once: true, capture: true });
    });
}"""
QUICKEST_REQUEST_MS = """Math.min(...performance.getEntriesByType("resource")
    .filter(({ name }) => name.includes("/api/")).map(({ duration }) => duration))"""


@contextmanager
def car_server() -> Iterator[tuple[str, str]]:
    """The address and operator token of a fresh server, which holds rollouts of the car with its camera."""
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.environ["PATH"]}
        command = [str(BUILD / "dirkd"), "--data", f"{home}/data", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1]
                token = Path(home, "data/operator.token").read_text().strip()
                robot = [str(BUILD / "dirk"), "robot", "drive", "--task", TASK, "--demonstrate", "--episodes", "2"]
                subprocess.run(robot, env=env | {"DIRK_URL": url, "DIRK_TOKEN": token}, check=True, capture_output=True)
                yield url, token
            finally:
                server.terminate()


def call(api: APIRequestContext, path: str, body: object = None) -> Any:
    reply = api.fetch(f"/api/v1{path}", method="GET" if body is None else "POST", data=body)
    if not reply.ok:
        raise RuntimeError(f"{path}: {reply.text()}")
    return reply.json()


def measure(browser: Browser, link: str, added_ms: int, presses: int, pace_ms: int) -> list[float]:
    with browser.new_context(viewport=chromium.LAPTOP) as context:
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        devtools.send("Network.enable")
        conditions = {"offline": False, "latency": added_ms, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.emulateNetworkConditions", conditions)
        page.goto(link)
        page.wait_for_selector(".work[data-state]")
        latencies: list[float] = []
        for press in range(presses):
            page.evaluate(ARM_TIMER)
            page.wait_for_timeout(pace_ms)
            page.keyboard.press(str(1 + press % 9))
            latencies.append(page.evaluate("latency"))
        page.get_by_text("All saved").wait_for()
        if page.evaluate(QUICKEST_REQUEST_MS) < added_ms:
            raise RuntimeError("Chromium did not add the delay to every request")
        return sorted(latencies)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=200, help="in each of the two runs")
    parser.add_argument("--pace-ms", type=int, default=300, help="from a state's appearance to the key press")
    options = parser.parse_args()
    worst_ms = 0.0
    with car_server() as (url, token), chromium.launch() as browser:
        api = browser.new_context(base_url=url, extra_http_headers={"Authorization": f"Bearer {token}"}).request
        rollouts = call(api, f"/tasks/{TASK}/rollouts")["rollouts"]
        states = [{"rollout": each["id"], "step": step} for each in rollouts for step in range(each["steps"])]
        if len(states) < 2 * options.presses + 2:
            parser.error(f"--presses: the car's rollouts have only {len(states)} steps")
        call(api, f"/tasks/{TASK}/queue", {"states": states})
        for added_ms in (0, 100):
            path = call(api, "/invitations", {"name": f"script-{added_ms}", "role": "expert"})["path"]
            latencies = measure(browser, f"{url}{path}&next=/label/{TASK}", added_ms, options.presses, options.pace_ms)
            p50, p99, most = (round(latencies[math.ceil(share * len(latencies)) - 1], 1) for share in (0.5, 0.99, 1))
            print(json.dumps({"added_ms": added_ms, "p50_ms": p50, "p99_ms": p99, "max_ms": most}))
            worst_ms = max(worst_ms, p99)
    return 0 if worst_ms < TARGET_MS else 1


if __name__ == "__main__":
    raise SystemExit(main())
