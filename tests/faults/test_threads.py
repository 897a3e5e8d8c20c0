"""Every kind of client at once. `make test-threads` runs this under ThreadSanitizer."""

import itertools
import time

from faults.fleet import Fleet
from faults.form import sized
from faults.store import check_folder
from harness import Api, rollout, vector_spec

READS = ("", "/dataset?format=jsonl", "/dataset?format=safetensors", "/rollouts", "/policies", "/experts", "/robots")


def watch(api, paths):
    api.ok("GET", "/tasks/rounds" + next(paths))
    api.ok("GET", "/metrics", root=True)
    status = api.status("rounds")
    api.get(f"/tasks/rounds?after={status['revision']}&wait=0.1")


def come_and_go(operator, numbers):
    """A client listens for events, until its token is revoked."""
    token = operator.post("/tokens", {"name": f"visitor-{next(numbers)}", "role": "expert"})
    connection = Api(operator.server, token["token"]).connection
    connection.request("GET", "/api/v1/events", headers={"Authorization": f"Bearer {token['token']}"})
    stream = connection.getresponse()
    assert stream.status == 200 and stream.readline()
    time.sleep(0.05)
    operator.ok("DELETE", f"/tokens/{token['id']}")
    while stream.readline():
        pass
    connection.close()


def keep_up(operator):
    operator.put("/tasks/brief", vector_spec(loop={"rollouts_per_round": 10}))
    operator.put("/tasks/brief/rollouts/r", rollout())
    operator.ok("GET", "/backup")
    operator.ok("DELETE", "/tasks/brief/rollouts/r")
    operator.ok("GET", "/check")
    operator.ok("DELETE", "/tasks/brief")
    time.sleep(0.5)


def test_all_kinds_of_clients_work_at_once(new_server, robot_program):
    server = new_server("--job-lease", "5").start()
    with Fleet(server, robot_program, {"members": 4, "updates": 200}) as fleet:
        fleet.add_worker()
        fleet.repeat(keep_up, Api(server, server.token))
        for _ in range(2):
            fleet.repeat(watch, Api(server, server.token), itertools.cycle(READS))
            fleet.repeat(come_and_go, Api(server, server.token), itertools.count())
        for _ in range(sized(short=1, ci=3, full=8)):
            fleet.bulk_robot.drive()
            fleet.finish_rounds(2)
        fleet.wind_down()
    fleet.check()
    check_folder(server)
