"""Each way to get a dataset out. What came is read back after the clock has stopped."""

import io
import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import dirkd
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

import dirk

from . import states
from .imports import authorization, connect
from .session import CLI, DIRK, HTTP, LIBRARY, PYTHON, load_s, run, timed

Rows = tuple[NDArray[Any], NDArray[Any]]  # states and actions
Way = Callable[[dirkd.Server, dirk.Task], tuple[float, Rows]]


def read(form: str, content: bytes) -> Rows:
    if form == "safetensors":
        tensors = safetensors.numpy.load(content)
        return tensors["observation.state"], tensors["action"]
    if form == "jsonl":
        rows = [json.loads(line) for line in content.splitlines()]
        return np.array([row["observation"]["state"] for row in rows]), np.array([row["action"] for row in rows])
    titles = content.split(b"\n", 1)[0].decode().split(",")
    columns = [index for index, title in enumerate(titles) if "observation." in title or "action." in title]
    table = np.loadtxt(io.BytesIO(content), delimiter=",", skiprows=1, usecols=columns)
    return table[:, : states.STATE_SIZE], table[:, states.STATE_SIZE :]


def http(form: str, server: dirkd.Server, task: dirk.Task) -> tuple[float, Rows]:
    content = io.BytesIO()
    with closing(connect(server)) as connection:

        def get() -> None:
            connection.request("GET", f"/api/v1{task.path}/dataset?format={form}", headers=authorization(server))
            shutil.copyfileobj(connection.getresponse(), content)

        seconds, _ = timed(get)
    return seconds, read(form, content.getvalue())


def to_file(fetch: Callable[..., float], server: dirkd.Server, task: dirk.Task) -> tuple[float, Rows]:
    with tempfile.TemporaryDirectory(dir=server.home) as folder:
        file = Path(folder, "rows.safetensors")
        return fetch(server.environment, task, file), read("safetensors", file.read_bytes())


def library(environment: dict[str, str], task: dirk.Task, file: Path) -> float:
    return load_s(environment, "download", f"{task.path}/dataset?format=safetensors", file)


def cli_get(environment: dict[str, str], task: dirk.Task, file: Path) -> float:
    return timed(lambda: run(environment, DIRK, "datasets", "get", task.name, "--output", file))[0]


def cli_export(server: dirkd.Server, task: dirk.Task) -> tuple[float, Rows]:
    with tempfile.TemporaryDirectory(dir=server.home) as name:
        folder = Path(name)
        seconds, _ = timed(lambda: run(server.environment, DIRK, "export", task.name, name, "--format", "safetensors"))
        files = [folder / entry["file"] for entry in json.loads((folder / "manifest.json").read_text())["rollouts"]]
        steps = np.stack([safetensors.numpy.load_file(file)["observation.state"] for file in files])
        rows = safetensors.numpy.load_file(folder / "rows.safetensors")
    return seconds, (steps[rows["rollout"], rows["step"]], rows["action"])


def python(_: dirkd.Server, task: dirk.Task) -> tuple[float, Rows]:
    seconds, dataset = timed(task.dataset)
    return seconds, (dataset.observation["state"], dataset.action)


WAYS: dict[tuple[str, str], Way] = {
    ("safetensors", HTTP): partial(http, "safetensors"),
    ("JSON lines", HTTP): partial(http, "jsonl"),
    ("CSV", HTTP): partial(http, "csv"),
    ("safetensors", LIBRARY): partial(to_file, library),
    ("arrays", PYTHON): python,
    ("`datasets get`", CLI): partial(to_file, cli_get),
    ("`export` to a folder", CLI): cli_export,
}
