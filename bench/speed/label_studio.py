"""The real Label Studio, as `label-studio start` runs it on SQLite, driven through its documented API."""

import http.client
import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from . import states
from .session import check, peer_python, timed

PATIENCE_S = 1800
# One text for the whole action is the least that it can be asked to store.
LABEL_CONFIG = '<View><Text name="state" value="$state"/><TextArea name="action" toName="state"/></View>'
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}


def annotation(state: Any) -> dict[str, Any]:
    text = json.dumps(states.answer(np.array(state)).tolist())
    return {"result": [{"from_name": "action", "to_name": "state", "type": "textarea", "value": {"text": [text]}}]}


class LabelStudio:
    def __init__(self, port: int, token: str) -> None:
        self.port = port
        self.headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        """On a new connection: on a kept one, its server's replies wait 40 ms for a delayed acknowledgement."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        try:
            connection.request(method, path, body, self.headers)
            reply = connection.getresponse()
            content = reply.read()
        finally:
            connection.close()
        check(reply.status // 100 == 2, f"Label Studio took {method} {path}: {reply.status} {content[:300]!r}")
        return content

    def json(self, method: str, path: str, body: Any = None) -> Any:
        return json.loads(self.send(method, path, None if body is None else json.dumps(body).encode()))

    def import_states(self, rows: states.Floats, *, labeled: bool) -> tuple[float, int]:
        """Returns the seconds of one bulk import, whose body is made beforehand, and the new project."""
        project = self.json("POST", "/api/projects/", {"title": "bench", "label_config": LABEL_CONFIG})["id"]
        tasks = [
            {"data": {"state": state}} | ({"annotations": [annotation(state)]} if labeled else {})
            for state in rows.tolist()
        ]
        body = json.dumps(tasks).encode()
        seconds, reply = timed(lambda: self.send("POST", f"/api/projects/{project}/import", body))
        check(json.loads(reply)["task_count"] == len(rows), "Label Studio imported every state")
        return seconds, project

    def claim_and_label(self, project: int, count: int) -> float:
        """Its label stream: the next task, which locks it, and then the annotation. It has no batch form."""
        labeled = set()
        begin_s = time.monotonic()
        for _ in range(count):
            task = self.json("GET", f"/api/projects/{project}/next/")
            stored = self.json("POST", f"/api/tasks/{task['id']}/annotations/", annotation(task["data"]["state"]))
            labeled.add(stored["task"])
        seconds = time.monotonic() - begin_s
        check(len(labeled) == count, "Label Studio labeled a new state each time")
        return seconds

    def export(self, project: int, count: int) -> float:
        """A snapshot that expands nothing, which is quicker than any format of its direct export."""
        path = f"/api/projects/{project}/exports/"
        bare = {part: {"only_id": True} for part in ("drafts", "predictions", "annotations__completed_by")}

        def take_snapshot() -> bytes:
            snapshot = self.json("POST", path, {"serialization_options": bare | {"include_annotation_history": False}})
            return self.send("GET", f"{path}{snapshot['id']}/download?exportType=JSON")

        seconds, reply = timed(take_snapshot)
        tasks = json.loads(reply)
        seen = np.array([task["data"]["state"] for task in tasks])
        actions = np.array([json.loads(task["annotations"][0]["result"][0]["value"]["text"][0]) for task in tasks])
        check(states.are_answered(seen, actions, count), "Label Studio exported every label")
        return seconds


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_start(server: subprocess.Popen[bytes], studio: LabelStudio, log: Path) -> None:
    """It is asked nothing until its own log names the port, since it moves to another if that one was taken."""
    deadline_s = time.monotonic() + PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline_s:
        time.sleep(0.2)
        if f"http://127.0.0.1:{studio.port}/" in log.read_text():
            studio.send("GET", "/health")
            return
    raise RuntimeError(f"Label Studio did not start: {log.read_text()[-2000:]}")


@contextmanager
def serve(under: Path) -> Iterator[LabelStudio]:
    with tempfile.TemporaryDirectory(dir=under) as home:
        port, token, log = free_port(), secrets.token_hex(20), Path(home, "log")
        account = {"USERNAME": "expert-1@example.org", "PASSWORD": secrets.token_hex(16), "USER_TOKEN": token}
        environment = {f"LABEL_STUDIO_{key}": value for key, value in (OFFLINE | account).items()}
        environment |= {"HOME": home, "PATH": os.defpath, "PYTHONUNBUFFERED": "1"}
        command = [str(peer_python("STUDIO_VENV").with_name("label-studio")), "start", "--no-browser"]
        command += ["--internal-host", "127.0.0.1", "--port", str(port), "--data-dir", home]
        command += ["--enable-legacy-api-token", "--log-level", "ERROR"]
        with (
            log.open("w") as output,
            subprocess.Popen(command, env=environment, cwd=home, stdout=output, stderr=output) as server,
        ):
            try:
                studio = LabelStudio(port, token)
                await_start(server, studio, log)
                yield studio
            finally:
                server.terminate()
