"""How dirk finds a server, and what it does when the connection misbehaves."""

import http.server
import json
import signal
import subprocess
import threading

import pytest
from harness import BUILD, Server, rollout, vector_spec


def dirk(env, *words):
    return subprocess.run([BUILD / "dirk", *map(str, words)], env=env, capture_output=True, text=True, timeout=120)


def whoami(env, *flags):
    result = dirk(env, "whoami", "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def failure(env, *words):
    result = dirk(env, *words)
    assert result.returncode == 1, result.stdout
    return result.stderr


class Scripted(http.server.BaseHTTPRequestHandler):
    """Answers each request with the next of the server's `replies`: raw bytes, or a function that writes them."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, body))
        reply = self.server.replies.pop(0)
        reply(self.wfile) if callable(reply) else self.wfile.write(reply)

    do_GET = do_PUT = do_POST = answer


def reply(status, body=b"{}", length=None, header="X: y"):
    return f"HTTP/1.0 {status} X\r\n{header}\r\nContent-Length: {length or len(body)}\r\n\r\n".encode() + body


@pytest.fixture
def mock(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Scripted) as mock:
        mock.requests, mock.replies = [], []
        mock.url = f"http://127.0.0.1:{mock.server_port}"
        mock.env = Server(tmp_path).env | {"DIRK_URL": mock.url, "DIRK_TOKEN": "secret"}
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def test_it_finds_the_local_server_with_no_set_up(server):
    assert whoami(server.env)["url"] == server.url
    assert whoami(server.env, "--url", server.url + "/")["role"] == "operator"
    assert whoami(server.env | {"DIRK_TOKEN": server.user("robot-1", "robot").token})["name"] == "robot-1"
    server.stop()
    assert "no dirkd is running" in failure(server.env, "whoami")


def test_the_data_folder_chooses_among_servers(server, tmp_path):
    other = Server(tmp_path)
    other.env = server.env
    other.start()
    try:
        assert str(other.data) in failure(server.env, "whoami")
        assert whoami(server.env | {"DIRK_DATA": str(other.data)})["url"] == other.url
        assert whoami(server.client_env(), "--data", other.data)["url"] == other.url
    finally:
        other.stop()


def test_the_local_token_goes_to_no_other_address(server, mock):
    for flags in ([], ["--data", server.data]):
        assert "no token for" in failure(server.env, "whoami", "--url", mock.url, *flags)
    assert mock.requests == []


def test_tokens_are_trimmed_and_never_break_a_header(server, mock, tmp_path):
    token = server.user("robot-1", "robot").token
    (tmp_path / "token").write_bytes(f" {token}\r\n".encode())
    assert whoami(server.client_env(), "--token-file", tmp_path / "token")["name"] == "robot-1"
    assert whoami(server.client_env(f"\t{token}\n"))["name"] == "robot-1"
    message = failure(mock.env | {"DIRK_TOKEN": "secret\r\nX-Other: 1"}, "whoami")
    assert "one word" in message and "secret" not in message
    (tmp_path / "token").write_text("")
    assert "the token is empty" in failure(mock.env, "whoami", "--token-file", tmp_path / "token")
    assert mock.requests == []


def test_a_bad_address_is_named(mock):
    for url in (mock.url.removeprefix("http://"), mock.url + "/#invite=code", "http://"):
        assert "must look like http://HOST:PORT" in failure(mock.env, "whoami", "--url", url)


def test_loopback_passes_by_a_proxy(server, mock):
    assert whoami(server.client_env() | {"http_proxy": mock.url, "all_proxy": mock.url, "no_proxy": ""})
    assert mock.requests == []


def test_a_request_waits_for_a_restart(server):
    server.stop()
    assert f"cannot reach the server at {server.url}" in failure(server.client_env(), "whoami", "--retry", 0)
    command = [BUILD / "dirk", "tokens", "create", "robot-1", "robot", "--retry", "60"]
    with subprocess.Popen(command, env=server.client_env(), stdout=subprocess.PIPE, text=True) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        server.start()
        assert whoami(server.client_env(process.stdout.read()))["name"] == "robot-1"


def test_an_upload_is_repeated_unchanged(mock, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(rollout()))
    mock.replies = [b"", reply(503), reply(502, b"<html>"), reply(200, b'{"id": "a", "steps": 20}')]
    assert "20 steps" in dirk(mock.env, "rollouts", "upload", "t", tmp_path / "a.json", "--retry", 60).stdout
    assert len(mock.requests) == 4
    assert {(path, body) for _, path, _, body in mock.requests} == {
        ("/api/v1/tasks/t/rollouts/a", (tmp_path / "a.json").read_bytes())
    }
    assert "Expect" not in mock.requests[0][2]


def test_a_request_that_would_act_twice_is_sent_once(mock):
    mock.replies = [b""]
    failure(mock.env, "advance", "t", "--retry", 60)
    assert len(mock.requests) == 1


def test_a_redirect_is_reported_and_not_followed(mock):
    mock.replies = [reply(301, header=f"Location: {mock.url}/elsewhere")]
    assert f"HTTP 301, and points to {mock.url}/elsewhere" in failure(mock.env, "whoami")
    assert len(mock.requests) == 1


def test_a_large_upload_hears_why_it_is_refused(server, tmp_path):
    server.operator.put("/tasks/t", vector_spec())
    (tmp_path / "large").write_bytes(bytes(20 << 20))
    env = server.client_env(server.user("expert-1", "expert").token)
    assert "role expert" in failure(env, "policies", "push", "t", tmp_path / "large", "--format", "onnx")


def test_a_broken_or_interrupted_download_leaves_the_old_file(mock, tmp_path):
    output = tmp_path / "data.jsonl"
    output.write_text("old")
    mock.replies = [reply(200, b"half", length=100)]
    assert "lost the server" in failure(mock.env, "datasets", "get", "t", "--output", output, "--retry", 60)

    started, ended = threading.Event(), threading.Event()
    mock.replies = [lambda file: (file.write(reply(200, b"half", length=100)), started.set(), ended.wait(60))]
    with subprocess.Popen([BUILD / "dirk", "datasets", "get", "t", "--output", output], env=mock.env) as process:
        assert started.wait(60)
        process.send_signal(signal.SIGINT)
    ended.set()
    assert process.returncode == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("data.jsonl", "old")]
