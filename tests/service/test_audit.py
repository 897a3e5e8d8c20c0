import csv
import io
import json
import re
from pathlib import Path

from api_description import OPERATIONS
from harness import Api, rollout, vector_spec

HOSTILE = ['=HYPERLINK("x")', '"} 1 dirk_fake{a="\\', "'); DROP TABLE log;--", "%s%n $(id)", "\u202e<script>"]


def entries(server, query=""):
    return server.operator.get(f"/audit{query}")["entries"]


def test_each_write_that_is_for_operators_alone_leaves_one_entry(scenario):
    task = scenario(promote="manual", rollouts_per_round=100)
    task.upload("a")
    task.answer(("a", 0))
    operator, state = task.server.user("operator-1", "operator"), {"rollout": "a", "step": 0}
    tour = [
        ("POST", "/tokens", {"name": "x", "role": "robot"}),
        ("DELETE", "/tokens/6", None),
        ("POST", "/invitations", {"name": "x", "role": "expert"}),
        ("PUT", "/tasks/t", task.spec),
        ("POST", "/tasks/t/pause", None),
        ("POST", "/tasks/t/resume", None),
        ("POST", "/tasks/t/advance", None),
        ("POST", "/tasks/t/answers", {"answers": [state | {"action": [0]}]}),
        ("POST", "/tasks/t/reviews", state),
        ("POST", "/tasks/t/withdrawals", {"expert": "expert-1"}),
        ("DELETE", "/tasks/t/withdrawals/1", None),
        ("POST", "/tasks/t/queue", {"states": [state] * 500}),
        ("PATCH", "/tasks/t/rollouts/a", {"success": True}),
        ("POST", "/tasks/t/policies?format=x", b"weights"),
        ("DELETE", "/tasks/t/policies/candidate", None),
        ("PUT", "/tasks/t/policies/current", {"version": 1}),
        ("POST", "/tasks/t/pins", {"robot": "robot-1", "policy": 1}),
        ("POST", "/tasks/t/labels", {"labels": [state | {"action": [0], "expert": "expert-2"}]}),
        ("POST", "/tasks/t/prune", {"before": 0}),
        ("DELETE", "/tasks/t/rollouts/a", None),
        ("DELETE", "/tasks/t", None),
        ("GET", "/backup", None),
    ]
    for (method, path), operation in OPERATIONS.items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", path) + r"(\?.*)?"
        if method != "GET" and operation["x-roles"] == ["operator"]:
            assert any(verb == method and re.fullmatch(pattern, "/api/v1" + url) for verb, url, _ in tour), path
    known = entries(task.server)[0]["id"]
    for number, (method, path, body) in enumerate(tour, 1):
        operator.ok(method, path, body)
        newest = entries(task.server)[0]
        expected = (known + number, "operator-1", "t" if path.startswith("/tasks") else None)
        assert (newest["id"], newest["operator"], newest["task"]) == expected, path

    details = {entry["action"]: entry["details"] for entry in entries(task.server)[: len(tour)]}
    assert len(details) == len(tour)
    assert details["token.revoke"] == {"id": 6, "name": "x", "role": "robot"}
    assert details["rollout.judge"] == {"rollout": "a", "success": True}
    assert details["policy.push"] == {"format": "x", "version": 1}
    assert re.fullmatch(r"\(\d+ bytes\)", details["queue.add"]["states"])
    documented = (Path(__file__).parents[2] / "docs/access.md").read_text()
    assert [action for action in details if f"`{action}`" not in documented] == []


def test_refusals_reads_and_the_daily_work_leave_none(scenario):
    task = scenario()
    before = entries(task.server)
    assert task.advance().status == 409
    task.upload("a", robot=task.operator)
    task.answer(("a", 0), expert=task.operator)
    task.operator.post("/tasks/t/prune", {"before": 1e10, "dry_run": True})
    task.expert.post("/session")
    assert entries(task.server) == before


def test_the_command_filters_and_pages(scenario):
    task = scenario()
    task.operator.post("/tasks/t/pause")
    lines = task.server.cli("audit", "--task", "t").stdout.splitlines()
    assert [line.split()[5] for line in lines[1:]] == ["task.pause", "task.save"]
    assert json.loads(task.server.cli("audit", "--all", "--limit", 2, "--json").stdout)["entries"] == entries(
        task.server
    )


def test_no_secret_reaches_a_log_or_a_command_line(server):
    api = server.operator
    robot, code = server.user("robot-1", "robot"), server.invitation("operator-1", "operator").split("=")[1]
    cookie = Api(server, code).ok("POST", "/session").headers["Set-Cookie"]
    api.put("/tasks/t", vector_spec(learner={"updates": 10, "members": 1}))
    robot.put("/tasks/t/rollouts/a", rollout(expert=True))
    api.post("/tasks/t/advance")
    api.until("t", policy=1)
    [worker] = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    visible = [
        Path(f"/proc/{worker}/cmdline").read_bytes(),
        server.log().encode(),
        Api(server, robot.token + "0").call("GET", "/tasks").body,
        *(
            api.ok("GET", path, root=True).body
            for path in ("/metrics", "/api/v1/audit", "/api/v1/jobs/1", "/api/v1/backup")
        ),
    ]
    secret = re.compile(rb"dirk_[0-9a-f]{48}")
    assert secret.search(cookie.encode()) and secret.search(robot.token.encode())
    assert [text for text in visible if secret.search(text)] == []


def test_hostile_names_stay_text(scenario):
    task = scenario(vector_spec(2) | {"action": {"type": "continuous", "size": 1, "names": [HOSTILE[0]]}})
    for step, name in enumerate(HOSTILE):
        user = task.server.user(name, "operator")
        task.upload(f"r{step}", robot=user)
        task.answer(("r0", step), expert=user)
        user.post("/tasks/t/resume")
        assert user.call("PUT", "/tasks/" + "".join(f"%{byte:02x}" for byte in name.encode()), task.spec).status == 422
    assert task.robot.call("PUT", "/tasks/t/rollouts/-1-2", rollout()).status == 422
    assert task.operator.call("POST", "/tokens", {"name": "x\x1b[2J\ny", "role": "robot"}).status == 422

    assert [row[2] for row in task.rows()] == HOSTILE
    assert [entry["operator"] for entry in entries(task.server, "?task=t")][-2::-1] == HOSTILE
    table = list(csv.reader(io.StringIO(task.operator.ok("GET", "/tasks/t/dataset?format=csv").body.decode())))
    assert [row[2].removeprefix("'") for row in table[1:]] == HOSTILE
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in table for cell in row)
    metrics = task.operator.ok("GET", "/metrics", root=True).body.decode().splitlines()
    assert all(re.fullmatch(r'# .*|dirk_\w+\{(\w+="[\w{}/]+",?)+\} [\d.e+-]+', line) for line in metrics)
    assert "\u202e" not in task.server.cli("audit").stdout
    assert task.server.log() == ""
