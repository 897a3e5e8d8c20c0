"""Real Chromium against the real server. A test fails on any uncaught error or CSP violation in its pages."""

import contextlib
import os
import shutil

import pytest
from harness import ROOT
from playwright.sync_api import expect, sync_playwright
from web.expert_page import ROUTE, Desk
from web.live_page import PROPOSED, Cockpit, Robot

PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)

REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => reportError(new Error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI}`)))"""


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("DIRK_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on PATH, and DIRK_CHROMIUM is not set"
    with sync_playwright() as playwright:
        # They keep Chromium off the network, and from spending a second on an address bar for each new context.
        flags = (ROOT / "tests/web/chromium.flags").read_text().split()
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def new_page(browser):
    """new_page(**context_options) is a blank page with cookies and storage of its own."""
    contexts, errors = [], []

    def new(**options):
        context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda failure: errors.append(failure.error.stack or failure.error.message))
        return context.new_page()

    yield new
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def sign_in(new_page):
    """sign_in(server, name, role, route, **context_options) is a page that followed its invitation to the route."""

    def signed_in(server, name="expert-1", role="expert", route="/", **options):
        page = new_page(**options)
        page.goto(f"{server.invitation(name, role)}&next={route}")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    return signed_in


@pytest.fixture(scope="session")
def axe():
    """axe(page) fails on any serious or critical accessibility problem."""
    source = (ROOT / "node_modules/axe-core/axe.min.js").read_text()

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(source)
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
        serious = [
            f"{violation['id']}: {node['html']}: {node['failureSummary']}"
            for violation in violations
            for node in violation["nodes"]
            if violation["impact"] in ("serious", "critical")
        ]
        assert not serious, "\n".join(serious)

    return check


@pytest.fixture
def open_desk(server, sign_in):
    """open_desk(name, **context_options) is the expert's page of the task that expert_page.create_task made."""
    return lambda name="expert-1", **options: Desk(sign_in(server, name, route=ROUTE, **options))


@pytest.fixture
def start_robot(server):
    """start_robot(name, proposed) is a live robot of the task that live_page.create_task made."""
    with contextlib.ExitStack() as stack:

        def start(name="robot-1", proposed=(PROPOSED,)):
            robot = Robot(server.url, server.user(name, "robot").token, given={"proposed": proposed})
            stack.callback(robot.close)
            return robot

        yield start


@pytest.fixture
def open_cockpit(server, new_page):
    """open_cockpit(name, url, **context_options) is that task's first robot, for an expert who may drive."""

    def opened(name="expert-1", url=server.url, **options):
        path = server.operator.post("/invitations", {"name": name, "role": "expert", "live": True})["path"]
        page = new_page(**{"viewport": {"width": 1000, "height": 600}, **options})
        page.goto(f"{url}{path}&next=/live/t?first")
        expect(page.locator("#latency")).to_be_visible()
        return Cockpit(page)

    return opened
