"""A task that a test moves through its rounds over the API, playing robot, expert and worker, while a page watches."""

from harness import rollout, vector_spec

HTML = '<img src=x onerror="reportError(1)"><b>&amp;'


class Loop:
    name = "arm"
    path = "/tasks/arm"

    def __init__(self, start_server, spec=None, **loop):
        self.server = server = start_server("--launcher", "none")
        self.api = server.operator
        self.api.put(self.path, (spec or vector_spec()) | {"loop": {"labels_per_round": 3, **loop}})
        self.robot = server.user("robot-1", "robot")
        self.expert = server.user("expert-1", "expert")
        self.worker = server.user("worker-1", "worker")
        self.uploads = 0

    @property
    def status(self):
        return self.api.status(self.name)

    def upload(self, robot=None, **more):
        self.uploads += 1
        name = f"run-{self.uploads}"
        (robot or self.robot).put(f"{self.path}/rollouts/{name}", rollout(start=20 * self.uploads, **more))
        return name

    def drive(self, policy, successes, failures=0, robot=None):
        """Episodes of 20 steps, whose returns are a little over 20 for a success and 5 for a failure."""
        for index in range(successes + failures):
            reward = [(1 if index < successes else 0.25) + index / 1000] * 20
            self.upload(robot, policy=policy, success=index < successes, reward=reward)

    def lease(self):
        job = self.worker.post("/jobs/lease", {"wait": 30})["job"]
        assert job, self.status
        return job

    def report(self, job, route, body):
        return self.worker.post(f"/jobs/{job['id']}/{route}?attempt={job['attempt']}", body)

    def select(self):
        self.report(self.lease(), "selection", {"states": []})  # the server makes up the shortfall

    def label(self, count=100, expert=None, **more):
        expert = expert or self.expert
        claims = expert.post(f"{self.path}/claims", {"count": count})["claims"]
        labels = [{"rollout": c["rollout"], "step": c["step"], "action": [0.75], "seconds": 6, **more} for c in claims]
        expert.post(f"{self.path}/labels", {"labels": labels})

    def train(self, job=None, loss=0.5):
        job = job or self.lease()
        self.report(job, "heartbeat", {"metrics": {"loss": loss}})
        route = f"/jobs/{job['id']}/policy?attempt={job['attempt']}&format=onnx"
        return self.worker.ok("POST", route, b"trained", kind="application/octet-stream").json()["version"]

    def round(self, loss=0.5):
        """Ends collecting, and does the rest of the round."""
        self.api.post(f"{self.path}/advance")
        job = self.lease()
        if job["kind"] == "select":
            self.report(job, "selection", {"states": []})
            self.label()
            job = None
        return self.train(job, loss)

    def publish(self, content=b"weights"):
        reply = self.api.ok("POST", f"{self.path}/policies?format=onnx", content, kind="application/octet-stream")
        return reply.json()["version"]

    def open(self, sign_in, section="", **options):
        return open_as_operator(sign_in, self.server, self.path + section, **options)

    def summary(self, name):
        return self.api.get(f"{self.path}/rollouts?id={name}")["rollouts"][0]


def open_as_operator(sign_in, server, route, **options):
    return sign_in(server, "operator-1", "operator", route, **options)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def downloaded(link):
    with link.page.expect_download() as download:
        link.click()
    return download.value.suggested_filename, download.value.path().read_bytes()
