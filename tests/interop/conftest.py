"""Tests against other projects' large packages. They run only when the command names this folder or a file in it."""

import os
from pathlib import Path

import pytest
from harness import BUILD

HERE = Path(__file__).parent.resolve()

os.environ["DIRK_LIBRARY"] = str(BUILD / "libdirk.so")
os.environ["HF_HOME"] = str(BUILD / "interop-cache")
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", WANDB_MODE="disabled")


def pytest_ignore_collect(config):
    named = (config.invocation_params.dir / argument.partition("::")[0] for argument in config.args)
    return None if any(path.resolve().is_relative_to(HERE) for path in named) else True


@pytest.fixture
def client(server):
    import dirk

    with dirk.connect(server.url, server.token, retry=0) as client:
        yield client
