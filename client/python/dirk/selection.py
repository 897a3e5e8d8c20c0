"""Selection by a trainer's own embeddings. `dirk select` does the choosing, and asks for them."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from . import errors, reporting
from .connection import Options
from .programs import find_program

Embed = Callable[[list[tuple[str, int]]], Any]


def _command(options: Options) -> tuple[list[str], dict[str, str]]:
    """The token goes in the environment, which other users cannot read."""
    words, environment = [str(find_program("dirk")), "select", f"--retry={options.retry_s}"], dict(os.environ)
    if options.data_dir is not None:
        words.append(f"--data={os.fspath(options.data_dir)}")
    if options.url is not None:
        words.append(f"--url={options.url}")
    elif options.data_dir is not None and environment.get("DIRK_URL"):
        del environment["DIRK_URL"]  # they speak of another server, as libdirk has it
        environment.pop("DIRK_TOKEN", None)
    return words, environment | ({} if options.token is None else {"DIRK_TOKEN": options.token})


def _encode(embeddings: Any, count: int) -> bytes:
    if hasattr(embeddings, "detach"):  # a tensor, on any device
        embeddings = embeddings.detach().float().cpu().numpy()
    values = np.asarray(embeddings, np.float32)
    if values.ndim != 2 or len(values) != count or values.size == 0:
        raise errors.InvalidError(f"embed: must return the shape ({count}, width), not {values.shape}")
    return json.dumps({"width": values.shape[1]}).encode() + b"\n" + values.tobytes()


def select(options: Options, job: dict[str, Any], embed: Embed | None, candidates: int) -> str:
    """The job's result. If `embed` is or returns None, states are measured as dirk's own worker measures them."""
    words, environment = _command(options)
    words += [f"--embed={candidates}"] if embed else []
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as complaint,
        subprocess.Popen(words, env=environment, stdin=pipe, stdout=pipe, stderr=complaint) as program,
    ):
        assert program.stdin
        assert program.stdout
        try:
            program.stdin.write(json.dumps(job).encode() + b"\n")
            program.stdin.flush()
            for message in map(json.loads, program.stdout):
                reporting.log(message.get("log", ""))
                if "selection" in message:
                    return json.dumps(message["selection"])
                if "embed" in message and embed:
                    embeddings = embed([(rollout, step) for rollout, step in message["embed"]])
                    if embeddings is None:
                        program.kill()
                        return select(options, job, None, candidates)
                    program.stdin.write(_encode(embeddings, len(message["embed"])))
                    program.stdin.flush()
        except BrokenPipeError:
            if not os.fstat(complaint.fileno()).st_size:  # otherwise it has said why it stopped reading
                raise
        finally:
            program.kill()
        complaint.seek(0)
        raise errors.Error(complaint.read().decode(errors="replace").strip() or "`dirk select` gave no result")
