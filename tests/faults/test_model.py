"""Random steps on the real server and on model.py, which must agree after each. The test sets the server's clock."""

import random
import signal
import time

import pytest
from faults.form import seeds, sized
from faults.model import CONFLICT, OK, Model
from faults.shims import Clock
from harness import rollout, vector_spec
from scenario import as_states

TASK = "/tasks/t"
JOB_LEASE_S = 30
START_S = 2_000_000_000


def states_of(reply):
    return [(claim["rollout"], claim["step"]) for claim in reply["claims"]]


class Walk:
    def __init__(self, server, clock, seed):
        self.server, self.clock, self.chance = server, clock, random.Random(seed)
        clock.now_s = START_S
        server.start()
        loop = {
            "rollouts_per_round": self.chance.randint(1, 3),
            "labels_per_round": self.chance.randint(2, 5),
            "select": "all" if seed % 4 == 3 else "auto",
            "max_policy_lag": seed % 2,
            "lease_seconds": 10,
            "label_deadline": 60,
        }
        server.operator.put(TASK, vector_spec(loop=loop))
        self.model = Model(loop, JOB_LEASE_S, START_S)
        self.experts = {name: server.user(name, "expert") for name in ("expert-1", "expert-2", "expert-3")}
        self.workers = {name: server.user(name, "worker") for name in ("worker-1", "worker-2")}
        self.leases, self.uploads, self.history = [], {}, []

    def pick(self, users):
        return self.chance.choice(list(users.items()))

    def any_state(self, *likely):
        """Mostly one from the first list that has any."""
        lists = [states for states in (*likely, self.model.unseen(), self.model.states()) if states]
        return lists and self.chance.choice(lists[0] if self.chance.random() < 0.8 else lists[-1])

    def upload(self):
        model, chance = self.model, self.chance
        name, steps, demonstration = f"r{len(model.rollouts)}", chance.randint(1, 4), chance.random() < 0.1
        policy = None if demonstration or not model.policies else chance.choice((model.policy, model.policies, 1))
        episode = chance.choice((None, None, f"e{len(model.rollouts) // 4}"))
        segment = {"episode": episode, "first_step": 4 * len(model.rollouts)} if episode else {}
        self.uploads[name] = rollout(steps, expert=demonstration, policy=policy, **segment)
        self.server.operator.put(f"{TASK}/rollouts/{name}", self.uploads[name])
        model.upload(name, steps, demonstration, policy, episode)

    def upload_again(self):
        if self.uploads:
            name, body = self.pick(self.uploads)
            assert self.server.operator.call("PUT", f"{TASK}/rollouts/{name}", body).status == OK

    def claim(self):
        (name, api), count, prefetch = self.pick(self.experts), self.chance.randint(1, 3), self.chance.random() < 0.4
        claims = api.post(TASK + "/claims", {"count": count, "prefetch": prefetch})
        assert states_of(claims) == self.model.claim(name, count, prefetch)

    def renew(self):
        name, api = self.pick(self.experts)
        assert sorted(states_of(api.post(TASK + "/claims/renew", {}))) == sorted(self.model.renew(name))

    def release(self):
        name, api = self.pick(self.experts)
        api.post(TASK + "/claims/release", {})
        self.model.release(name)

    def answer(self):
        (name, api), action = self.pick(self.experts), self.chance.choice((None, [0.25], [0.5], [0.75]))
        if state := self.any_state(self.model.claims(name), [entry.state for entry in self.model.open_entries()]):
            answer = {"action": action} if action else {"skip": "cannot tell"}
            api.post(TASK + "/labels", {"labels": [as_states([state])[0] | answer]})
            self.model.answer(name, state, action)

    def undo(self):
        name, api = self.pick(self.experts)
        if state := self.any_state([entry.state for entry in self.model.queue if entry.settled]):
            api.post(TASK + "/labels", {"labels": [as_states([state])[0] | {"undo": True}]})
            self.model.undo(name, state)

    def request(self):
        if state := self.any_state([entry.state for entry in self.model.queue]):
            self.server.operator.post(TASK + "/queue", {"states": as_states([state])})
            self.model.request(state)

    def lease(self):
        name, api = self.pick(self.workers)
        job = api.post("/jobs/lease", {})["job"]
        lease = self.model.lease(name)
        assert (job and (job["id"], job["attempt"], job["kind"])) == lease
        self.leases += [(name, *lease)] if lease else []

    def report(self, what):
        """Mostly on the newest lease, by its holder. Otherwise on an earlier one, or by the other worker."""
        if not self.leases:
            return
        model, chance = self.model, self.chance
        worker, job, attempt, kind = self.leases[-1] if chance.random() < 0.75 else chance.choice(self.leases[-3:])
        worker = worker if chance.random() < 0.9 else self.pick(self.workers)[0]
        attempt = attempt if chance.random() < 0.8 else chance.randint(1, attempt)
        standing, interrupted = model.standing(worker, job, attempt), chance.random() < 0.2
        known = model.states(through=model.jobs[job].rollouts)[-10:]
        states = chance.sample(known, chance.randint(0, len(known)))
        route, body, effect = {
            "heartbeat": ("heartbeat?", {"log": "working\n"}, model.extend_lease),
            "failure": ("failure?", {"error": "x", "interrupted": interrupted}, lambda: model.fail_job(interrupted)),
            "select": ("selection?", {"states": as_states(states)}, lambda: model.end_selection(states)),
            "train": ("policy?format=test&", b"weights", model.end_training),
        }[what or kind]
        status = self.workers[worker].call("POST", f"/jobs/{job}/{route}attempt={attempt}", body).status
        refused = not standing or (standing, what) == ("done", "failure")
        assert status in ((CONFLICT,) if refused else (200, 201))
        if standing == "running":
            effect()

    def heartbeat(self):
        self.report("heartbeat")

    def fail(self):
        self.report("failure")

    def finish(self):
        self.report(None)

    def advance(self):
        assert self.server.operator.call("POST", TASK + "/advance").status == self.model.advance()

    def pause_or_resume(self):
        paused = self.chance.random() < 0.3
        self.server.operator.post(TASK + ("/pause" if paused else "/resume"))
        self.model.set_paused(paused)

    def change_policy(self):
        if self.model.policies and self.chance.random() < 0.5:
            version = self.chance.randint(1, self.model.policies)
            self.server.operator.put(TASK + "/policies/current", {"version": version})
            self.model.roll_back(version)
        else:
            self.server.operator.post(TASK + "/policies?format=test", b"weights")
            self.model.push_policy()

    def wait(self, seconds=None):
        self.model.now += seconds or self.chance.choice((1, 1, 1, 2, 2, 5, 9, 10, 20, 29, 30))
        self.clock.now_s = self.model.now
        self.server.process.send_signal(signal.SIGCHLD)  # the supervisor sleeps by another clock, and this wakes it

    def crash(self):
        self.server.kill()
        self.server.start()
        self.model.extend_lease()
        if self.model.job and self.model.job.state == "running":
            self.wait(JOB_LEASE_S - 1)

    def status(self):
        status = self.server.operator.status("t")
        flat, job = status | status["counts"] | status["progress"], status["job"]
        flat["job"] = job and tuple(job[key] for key in ("id", "kind", "state", "attempt", "failures"))
        flat["blocked"] = bool(status["blocked"])
        return {key: flat[key] for key in self.model.status()}

    def step(self):
        common = {self.answer: 14, self.claim: 10, self.lease: 12, self.wait: 10, self.upload: 7, self.finish: 7}
        some = {self.fail: 6, self.heartbeat: 4, self.undo: 4, self.renew: 3, self.release: 2, self.advance: 2}
        rare = {self.request: 2, self.pause_or_resume: 2, self.upload_again: 1, self.change_policy: 1, self.crash: 2}
        weights = common | some | rare
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        self.history.append(action.__name__)
        action()
        self.model.proceed()
        deadline = time.monotonic() + (20 if action in (self.wait, self.crash) else 0)
        while (status := self.status()) != self.model.status() and time.monotonic() < deadline:
            time.sleep(0.002)
        assert status == self.model.status(), f"step {len(self.history)}, after {self.history[-10:]}"
        name, api = self.pick(self.experts)
        assert states_of(api.get(TASK + "/claims")) == self.model.claims(name)


@pytest.mark.parametrize("seed", seeds(short=4, ci=8, full=60))
def test_the_server_follows_the_model(new_server, compiled, record_property, seed):
    server = new_server("--launcher", "none", "--job-lease", str(JOB_LEASE_S))
    walk = Walk(server, Clock.preload(server, compiled), seed)
    for _ in range(sized(short=500, ci=1000, full=1000)):
        walk.step()
    rows = [row for row in server.operator.rows("t") if row["source"] == "label"]
    assert {((row["rollout"], row["step"]), row["expert"]): row["action"] for row in rows} == walk.model.labels
    jobs = server.operator.get("/jobs?limit=1000")["jobs"]
    assert {job["id"]: job["state"] for job in jobs} == {job.id: job.state for job in walk.model.jobs.values()}
    assert walk.model.round > 0
    record_property("steps against the model", len(walk.history))
    record_property("steps against the model: rounds", walk.model.round)
