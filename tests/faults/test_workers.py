"""Real workers that go wrong. Each gets three attempts, the operator's page says why, and robots keep their policy."""

import contextlib
import os
import signal

import pytest
from faults.processes import launched_workers, wait_until
from harness import rollout, vector_spec
from playwright.sync_api import expect

QUICK = {"members": 1, "updates": 50}
ENDLESS = {"members": 1, "updates": 10**7}


class Trouble:
    """A task that has a policy, and has begun to train the next with the given settings."""

    def __init__(self, server, sign_in, learner):
        self.server, self.api = server, server.operator
        self.api.put("/tasks/t", vector_spec(learner=QUICK))
        self.api.put("/tasks/t/rollouts/shown", rollout(expert=True))
        self.api.post("/tasks/t/advance")
        self.api.until("t", policy=1)
        self.robot = server.user("robot-1", "robot")
        self.policy = self.robot.ok("GET", "/tasks/t/policies/current").body
        self.page = sign_in(server, "operator-1", "operator", "/tasks/t")
        self.api.put("/tasks/t", vector_spec(learner=learner))
        self.api.post("/tasks/t/advance")

    def signal_each_attempt(self, number):
        def attempt_begun():
            job = self.api.status("t")["job"]
            return job["state"] == "failed" or (job["state"] == "running" and job["attempt"] >= attempt)

        for attempt in (1, 2, 3):  # noqa: B007
            wait_until(attempt_begun)
            for worker in launched_workers(self.server):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(worker, number)

    def check_blocked_by(self, cause):
        status = self.api.until("t", lambda status: status["blocked"])
        assert cause in status["blocked"]
        assert (status["job"]["state"], status["job"]["failures"], status["policy"]) == ("failed", 3, 1)
        assert self.robot.ok("GET", "/tasks/t/policies/current").body == self.policy
        expect(self.page.locator(".callout")).to_contain_text(cause)

    def check_recovery(self):
        self.api.put("/tasks/t", vector_spec(learner=QUICK))
        self.api.until("t", policy=2, blocked=None)
        expect(self.page.locator(".callout")).to_be_hidden()


@pytest.mark.parametrize(
    ("number", "flags", "cause"),
    [(signal.SIGSTOP, ("--job-lease", "1"), "sent no heartbeat"), (signal.SIGKILL, (), "ended by signal 9")],
    ids=["hangs", "crashes"],
)
def test_a_worker_that(new_server, sign_in, number, flags, cause):
    server = new_server("--workers", "1", *flags).start()
    trouble = Trouble(server, sign_in, ENDLESS)
    trouble.signal_each_attempt(number)
    trouble.check_blocked_by(cause)
    wait_until(lambda: not launched_workers(server))
    trouble.check_recovery()


def test_a_training_that_diverges(new_server, sign_in):
    trouble = Trouble(new_server().start(), sign_in, {"members": 1, "updates": 500, "learning_rate": 1000})
    trouble.check_blocked_by("diverged")
    trouble.check_recovery()
