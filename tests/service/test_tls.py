import contextlib
import http.client
import json
import re
import socket
import ssl
import subprocess

import pytest
from harness import BUILD, Server, rollout, vector_spec


@pytest.fixture
def secure(start_server):
    return start_server("--tls")


def dirk(server, url, *words):
    env = server.client_env() | {"DIRK_URL": url}
    return subprocess.run([BUILD / "dirk", *words, "--retry", "0"], env=env, capture_output=True, text=True, timeout=60)


def test_a_whole_round_runs_over_tls_with_the_launched_worker(secure):
    api = secure.operator
    api.put("/tasks/t", vector_spec(learner={"updates": 5}))
    api.put("/tasks/t/rollouts/a", rollout(30_000, expert=True))
    api.post("/tasks/t/advance")
    api.until("t", policy=1)
    found = subprocess.run([BUILD / "dirk", "tasks", "list", "--json"], env=secure.env, capture_output=True, check=True)
    assert '"t"' in found.stdout.decode()


def test_only_the_right_pin_is_trusted(secure, start_server):
    other = start_server("--tls")
    address, _, pin = secure.client_url.partition("#pin=")
    assert dirk(secure, secure.client_url, "tasks", "list").returncode == 0
    assert dirk(secure, f"{address}/#pin={pin}", "tasks", "list").returncode == 0
    for url, named in [
        (address, "use the URL with the pin"),
        (f"{address}#pin={other.client_url.partition('#pin=')[2]}", "another key than the pin"),
        (f"{address}#pin={pin[:-2]}", "43 characters"),
        (f"{address.replace('https', 'http')}#pin={pin}", "must start with https"),
    ]:
        result = dirk(secure, url, "tasks", "list")
        assert (result.returncode, named in result.stderr) == (1, True), result.stderr


def test_the_pin_outlives_restarts_and_certificates(secure):
    url, certificate = secure.client_url, (secure.data / "tls.crt").read_text()
    assert (secure.data / "tls.key").stat().st_mode & 0o777 == 0o600
    secure.stop()
    assert (secure.start().client_url, (secure.data / "tls.crt").read_text()) == (url, certificate)
    secure.stop()
    (secure.data / "tls.crt").unlink()
    assert secure.start().client_url == url
    assert (secure.data / "tls.crt").read_text() != certificate


def test_cookies_are_secure_and_links_carry_no_pin(secure):
    link = json.loads(secure.cli("invite", "expert-1", "--json").stdout)["url"]
    assert link.startswith(secure.url + "/") and "pin=" not in link
    cookie = secure.user("expert-2", "expert").ok("POST", "/session").headers["Set-Cookie"]
    assert "; Secure" in cookie


def test_a_handshake_that_never_ends_is_cut_off(secure):
    hello = b"\x01" + (16_000_000).to_bytes(3, "big") + bytes(16_000 - 4)
    records = [b"\x16\x03\x01" + (16_000).to_bytes(2, "big") + part for part in [hello] + [bytes(16_000)] * 7]
    with socket.create_connection(("127.0.0.1", secure.port), timeout=30) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(b"".join(records))
            assert connection.recv(1) in (b"", b"\x15")  # the end, or an alert


def test_the_longest_head_passes_with_a_large_body(secure):
    secure.operator.put("/tasks/t", vector_spec(loop={"rollouts_per_round": 9}))
    api = secure.user("robot-1", "robot")
    for name in "ab":
        api.ok("PUT", f"/tasks/t/rollouts/{name}", rollout(20_000), headers={"Padding": "x" * 28_000})


def test_plain_http_gets_no_answer(secure):
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        connection = http.client.HTTPConnection("127.0.0.1", secure.port, timeout=30)
        connection.request("GET", "/healthz")
        connection.getresponse()


def test_an_operators_own_certificate_is_served_and_a_wrong_key_refused(secure, start_server, tmp_path):
    certificate, key = secure.data / "tls.crt", secure.data / "tls.key"
    own = Server(tmp_path, "--tls-cert", certificate, "--tls-key", key)
    own.certificate = certificate
    try:
        own.start().cli("tasks", "list")
        assert ssl.get_server_certificate(("127.0.0.1", own.port)).split() == certificate.read_text().split()
    finally:
        own.stop()
    other_key = start_server("--tls").data / "tls.key"
    for flags, named in [
        (["--tls-cert", certificate, "--tls-key", other_key], "must be a certificate and its unencrypted key"),
        (["--tls-cert", certificate], "each needs the other"),
        (["--tls-cert", tmp_path / "none", "--tls-key", key], "cannot open"),
    ]:
        command = [BUILD / "dirkd", "--data", tmp_path / "d", "--listen", "127.0.0.1:0", *flags]
        result = subprocess.run(command, env=own.env, capture_output=True, text=True, timeout=30)
        assert result.returncode != 0 and re.search(named, result.stderr), result.stderr
