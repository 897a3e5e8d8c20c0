"""The rules of rounds, claims and jobs, as docs/rounds.md gives them, with no database and no concurrency."""

from dataclasses import dataclass

MAX_FAILURES = 3
BACK_OFF_S = (0.5, 2)
OK, CONFLICT = 200, 409


@dataclass
class Entry:
    state: tuple  # rollout and step
    requested: bool  # by an operator, and not by the round
    settled: bool = False
    holder: str | None = None
    expires: float = 0
    prefetch: bool = False


@dataclass
class Job:
    id: int
    kind: str
    due: float
    rollouts: int  # that it knows of
    state: str = "queued"
    attempt: int = 0
    failures: int = 0
    worker: str | None = None


class Model:
    def __init__(self, loop, job_lease_s, now):
        self.loop, self.job_lease_s, self.now = loop, job_lease_s, now
        self.round, self.phase, self.paused, self.labeling_since = 0, "collecting", False, 0
        self.policy, self.policies = 0, 0
        self.rollouts = []  # of each, the states that no expert drove
        self.selected_through = 0
        self.collected = set()  # episodes
        self.driven, self.labels, self.skips = 0, {}, set()
        self.queue, self.jobs, self.job = [], {}, None

    # Rounds

    def answered(self, state):
        return any(answer[0] == state for answer in (*self.labels, *self.skips))

    def selectable(self, states):
        return [state for state in states if not self.answered(state) and not self.entry(state)]

    def states(self, after=0, through=None):
        return [state for states in self.rollouts[after:through] for state in states]

    def unseen(self, through=None):
        return self.states(self.selected_through, through)

    def rows(self):
        return self.driven + len(self.labels)

    def awaited(self):
        return [entry for entry in self.open_entries() if not entry.requested]

    def start_job(self, kind):
        self.job = self.jobs[len(self.jobs) + 1] = Job(len(self.jobs) + 1, kind, self.now, len(self.rollouts))

    def open_phase(self, phase):
        self.phase, self.job = phase, None
        self.queue = [entry for entry in self.open_entries() if entry.requested]

    def open_collecting(self):
        self.open_phase("collecting")
        self.collected = set()

    def open_training(self):
        if not self.rows():
            return self.open_collecting()
        self.open_phase("training")
        self.start_job("train")

    def open_labeling(self, states, through):
        self.queue += [Entry(state, requested=False) for state in states]
        self.phase, self.job, self.selected_through, self.labeling_since = "labeling", None, through, self.now
        if not self.awaited():
            self.open_training()

    def end_phase(self):
        if self.phase != "collecting" or not self.selectable(self.unseen()):
            self.open_training()
        elif self.loop["select"] == "all":
            self.open_labeling(self.selectable(self.unseen()), len(self.rollouts))
        else:
            self.start_job("select")

    def proceed(self):
        """Does what the server does by itself. The test calls this after each step."""
        if self.job and self.job.state == "running" and self.job.due <= self.now:
            self.fail_job(interrupted=False)
        if self.phase == "collecting":
            over = len(self.collected) >= self.loop["rollouts_per_round"]
        else:
            over = not self.awaited() or self.now >= self.labeling_since + self.loop["label_deadline"]
        if over and not self.paused and not self.job:
            self.end_phase()

    def upload(self, name, steps, demonstration, policy, episode):
        self.rollouts.append([] if demonstration else [(name, step) for step in range(steps)])
        self.driven += steps * demonstration
        if not demonstration and (policy is None or policy >= self.policy - self.loop["max_policy_lag"]):
            self.collected.add(episode or name)

    def advance(self):
        if self.job and self.job.state != "failed":
            return CONFLICT
        if not self.job and self.phase == "collecting" and not self.rows() and not self.selectable(self.unseen()):
            return CONFLICT
        self.end_phase()
        return OK

    def set_paused(self, paused):
        if self.paused and not paused:
            self.labeling_since = self.now
        self.paused = paused

    def cancel_job(self):
        if self.job and self.job.state != "failed":
            self.job.state = "cancelled"

    def roll_back(self, version):
        if version != self.policy:
            self.policy = version
            self.cancel_job()
            self.open_collecting()

    def push_policy(self):
        self.policy = self.policies = self.policies + 1
        if self.phase == "training":
            self.cancel_job()
            self.open_training()

    # Claims

    def entry(self, state):
        return next((entry for entry in self.queue if entry.state == state), None)

    def open_entries(self):
        return sorted((entry for entry in self.queue if not entry.settled), key=lambda entry: not entry.requested)

    def grant(self, entries, expert, prefetch):
        for entry in entries:
            entry.holder, entry.expires, entry.prefetch = expert, self.now + self.loop["lease_seconds"], prefetch
        return [entry.state for entry in entries]

    def claim(self, expert, count, prefetch):
        free = [entry for entry in self.open_entries() if entry.expires <= self.now][:count]
        if not free and not prefetch:
            free = [entry for entry in self.open_entries() if entry.prefetch][-count:]
        return self.grant(free, expert, prefetch)

    def last_held_by(self, expert):
        return [entry for entry in self.open_entries() if entry.holder == expert]

    def claims(self, expert):
        return [entry.state for entry in self.last_held_by(expert) if entry.expires > self.now]

    def renew(self, expert):
        """A lease that has lapsed comes back, unless somebody else has taken its state."""
        return [self.grant([entry], expert, entry.prefetch)[0] for entry in self.last_held_by(expert)]

    def release(self, expert):
        for entry in self.last_held_by(expert):
            entry.holder, entry.expires = None, 0

    def request(self, state):
        if not (entry := self.entry(state)):
            self.queue.append(Entry(state, requested=True))
        elif entry.settled:
            entry.settled, entry.requested = False, True

    def answer(self, expert, state, action):
        """A skip, if there is no action."""
        if action is None:
            self.skips.add((state, expert))
        else:
            self.labels[state, expert] = action
        if entry := self.entry(state):
            entry.settled, entry.holder, entry.expires = True, None, 0

    def undo(self, expert, state):
        had = (state, expert) in self.skips or (state, expert) in self.labels
        self.skips.discard((state, expert))
        self.labels.pop((state, expert), None)
        if had and (entry := self.entry(state)) and entry.settled and not self.answered(state):
            entry.settled = False
            self.grant([entry], expert, prefetch=False)

    # Jobs

    def lease(self, worker):
        job = self.job
        if not job or job.state != "queued" or job.due > self.now:
            return None
        job.state, job.attempt, job.worker, job.due = "running", job.attempt + 1, worker, self.now + self.job_lease_s
        return job.id, job.attempt, job.kind

    def standing(self, worker, job_id, attempt):
        """Whether an attempt is "running" or "done". None if the server must refuse to hear of it."""
        job = self.jobs[job_id]
        return (
            job.state if (job.worker, job.attempt) == (worker, attempt) and job.state in ("running", "done") else None
        )

    def extend_lease(self):
        if self.job and self.job.state == "running":
            self.job.due = self.now + self.job_lease_s

    def fail_job(self, interrupted):
        job = self.job
        job.failures += not interrupted
        job.state = "failed" if job.failures == MAX_FAILURES else "queued"
        if job.state == "queued":
            job.due = self.now + (0 if interrupted else BACK_OFF_S[job.failures - 1])

    def end_selection(self, states):
        self.job.state = "done"
        ranked = dict.fromkeys(states + self.unseen(self.job.rollouts))
        self.open_labeling(self.selectable(ranked)[: self.loop["labels_per_round"]], self.job.rollouts)

    def end_training(self):
        self.job.state = "done"
        self.policy = self.policies = self.policies + 1
        self.round += 1
        self.open_collecting()

    def status(self):
        job = self.job
        return {
            "round": self.round,
            "phase": self.phase,
            "policy": self.policy or None,
            "paused": self.paused,
            "blocked": bool(job and job.state == "failed"),
            "rollouts": len(self.rollouts),
            "labels": self.rows(),
            "queued": len(self.open_entries()),
            "collected": len(self.collected),
            "job": job and (job.id, job.kind, job.state, job.attempt, job.failures),
        }
