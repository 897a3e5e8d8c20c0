import contextlib
import json
import shutil
import sqlite3
import subprocess

import pytest
from harness import BUILD, Server
from scenario import Scenario, camera_spec, filmed
from service.upkeep import edit, noisy, problems

FRAME = "name = 'observation.front' AND position = 2"
DAMAGE = {
    f"DELETE FROM pieces WHERE {FRAME}": "task t, rollout a: it counts 12 pieces, and has 11",
    "DELETE FROM pieces WHERE name = 'action'": "task t, rollout a: it counts 12 pieces, and has 11",
    f"UPDATE pieces SET data = substr(data, 1, 900) WHERE {FRAME}": "rollout a: observation.front: the frame of step 2",
    f"UPDATE pieces SET position = 50 WHERE {FRAME}": "a frame beyond the last step",
    "UPDATE pieces SET data = substr(data, 1, 16) WHERE name = 'action'": "rollout a: action: has 2 of its 10 steps",
    "UPDATE pieces SET position = 1 WHERE name = 'action'": "rollout a: action: has 0 of its 10 steps",
    f"UPDATE pieces SET data = x'{'ff' * 80}' WHERE name = 'action'": "step 0 has a value that is not finite",
    "UPDATE pieces SET data = CAST('weighty' AS BLOB) WHERE length(data) = 7": "policy 1: its bytes have changed",
    "DELETE FROM pieces WHERE length(data) = 7": "task t, policy 1: has 0 of its 7 bytes",
    "DELETE FROM policies": "its current policy or its candidate is missing",
    "DELETE FROM log WHERE version = 2": "task t: it counts 2 log entries, and has 1",
    "UPDATE log SET version = 7 WHERE version = 2": "its log does not end at its dataset version",
    "UPDATE log SET labels = 5": "it counts 1 rows by the log, and has 5",
    "UPDATE log SET kind = 'undo' WHERE kind = 'label'": "rollout a: it counts 1 labels, and has 0",
    "UPDATE log SET kind = 'include' WHERE version = 1": "rollout a: its arrival is not in the log",
    "UPDATE rollouts SET driven_rows = 3": "task t: it counts 1 rows, and has 4",
    "UPDATE rollouts SET withdrawn = 1": "excluded or withdrawn",
    "UPDATE rollouts SET pruned = 3": "it counts 3 pruned steps, and has 0",
    "UPDATE tasks SET steps = 11": "it counts 11 steps, and has 10",
    "UPDATE tasks SET rollouts = 2": "it counts 2 rollouts, and has 1",
    "UPDATE tasks SET phase = 'training'": "training without a job",
    "UPDATE tasks SET spec = '{}'": 'the task "t" cannot be read',
    "UPDATE queue_counts SET states = 9": "the counts of its queue are wrong",
    "DELETE FROM rollouts": "a row of log refers to one of rollouts that is missing",
    "UPDATE uploads SET complete = 0": "is in use, and marked for removal",
    "INSERT INTO uploads (complete) VALUES (1)": "belongs to nothing",
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A stopped server."""
    server = Server(tmp_path_factory.mktemp("sound"), "--launcher", "none").start()
    try:
        task = Scenario(server, camera_spec())
        task.robot.put("/tasks/t/rollouts/a", filmed([noisy(step) for step in range(10)]))
        task.select(("a", 0))
        task.answer(("a", 0))
        task.push_policy()
    finally:
        server.stop()
    return server


def damaged_copy(sound, tmp_path, script=""):
    copy = Server(tmp_path, "--launcher", "none")
    shutil.copytree(sound.data, copy.data)
    edit(copy.data / "dirk.db", script)
    return copy


def test_a_sound_folder_passes_and_is_left_as_it_was(sound):
    before = (sound.data / "dirk.db").read_bytes()
    assert "No problem" in sound.cli("check", sound.data).stdout
    report = json.loads(sound.cli("check", "--data", sound.data, "--json").stdout)
    assert report == {"problems": [], "tasks": 1, "rollouts": 1, "policies": 1}
    assert (sound.data / "dirk.db").read_bytes() == before


@pytest.mark.parametrize("script", DAMAGE, ids=range(len(DAMAGE)))
def test_each_damage_is_named(sound, tmp_path, script):
    result = sound.cli("check", damaged_copy(sound, tmp_path, script).data, check=False)
    assert DAMAGE[script] in result.stdout
    assert (result.returncode, "damaged" in result.stderr) == (1, True)


def test_a_running_server_names_it_too(sound, tmp_path):
    server = damaged_copy(sound, tmp_path, "UPDATE tasks SET steps = 11").start()
    try:
        assert problems(server) == ["task t: it counts 11 steps, and has 10"]
        assert server.cli("check", check=False).returncode == 1
    finally:
        server.stop()


@pytest.mark.parametrize("harm", ["a page", "its end", "all of it"])
def test_a_damaged_file_is_named_and_no_server_starts_on_it(sound, tmp_path, harm):
    copy = damaged_copy(sound, tmp_path)
    file = copy.data / "dirk.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        [page] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'log'").fetchone()
    content = bytearray(file.read_bytes())
    if harm == "a page":
        content[4096 * (page - 1) : 4096 * page] = b"\xa5" * 4096
    else:
        del content[len(content) // 2 if harm == "its end" else 0 :]
    file.write_bytes(content)

    result = sound.cli("check", file, check=False)
    assert result.returncode == 1
    assert any(word in result.stdout + result.stderr for word in ("malformed", "empty"))
    command = [BUILD / "dirkd", "--data", copy.data, "--listen", "127.0.0.1:0"]
    refusal = subprocess.run(command, env=copy.env, capture_output=True, text=True, timeout=30)
    assert (refusal.returncode, str(file) in refusal.stderr) == (1, True)
    assert "damaged" in refusal.stderr or "malformed" in refusal.stderr
    assert file.read_bytes() == content
