"""Workers made from a function, each in a process as a user would run it."""

import os
import signal
import sys
import textwrap
import threading

import numpy as np
import pytest
from harness import rollout
from scenario import picture
from trainers import OwnTrainer

import dirk

SLEEPER = """
def train(dataset, previous):
    if dataset.options.get("quick"):
        return b"quick"
    try:
        dirk.report(0.25)
        print("sleeping")
        time.sleep(600)
    except Exception:
        return b"half"
    finally:
        print("cleaned up")
"""


@pytest.fixture
def own(start_server, tmp_path, request):
    with OwnTrainer(start_server("--launcher", "none", *getattr(request, "param", [])), tmp_path) as own:
        yield own


def work(own, code, arguments=""):
    script = f"import logging, sys, time, dirk\n{textwrap.dedent(code)}\ndirk.work(train, kind='mine', {arguments})"
    (own.folder / "train.py").write_text(script)
    return own.start(sys.executable, "train.py", env={"DIRK_LIBRARY": os.environ["DIRK_LIBRARY"]})


def start_sleeping(own):
    own.advance()
    assert own.job_once(lambda job: "sleeping" in job["log"])["progress"] == 0.25


def queued(own, task="t"):
    own.api.until(task, phase="labeling")
    claims = own.api.post(f"/tasks/{task}/claims", {"count": 100})["claims"]
    return [(claim["rollout"], claim["step"]) for claim in claims]


def test_a_function_trains_from_the_pushed_policy_and_then_its_own(own, tmp_path):
    (tmp_path / "start").write_text("pushed")
    own.server.cli("policy", "push", tmp_path / "start")
    code = """
        logging.basicConfig(level="INFO", format="%(message)s")
        def train(dataset, previous):
            assert "torch" not in sys.modules
            print("samples:", len(dataset))
            logging.info("logged")
            dirk.report(0.5, loss=0.125, diverged=float("nan"))
            if dataset.options.get("bytes"):
                return previous.read_bytes() + b" twice"
            with open("model.txt", "w") as file:
                file.write(previous.read_text() + " trained")
            return "model.txt"
    """
    worker = work(own, code)
    assert own.train() == ("txt", b"pushed trained")
    assert own.job()["log"].splitlines()[1:] == ["samples: 10", "logged"]
    assert own.api.get("/tasks/t/policies")["policies"][1]["metrics"] == {"loss": 0.125}
    own.configure(bytes=True)
    assert own.train() == ("mine", b"pushed trained twice")
    own.stop(worker)
    assert own.output().count("logged") == 2


@pytest.mark.parametrize(
    ("line", "first", "later"),
    [
        ("raise ValueError('é' * 9 + 'x' * 5000)", "ValueError: ééééééééé", "xxx"),
        ("{}['lr']", "KeyError: 'lr'", 'train.py", line 2, in train'),
        ("sys.exit('no GPU')", "SystemExit: no GPU", "Traceback"),
        ("pass", "TypeError: train: must return the policy's path or its bytes, not NoneType", "Traceback"),
    ],
)
def test_an_exception_fails_the_job_and_not_the_worker(own, line, first, later):
    worker = work(own, f"def train(dataset, previous): {line}")
    job = own.failure()
    assert job["error"].startswith(first)
    assert later in job["error"].partition("\n")[2]
    assert "Traceback" in job["log"]
    own.stop(worker)


def test_cancelling_interrupts_a_function_that_never_asks(own):
    worker = work(own, SLEEPER)
    start_sleeping(own)
    own.configure(quick=True)
    own.api.until("t", policy=1)
    assert own.api.ok("GET", "/tasks/t/policies/1").body == b"quick"
    own.stop(worker)
    assert "cleaned up" in own.output()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, -signal.SIGINT)])
def test_a_signal_hands_the_job_back(own, number, code):
    worker = work(own, "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + SLEEPER)
    start_sleeping(own)
    worker.send_signal(number)
    assert worker.wait(60) == code, own.output()
    job = own.job()
    assert (job["state"], job["failures"]) == ("queued", 0)
    assert "cleaned up" in job["log"]


def test_a_function_that_hangs_loses_its_job(own):
    worker = work(own, SLEEPER, "stall=1")
    assert "no sign of life" in own.failure()["error"]
    own.stop(worker)


def test_a_worker_on_a_thread_stops_when_told(own, monkeypatch):
    monkeypatch.setenv("DIRK_CACHE", str(own.cache))
    stop, client = threading.Event(), dirk.connect(own.server.url, own.token)

    def train(dataset, previous):
        stop.set()
        while True:
            dirk.report()

    own.advance()
    thread = threading.Thread(target=lambda: dirk.work(train, kind="mine", client=client, stop=stop), daemon=True)
    thread.start()
    thread.join(60)
    assert (thread.is_alive(), own.job()["attempt"], own.job()["state"]) == (False, 1, "queued")
    dirk.work(train, kind="other", client=client, idle_exit=0.01)
    with pytest.raises(dirk.UnauthenticatedError):
        dirk.work(train, kind="mine", client=dirk.connect(own.server.url, "wrong"))


@pytest.mark.parametrize("own", [["--tls"]], indirect=True)
def test_selection_follows_the_trainers_embeddings(own):
    # All states are alike to this trainer, but for four. To dirk they are evenly spread.
    code = """
        def train(dataset, previous): ...
        def embed(states, policy):
            print("embedding", len(states))
            return [[state["observation.state"][0] * 8 == odd for odd in (103, 104, 105, 160)] for state in states]
    """
    worker = work(own, code, "embed=embed")
    own.api.put("/tasks/t/rollouts/run", rollout(100, start=100))
    own.api.post("/tasks/t/labels", {"labels": [{"rollout": "run", "step": 0, "skip": "blurred"}]})
    own.advance()
    assert sorted(queued(own)) == [("run", 3), ("run", 4), ("run", 5), ("run", 60)]
    assert "embedding 109" in own.job()["log"]
    assert "drew 4 of 99 states by k-means++, away from 10 labeled" in own.job()["log"]
    own.stop(worker)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("[[float('nan')]] * len(states)", "is not finite"),
        ("[[1]]", "must return the shape (15, width)"),
        ("[[0] * 70000] * len(states)", "width"),
        ("None", None),
    ],
)
def test_embeddings_that_are_of_no_use(own, result, cause):
    worker = work(own, f"train = None\ndef embed(states, policy): return {result}", "embed=embed, candidates=10")
    own.api.put("/tasks/t/rollouts/run", rollout(50, start=100))
    if cause:
        assert cause in own.failure()["error"].partition("\n")[0]
    else:
        own.advance()
        assert len(queued(own)) == 4
    own.stop(worker)


def test_dirks_own_worker_selects_for_a_task_with_only_cameras(client):
    spec = {
        "observation": {"front": {"type": "image", "width": 32, "height": 16}},
        "action": {"type": "continuous", "size": 1},
        "loop": {"rollouts_per_round": 1, "labels_per_round": 3},
        "learner": {"worker": "mine"},
    }
    task = client.create_task("t", spec)
    task.publish(b"weights", format="mine")
    task.upload({"front": [picture(20 * step) for step in range(10)]}, np.zeros((10, 1)), policy=1)
    assert task.wait(phase="labeling", timeout=60).counts.queued == 3
