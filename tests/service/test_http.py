import http.client
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Api, vector_spec


def test_pages_are_served_without_a_token_under_a_content_policy(server):
    browser = Api(server, None)
    page = browser.ok("GET", "/", root=True)
    assert page.headers["Content-Type"].startswith("text/html")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert browser.call("GET", "/", root=True, headers={"If-None-Match": page.headers["ETag"]}).status == 304
    assert browser.call("GET", "/../schema/openapi.yaml", root=True).status == 404


def test_odd_paths_and_queries_are_refused_by_name(scenario):
    api = scenario().operator
    for name in ("a%2Fb", "t%00x", "..", "-x", "%ff", "x" * 129, "%C3%A9"):
        assert api.call("PUT", f"/tasks/{name}", vector_spec()).status == 422, name
    assert [task["name"] for task in api.get("/tasks")["tasks"]] == ["t"]
    assert api.get("/tasks/%74")["name"] == "t"
    for query, named in (("wait=x", "wait"), ("wait=-1", "wait"), ("aftr=1", "aftr"), ("after=1&after=2", "twice")):
        assert named in api.call("GET", f"/tasks/t?{query}").detail
    wrong_method = api.call("DELETE", "/tasks/t/labels")
    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "POST")
    assert api.call("GET", "/nothing").status == 404


def test_json_from_windows_tools_reads_the_same(server):
    text = json.dumps(vector_spec(), indent=2).replace("\n", "\r\n")
    reply = server.operator.ok("PUT", "/tasks/t", text.encode("utf-8-sig"), kind="application/x-www-form-urlencoded")
    assert reply.json()["spec"] == vector_spec()


def test_a_refusal_reaches_a_client_that_is_still_sending(scenario):
    task = scenario()
    body = b" " * (65 << 20)
    assert task.robot.call("PUT", "/tasks/t/rollouts/a", body).status == 413
    assert task.expert.call("PUT", "/tasks/t/rollouts/a", body).status == 403
    assert Api(task.server, None).call("PUT", "/tasks/t/rollouts/a", body).status == 401


def test_a_status_poll_answers_at_a_change_or_when_its_time_is_up(scenario):
    task = scenario()
    [revision] = task.status("revision")
    assert task.robot.get(f"/tasks/t?after={revision}&wait=0.05")["revision"] == revision
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(task.expert.get, f"/tasks/t?after={revision}&wait=50")
        task.upload("a", expert=True)
        assert waiting.result(30)["counts"]["rollouts"] == 1


def read_event(stream):
    fields = {}
    while line := stream.readline().decode().rstrip("\n"):
        key, _, value = line.partition(": ")
        fields[key] = value
    return (fields["event"], json.loads(fields["data"])) if "event" in fields else read_event(stream)


def test_events_follow_a_task_and_the_whole_server(scenario):
    task = scenario()
    streams = []
    for query in ("?task=t", ""):
        connection = http.client.HTTPConnection("127.0.0.1", task.server.port, timeout=30)
        connection.request("GET", f"/api/v1/events{query}", headers={"Authorization": f"Bearer {task.server.token}"})
        streams.append(connection.getresponse())
    assert [read_event(stream) for stream in streams] == [("status", task.status()), ("change", {})]
    task.upload("a", expert=True)
    assert [read_event(stream) for stream in streams] == [("status", task.status()), ("change", {})]
    assert task.operator.call("GET", "/events?task=other").status == 404
    task.server.stop()  # with the streams still open


@pytest.fixture
def metrics(scenario):
    task = scenario()
    task.upload("a", expert=[True] * 10 + [False] * 10)
    return task.robot.ok("GET", "/metrics", root=True).body.decode()


def test_metrics_give_the_tasks_counts(metrics):
    assert {
        'dirk_steps_total{task="t"} 20',
        'dirk_labels{task="t"} 10',
        'dirk_expert_seconds_total{task="t"} 0.5',
        'dirk_phase{task="t",phase="collecting"} 1',
        'dirk_jobs{task="t",kind="select",state="queued"} 1',
        'dirk_http_requests_total{method="POST",route="/api/v1/tokens",code="2xx"} 3',
    } <= set(metrics.splitlines())


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_metrics_pass_promtool(metrics):
    result = subprocess.run(["promtool", "check", "metrics"], input=metrics, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
