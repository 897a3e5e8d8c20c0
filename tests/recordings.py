"""Run the Python readers, and take their output apart."""

import contextlib
import io
import json
import os
import struct
import sys
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
from harness import BUILD, ROOT
from PIL import Image

os.environ["DIRK_LIBRARY"] = str(BUILD / "libdirk.so")

from dirk.formats.__main__ import main

RED, GREEN = (220, 30, 30), (30, 200, 30)


def with_python(server):
    """Lets this server's `dirk` find the package."""
    server.env |= {
        "DIRK_PYTHON": sys.executable,
        "DIRK_LIBRARY": os.environ["DIRK_LIBRARY"],
        "PYTHONPATH": str(ROOT / "client/python"),
    }
    return server


def picture(colour, width=48, height=32):
    return np.full((height, width, 3), colour, np.uint8)


def encoded(pixels, kind="JPEG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def colour_of(frame):
    return np.asarray(Image.open(io.BytesIO(frame)).convert("RGB")).mean(axis=(0, 1))


def near(colours, expected, tolerance=6):
    return np.shape(colours) == np.shape(expected) and np.abs(np.subtract(colours, expected)).max() <= tolerance


@dataclass
class Rollout:
    name: str
    metadata: dict
    tensors: dict

    def frames(self, field):
        data, offsets = self.tensors[f"observation.{field}"], self.tensors[f"observation.{field}.offsets"]
        return [data[offsets[step] : offsets[step + 1]].tobytes() for step in range(len(offsets) - 1)]


@dataclass
class Result:
    header: dict
    rollouts: list

    @property
    def fields(self):
        return self.header["spec"]["observation"]

    @property
    def action(self):
        return self.header["spec"]["action"]

    @property
    def notes(self):
        return "\n".join(self.header["notes"])

    @property
    def lengths(self):
        return [len(rollout.tensors["action"]) for rollout in self.rollouts]

    def all(self, tensor):
        return np.concatenate([rollout.tensors[tensor] for rollout in self.rollouts])

    def colours(self, field):
        """Of the frame that holds at each step."""
        colours = []
        for frame in (frame for rollout in self.rollouts for frame in rollout.frames(field)):
            colours.append(colour_of(frame) if frame else colours[-1])
        return np.array(colours)


def _run(arguments):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out:
        failure = main(["read", *map(str, arguments)])
    return failure, io.BytesIO(out.buffer.getvalue())


def read(*arguments):
    failure, output = _run(arguments)
    assert failure is None, failure
    result = Result(json.loads(output.readline()), [])
    while line := output.readline():
        entry = json.loads(line)
        body = output.read(entry["bytes"])
        metadata = json.loads(body[8 : 8 + struct.unpack("<Q", body[:8])[0]]).get("__metadata__", {})
        result.rollouts.append(Rollout(entry["name"], metadata, safetensors.numpy.load(body)))
    assert result.header["steps"] == sum(result.lengths)
    return result


def refusal(*arguments):
    """The message of a failure that came before any output, and so before any upload."""
    failure, output = _run(arguments)
    assert failure and not output.read()
    return failure
