import http.client
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import openapi_spec_validator
import pytest
from api_description import DESCRIPTION, OPERATIONS
from harness import BUILD, Api, vector_spec

ROLES = ("operator", "expert", "robot", "worker")


def allowed_roles(operation):
    return {*operation["x-roles"], "operator"} if operation["x-roles"] else set()


def test_the_api_description_is_valid_and_matches_the_route_table():
    openapi_spec_validator.validate(DESCRIPTION)
    lines = subprocess.check_output([BUILD / "dirkd", "--routes"], text=True).splitlines()
    table = {(method, path): set(roles) for method, path, *roles in map(str.split, lines)}
    assert table == {key: allowed_roles(operation) for key, operation in OPERATIONS.items()}


def test_every_route_admits_only_its_roles(server):
    callers = {role: server.user(role, role) for role in ROLES}
    strangers = [Api(server, None), Api(server, "wrong"), Api(server, server.token + "0")]
    for (method, path), operation in OPERATIONS.items():
        roles, url = allowed_roles(operation), re.sub(r"\{\w+\}", "999", path)
        for stranger in strangers:
            assert stranger.call(method, url, root=True).status == (401 if roles else 200), (method, path)
        for role, caller in callers.items():
            status = caller.call(method, url + "?unknown=1", root=True).status
            assert status in ((404, 422) if role in roles or not roles else (403,)), (method, path, role)


def sign_in(server, secret):
    reply = Api(server, secret).call("POST", "/session")
    return reply, {"Cookie": reply.headers.get("Set-Cookie", "").split(";")[0]}


def test_an_invitation_signs_one_browser_in(server):
    code = server.invitation("<b>expert-1</b>").split("=")[1]
    assert Api(server, code).call("GET", "/tasks").status == 401
    with ThreadPoolExecutor(4) as pool:
        attempts = sorted(pool.map(lambda _: sign_in(server, code), range(4)), key=lambda pair: pair[0].status)
    assert [reply.status for reply, _ in attempts] == [200, 401, 401, 401]
    reply, cookie = attempts[0]
    assert {"HttpOnly", "SameSite=Strict"} <= set(reply.headers["Set-Cookie"].split("; "))

    browser = Api(server, None)
    assert browser.ok("GET", "/session", headers=cookie).json() == {"name": "<b>expert-1</b>", "role": "expert"}
    assert browser.call("DELETE", "/session", headers=cookie).status == 403  # as another site would send it
    browser.ok("DELETE", "/session", headers=cookie | {"Dirk-Page": "1"})
    assert browser.call("GET", "/session", headers=cookie).status == 401


def test_signing_out_leaves_a_pasted_token_working(server):
    _, cookie = sign_in(server, server.token)
    Api(server, None).ok("DELETE", "/session", headers=cookie | {"Dirk-Page": "1"})
    assert server.operator.get("/session")["role"] == "operator"


def test_revoking_ends_long_polls_and_event_streams(scenario):
    task = scenario()
    [token] = [token for token in task.operator.get("/tokens")["tokens"] if token["name"] == "expert-1"]
    stream = http.client.HTTPConnection("127.0.0.1", task.server.port, timeout=30)
    stream.request("GET", "/api/v1/events?task=t", headers={"Authorization": f"Bearer {task.expert.token}"})
    events = stream.getresponse()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(task.expert.call, "POST", "/tasks/t/claims", {"wait": 50})
        task.operator.ok("DELETE", f"/tokens/{token['id']}")
        assert waiting.result(30).status == 401
    assert events.read().count(b"event: status") == 1


def test_a_token_that_is_revoked_in_mid_request_gets_nothing_more(scenario):
    task = scenario(vector_spec(200))
    task.robot.put(
        "/tasks/t/rollouts/a", {"observation": {"state": [[0.1] * 200] * 9000}, "action": [0] * 9000, "expert": True}
    )
    token = task.operator.post("/tokens", {"name": "leaving", "role": "operator"})
    headers = {"Authorization": f"Bearer {token['token']}"}
    upload, download = (http.client.HTTPConnection("127.0.0.1", task.server.port, timeout=30) for _ in range(2))
    body = b'{"name": "another", "role": "operator"}'
    upload.request("POST", "/api/v1/tokens", body[:5], headers | {"Content-Length": str(len(body))})
    download.request("GET", "/api/v1/tasks/t/dataset", headers=headers)
    rows = download.getresponse()
    task.operator.ok("DELETE", f"/tokens/{token['id']}")
    upload.send(body[5:])
    assert upload.getresponse().status == 401
    with pytest.raises(http.client.IncompleteRead):
        rows.read()


def test_secrets_are_stored_only_as_hashes(server):
    secrets = [server.user("robot-1", "robot").token, server.invitation("expert-1").split("=")[1], server.token]
    listing = server.operator.ok("GET", "/tokens").body
    server.stop()
    stored = b"".join(file.read_bytes() for file in server.data.glob("dirk.db*")) + server.log().encode() + listing
    assert b"robot-1" in stored
    assert not any(secret.encode() in stored for secret in secrets)
    assert {path.stat().st_mode & 0o077 for path in (server.data, *server.data.iterdir())} == {0}


def test_the_operator_token_is_replaced_by_deleting_its_file(server):
    old = server.token
    assert server.operator.call("DELETE", "/tokens/1").status == 409
    server.stop()
    assert server.start().token == old
    server.stop()
    (server.data / "operator.token").unlink()
    assert server.start().token != old
    assert Api(server, old).call("GET", "/tasks").status == 401


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"name": "x"}, "role: is required"),
        ({"name": "", "role": "robot"}, "name"),
        ({"name": "two\nlines", "role": "robot"}, "name"),
        ({"name": "x", "role": "admin"}, "operator, expert, robot, worker"),
        ({"name": "x", "role": "robot", "rolle": 1}, "rolle: unknown field"),
    ],
)
def test_a_bad_token_request_names_its_field(server, body, named):
    assert named in server.operator.call("POST", "/tokens", body).detail
    assert len(server.operator.get("/tokens")["tokens"]) == 1


def test_every_route_refuses_a_cookie_that_another_site_sent(server):
    _, cookie = sign_in(server, server.token)
    browser = Api(server, None)
    for (method, path), operation in OPERATIONS.items():
        url = re.sub(r"\{\w+\}", "999", path)
        forgeries = [{"Sec-Fetch-Site": site, "Dirk-Page": "1"} for site in ("same-site", "cross-site")]
        for forged in forgeries + [{}] * (method != "GET") if operation["x-roles"] else []:
            assert browser.call(method, url, headers=cookie | forged, root=True).status == 403, (method, path, forged)
        preflight = browser.call("OPTIONS", url, headers={"Origin": "http://127.0.0.1:1"}, root=True)
        assert not any(name.lower().startswith("access-control") for name in preflight.headers)
    browser.ok("GET", "/tasks", headers=cookie | {"Sec-Fetch-Site": "same-origin"})
