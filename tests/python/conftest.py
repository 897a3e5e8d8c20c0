import os

import pytest
from harness import ROOT, vector_spec

import dirk


@pytest.fixture
def client(server):
    with dirk.connect(server.url, server.token, retry=0) as client:
        yield client


@pytest.fixture
def task(client):
    """Two state values and one action value. Rounds wait for `advance`."""
    return client.create_task("t", vector_spec(loop={"rollouts_per_round": 1000}, learner={"updates": 200}))


@pytest.fixture
def script_env(server):
    """For a script of the user's: it finds the server with no set-up."""
    return server.env | {"DIRK_LIBRARY": os.environ["DIRK_LIBRARY"], "PYTHONPATH": str(ROOT / "client/python")}
