import os

import pytest
from harness import BUILD

os.environ["DIRK_LIBRARY"] = str(BUILD / "libdirk.so")


@pytest.fixture
def server(start_server):
    return start_server("--launcher", "none")
