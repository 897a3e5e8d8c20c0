import http.client
import itertools
import random
import resource
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import SAFETENSORS, Api, vector_spec
from safetensors.numpy import load, save

LARGE_STEPS = 400_000  # several transactions' worth


def upload(api, name, steps):
    tensors = {"observation.state": np.ones((steps, 2), np.float32), "action": np.zeros((steps, 1), np.float32)}
    return api.call("PUT", f"/tasks/t/rollouts/{name}", save(tensors), SAFETENSORS)


def label(api, step):
    return api.call("POST", "/tasks/t/labels", {"labels": [{"rollout": "first", "step": step, "action": [0]}]})


def check_store(server, rollouts, labels):
    """The server holds exactly these, each whole, and nothing is left of any other."""
    listed = server.operator.get("/tasks/t/rollouts?limit=1000")["rollouts"]
    assert {item["id"]: item["steps"] for item in listed} == rollouts
    for name, steps in rollouts.items():
        tensors = load(server.operator.ok("GET", f"/tasks/t/rollouts/{name}?format=safetensors").body)
        assert tensors["observation.state"].sum() == 2 * steps
    assert [row["step"] for row in server.operator.rows("t")] == sorted(labels)
    assert server.operator.status("t")["dataset"] == len(rollouts) + len(labels)
    server.stop()
    server.start().stop()
    database = sqlite3.connect(server.data / "dirk.db")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.execute("SELECT count(DISTINCT upload) FROM pieces").fetchone() == (len(rollouts),)
    database.close()


def prepare(server):
    server.operator.put("/tasks/t", vector_spec(loop={"rollouts_per_round": 10**6}))
    upload(server.operator, "first", 100_000)
    return {"first": 100_000}, set()


def test_kills_under_load_lose_and_double_nothing(server):
    rollouts, labels = prepare(server)
    done, numbers = threading.Event(), itertools.count()

    def insist(send, *arguments):
        for _ in range(3000):
            try:
                assert send(Api(server, server.token), *arguments).status in (200, 201)
                return
            except (OSError, http.client.HTTPException):
                time.sleep(0.01)
        raise TimeoutError

    def robot():
        while not done.is_set() and len(rollouts) < 60:
            number = next(numbers)
            insist(upload, f"r{number}", steps := LARGE_STEPS if number % 2 else 10)
            rollouts[f"r{number}"] = steps

    def expert():
        while not done.is_set():
            insist(label, step := next(numbers))
            labels.add(step)

    chance = random.Random(0)
    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client) for client in (robot, expert, expert, expert)]
        try:
            for _ in range(15):
                time.sleep(chance.uniform(0.01, 0.15))
                server.kill()
                server.start()
        finally:
            done.set()
        for client in clients:
            client.result()
    assert len(rollouts) > 1 and labels
    check_store(server, rollouts, labels)


def test_failing_writes_get_a_clear_error_and_end_without_a_restart(server):
    rollouts, labels = prepare(server)
    room = (server.data / "dirk.db-wal").stat().st_size + 300_000
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    for steps in (100_000, LARGE_STEPS):  # one fails in the database, the other while it is spooled
        reply = upload(server.operator, "refused", steps)
        assert (reply.status, "database" in reply.detail or "spool" in reply.detail) == (507, True)

    def expert(first):
        api = Api(server, server.token)
        return [(step, label(api, step).status) for step in range(first, first + 50)]

    with ThreadPoolExecutor(4) as pool:
        outcomes = dict(itertools.chain(*pool.map(expert, range(0, 200, 50))))
    assert set(outcomes.values()) == {200, 507}
    labels |= {step for step, status in outcomes.items() if status == 200}
    assert server.operator.status("t")["counts"]["labels"] == len(labels)

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert upload(server.operator, "refused", LARGE_STEPS).status == 201
    check_store(server, rollouts | {"refused": LARGE_STEPS}, labels)
