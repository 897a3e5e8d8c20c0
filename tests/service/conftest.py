import pytest
from api_description import check_reply
from harness import Api
from scenario import Scenario


@pytest.fixture(autouse=True)
def replies_match_the_api_description(monkeypatch):
    monkeypatch.setattr(Api, "observers", (check_reply,))


@pytest.fixture
def scenario(start_server):
    def start(spec=None, flags=(), **loop):
        return Scenario(start_server("--launcher", "none", *flags), spec, **loop)

    return start
