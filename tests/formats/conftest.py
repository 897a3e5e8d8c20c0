import pytest


@pytest.fixture
def server(start_server):
    return start_server("--launcher", "none")
