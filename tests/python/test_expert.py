"""A function as the expert."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import vector_spec
from PIL import Image

import dirk

STATES = np.stack([np.arange(40) / 64, np.zeros(40)], axis=1)


def queue(client, **loop):
    task = client.create_task("t", vector_spec(loop={"rollouts_per_round": 1, **loop}, learner={"updates": 10}))
    task.upload(STATES, np.zeros(40), id="a")
    task.wait(phase="labeling")
    return task


def negate(observation):
    return -observation["state"][:1]


def test_it_labels_and_skips_under_its_own_name(server, client):
    def picky(observation):
        return {0: None, 1: dirk.Skip("blurred")}.get(observation.step, negate(observation))

    task = queue(client, select="all")
    with task.expert(picky, name="scripted-expert") as expert:
        assert expert.label(3) == 3
        assert task.status().counts.queued == 37
        assert expert.serve(round=1).policy == 1
        assert (expert.labeled, expert.skipped, expert.label()) == (38, 2, 0)
    rows = server.operator.rows("t")
    assert sorted((row["step"], row["action"]) for row in rows) == [(step, [-step / 64]) for step in range(2, 40)]
    [summary] = server.operator.get("/tasks/t/experts")["experts"]
    assert (summary["name"], summary["labels"], summary["skips"]) == ("scripted-expert", 38, 2)
    assert "scripted-expert" not in [token["name"] for token in server.operator.get("/tokens")["tokens"]]


def test_it_labels_every_step_of_a_stretch(server, client):
    queue(client, stretch=4, labels_per_round=2)
    task = dirk.connect(server.url, client.create_token("expert-1", "expert")).task("t")
    expert = task.expert(negate)
    assert expert.label() == 2
    rows = server.operator.rows("t")
    assert 2 < len(rows) == expert.labeled <= 8
    assert all((row["action"], row["expert"]) == ([-row["step"] / 64], "expert-1") for row in rows)


@pytest.mark.parametrize(
    ("failure", "message"), [(ZeroDivisionError, "division"), (dirk.InvalidError, r"step \d+ of a: must be finite")]
)
def test_a_failing_function_keeps_its_labels_and_frees_the_other_states(client, failure, message):
    answers = iter([0.5] * 4)

    def failing(observation):
        return next(answers, None) or (1 / 0 if failure is ZeroDivisionError else np.nan)

    task = queue(client)
    with pytest.raises(failure, match=message):
        task.expert(failing).label()
    assert task.status().counts.labels == 4
    assert task.expert(negate, name="expert-2").label() == 16


def test_an_action_of_the_wrong_size_gets_the_servers_message(client):
    task = queue(client)
    with pytest.raises(dirk.InvalidError, match="has 2 values"):
        task.expert(lambda observation: [0, 0]).label()
    assert task.expert(negate, name="expert-2").label() == 20


def test_it_reads_images_and_gives_discrete_actions(client):
    spec = vector_spec(loop={"rollouts_per_round": 1, "select": "all"}, learner={"updates": 10})
    spec["observation"]["front"] = {"type": "image", "width": 8, "height": 8, "policy": False}
    task = client.create_task("t", spec | {"action": {"type": "discrete", "names": ["dark", "bright"]}})
    frames = [np.full((8, 8, 3), 255, np.uint8), None, np.zeros((8, 8, 3), np.uint8)]
    task.upload({"state": STATES[:3], "front": frames}, [0, 0, 0])
    task.expert(lambda seen: np.array(Image.open(io.BytesIO(seen["front"]))).mean() > 128).serve(round=1)
    dataset = task.dataset()
    assert dataset.action[np.argsort(dataset.step)].tolist() == [1, 1, 0]


def test_several_experts_share_a_round(client):
    task = queue(client, select="all")
    experts = [task.expert(negate, name=f"expert-{number}") for number in range(3)]
    with ThreadPoolExecutor() as pool:
        assert [status.round for status in pool.map(lambda expert: expert.serve(round=1), experts)] == [1, 1, 1]
    assert sum(expert.labeled for expert in experts) == task.status().counts.labels == 40


def test_with_nothing_queued_the_time_runs_out(task):
    expert = task.expert(negate)
    assert expert.label(wait=0.05) == 0
    with pytest.raises(dirk.WaitTimeoutError):
        expert.serve(timeout=0.05)
