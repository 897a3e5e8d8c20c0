"""Each way to bring states into a task. Files and bodies are made beforehand, as Label Studio's are."""

import http.client
import json
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import dirkd
import numpy as np

import dirk

from . import states
from .session import CLI, DIRK, HTTP, LIBRARY, PYTHON, check, load_s, run, timed

Way = Callable[[dirkd.Server, dirk.Task, states.Floats], float]


def connect(server: dirkd.Server) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(urlsplit(server.client.url).netloc, timeout=states.PATIENCE_S)


def authorization(server: dirkd.Server) -> dict[str, str]:
    return {"Authorization": f"Bearer {server.environment['DIRK_TOKEN']}"}


def save(folder: str, rows: states.Floats) -> list[Path]:
    return [episode.save(Path(folder, f"r{n}.safetensors")) for n, episode in enumerate(states.episodes(rows))]


def put_bodies(server: dirkd.Server, task: dirk.Task, bodies: list[bytes], media_type: str) -> float:
    headers = authorization(server) | {"Content-Type": media_type}

    def put_all() -> None:
        with closing(connect(server)) as connection:
            for index, body in enumerate(bodies):
                connection.request("PUT", f"/api/v1{task.path}/rollouts/r{index}", body, headers)
                reply = connection.getresponse()
                check(reply.status == 201 and reply.read(), "dirk took the rollout")

    return timed(put_all)[0]


def http_binary(server: dirkd.Server, task: dirk.Task, rows: states.Floats) -> float:
    with tempfile.TemporaryDirectory(dir=server.home) as folder:
        bodies = [file.read_bytes() for file in save(folder, rows)]
    return put_bodies(server, task, bodies, "application/vnd.safetensors")


def http_json(server: dirkd.Server, task: dirk.Task, rows: states.Floats) -> float:
    rollouts = [
        {"observation": {"state": episode.states.tolist()}, "action": states.answer(episode.states).tolist()}
        for episode in states.episodes(rows)
    ]
    return put_bodies(server, task, [json.dumps(rollout).encode() for rollout in rollouts], "application/json")


def from_files(send: Callable[..., float], server: dirkd.Server, task: dirk.Task, rows: states.Floats) -> float:
    with tempfile.TemporaryDirectory(dir=server.home) as folder:
        return send(server.environment, task, save(folder, rows))


def library(environment: dict[str, str], task: dirk.Task, files: list[Path]) -> float:
    return load_s(environment, "files", f"{task.path}/rollouts/r", files[0].parent, len(files))


def cli_upload(environment: dict[str, str], task: dirk.Task, files: list[Path]) -> float:
    return timed(lambda: run(environment, DIRK, "rollouts", "upload", task.name, *files))[0]


def write_table(_: dirkd.Server, rows: states.Floats, folder: Path) -> Path:
    titles = [f"state_{i}" for i in range(states.STATE_SIZE)] + [f"action_{i}" for i in range(states.ACTION_SIZE)]
    table = np.column_stack([np.arange(len(rows)) // states.ROLLOUT_STEPS, rows, states.answer(rows)])
    np.savetxt(folder / "rows.csv", table, "%.9g", ",", header=",".join(["episode", *titles]), comments="")
    return folder / "rows.csv"


def write_export(server: dirkd.Server, rows: states.Floats, folder: Path) -> Path:
    source = states.create_task(server.client)
    states.fill(source, rows, expert=True)
    run(server.environment, DIRK, "export", source.name, folder / "export", "--format", "safetensors")
    return folder / "export"


def cli_import(write: Callable[..., Path], server: dirkd.Server, task: dirk.Task, rows: states.Floats) -> float:
    with tempfile.TemporaryDirectory(dir=server.home) as folder:
        path = write(server, rows, Path(folder))
        return timed(lambda: run(server.environment, DIRK, "import", path, "--task", task.name))[0]


def python(_: dirkd.Server, task: dirk.Task, rows: states.Floats) -> float:
    return timed(lambda: states.fill(task, rows))[0]


WAYS: dict[tuple[str, str], Way] = {
    ("safetensors", HTTP): http_binary,
    ("JSON", HTTP): http_json,
    ("safetensors", LIBRARY): partial(from_files, library),
    ("arrays", PYTHON): python,
    ("`rollouts upload`", CLI): partial(from_files, cli_upload),
    ("`import` of safetensors", CLI): partial(cli_import, write_export),
    ("`import` of CSV", CLI): partial(cli_import, write_table),
}
