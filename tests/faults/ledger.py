"""What the clients were promised, and the check that the server holds exactly that."""

from collections import Counter, defaultdict

import numpy as np
from safetensors.numpy import load


def read_log(api, task):
    entries = []
    while page := api.get(f"/tasks/{task}/log?after={entries[-1]['version'] if entries else 0}")["entries"]:
        entries += page
    return entries


def read_steps(api, task, name, steps):
    """A rollout of robot.c's: its life and episode, and its steps' numbers."""
    reply = api.call("GET", f"/tasks/{task}/rollouts/{name}?format=safetensors")
    assert reply.status == 200, f"{name} is not whole: {reply.detail}"
    tensors = load(reply.body)
    states = tensors["observation.state"]
    life, episode, first = map(int, states[0, :3])
    numbers = np.arange(first, first + steps)
    expected = (life + episode + numbers[:, None] + np.arange(states.shape[1])) % 251
    expected[:, 0], expected[:, 1], expected[:, 2] = life, episode, numbers
    whole = np.array_equal(states, expected) and np.array_equal(tensors["action"][:, 0], numbers % 4 / 4)
    assert whole, f"{name} is not whole"
    return (life, episode), numbers.tolist()


class Ledger:
    def __init__(self, folder):
        self.folder = folder
        self.labels = defaultdict(list)  # by task: (rollout, step, expert, action)

    def episodes_file(self, task):
        return self.folder / f"{task}.episodes"

    def episodes(self, task):
        """By life and episode: the steps, and the id of the last segment."""
        lines = map(str.split, self.episodes_file(task).read_text().splitlines())
        return {(int(life), int(episode)): (int(steps), name) for life, episode, steps, name in lines}

    def check_rollouts(self, api, task):
        """Of an episode that was never finished, some segments may have arrived."""
        arrivals = [entry for entry in read_log(api, task) if entry["kind"] == "rollout"]
        stored = defaultdict(list)
        for entry in arrivals:
            episode, numbers = read_steps(api, task, entry["rollout"], entry["steps"])
            stored[episode] += numbers
        assert all(len(set(numbers)) == len(numbers) for numbers in stored.values()), "steps were doubled"
        names = {entry["rollout"] for entry in arrivals}
        for episode, (steps, name) in self.episodes(task).items():
            assert sorted(stored[episode]) == list(range(steps)) and name in names, f"steps of {episode} were lost"
        counts = api.status(task)["counts"]
        assert (counts["rollouts"], counts["steps"]) == (len(names), sum(map(len, stored.values()))), "a count is off"
        return len(names)

    def check_labels(self, api, task):
        """Experts send each label until it is acknowledged, so the log holds no others."""

        def count(entries):
            return Counter((entry["rollout"], entry["step"], entry["expert"], *entry["action"]) for entry in entries)

        given = Counter(self.labels[task])
        logged = count(entry for entry in read_log(api, task) if entry["kind"] == "label")
        assert not given - logged, "labels were lost"
        assert not logged - given, "labels were doubled"
        assert count(api.rows(task)) == given, "the dataset is not the log's"
        assert api.status(task)["counts"]["labels"] == given.total(), "a count is off"
        return given.total()

    def check_rounds(self, api, task):
        """Each round has ended in one training and one policy."""
        status, jobs = api.status(task), api.get(f"/jobs?task={task}&limit=1000")["jobs"]
        trained = sorted(job["round"] for job in jobs if (job["kind"], job["state"]) == ("train", "done"))
        published = sorted(policy["version"] for policy in api.get(f"/tasks/{task}/policies")["policies"])
        assert {job["state"] for job in jobs} == {"done"} and not status["blocked"], "a job was left undone"
        assert trained == list(range(status["round"])), "a round has no training, or two"
        assert published == list(range(1, status["round"] + 1)), "a round has no policy, or two"
        return status["round"]
