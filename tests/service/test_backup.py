import http.client
import itertools
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Api, Server
from scenario import camera_spec, filmed
from service.upkeep import edit, holds_part_of, noisy, problems, stored_bytes


def restore_by_command(server, file):
    server.cli("restore", file, "--data", server.data, "--yes")


def restore_by_copying(server, file):
    shutil.copy(file, server.data / "dirk.db")


def test_a_backup_under_load_is_one_moment_and_restores_on_another_machine(scenario, tmp_path):
    task = scenario(rollouts_per_round=10000)
    task.push_policy(b"weights" * 500_000)
    acknowledged, busy, stop = [], threading.Event(), threading.Event()

    def work():
        for number in itertools.takewhile(lambda _: not stop.is_set(), range(5000)):
            task.upload(f"r{number}", 200)
            task.answer((f"r{number}", 0), (f"r{number}", 1))
            acknowledged.append(number)
            busy.set()

    file = tmp_path / "backup.db"
    file.touch(0o644)
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            assert busy.wait(30)
            before = len(acknowledged)
            assert json.loads(task.server.cli("backup", file, "--json").stdout)["bytes"] == file.stat().st_size
        finally:
            stop.set()
        working.result()
    assert file.stat().st_mode & 0o777 == 0o600
    task.server.cli("check", file)
    assert list(tmp_path.iterdir()) == [file]
    assert not (task.server.data / "copy.part").exists()

    (tmp_path / "other").mkdir()
    other = Server(tmp_path / "other", "--launcher", "none")
    assert "revoked after the backup work again" in task.server.cli("restore", file, "--data", other.data).stdout
    try:
        status = other.start().operator.status("t")
        assert status["counts"]["labels"] >= 2 * before and status["counts"]["labels"] % 2 == 0
        assert other.operator.rows("t") == task.operator.rows("t", f"&version={status['dataset']}")
        assert Api(other, task.robot.token).ok("GET", "/tasks/t/policies/current").body == b"weights" * 500_000
        assert Api(other, task.server.token).call("GET", "/tasks").status == 401
    finally:
        other.stop()


@pytest.mark.parametrize("restore", [restore_by_command, restore_by_copying])
def test_a_restore_renews_the_epoch_and_undoes_no_revocation_or_purge(scenario, tmp_path, restore):
    task = scenario(camera_spec(), rollouts_per_round=100)
    server, file = task.server, tmp_path / "backup.db"
    task.robot.put("/tasks/t/rollouts/kept", filmed([noisy(1)], expert=True))
    task.robot.put("/tasks/t/rollouts/face", filmed([noisy(2)], expert=True))
    stolen = server.operator.post("/tokens", {"name": "stolen", "role": "operator"})
    invitation = server.invitation("expert-2").split("=")[1]
    [epoch], token = task.status("epoch"), server.token
    server.cli("backup", file)

    Api(server, invitation).post("/session")
    server.operator.ok("DELETE", f"/tokens/{stolen['id']}")
    server.operator.ok("DELETE", "/tasks/t/rollouts/face")
    task.robot.put("/tasks/t/rollouts/later", filmed([noisy(step) for step in range(3, 300)]))
    server.kill()  # which leaves its journal beside the file that is about to be replaced
    restore(server, file)
    server.start()

    [renewed] = task.status("epoch")
    assert (renewed[:16] == epoch[:16], renewed[16:] == epoch[16:], len(renewed)) == (True, False, len(epoch))
    assert [each["id"] for each in task.operator.get("/tasks/t/rollouts")["rollouts"]] == ["kept"]
    assert not holds_part_of(stored_bytes(server), noisy(2))
    assert [Api(server, secret).call("POST", "/session").status for secret in (stolen["token"], invitation)] == [
        401,
        401,
    ]
    assert server.token == token
    task.robot.put(f"/tasks/t/rollouts/spooled?epoch={epoch}", filmed([noisy(0)]))
    assert server.operator.get("/audit")["entries"][0]["action"] == "backup.restore"
    assert problems(server) == []
    server.stop()
    assert server.start().operator.status("t")["epoch"] == renewed


def test_the_database_that_a_restore_replaces_is_kept_whole(scenario, tmp_path):
    task = scenario()
    server, file = task.server, tmp_path / "backup.db"
    server.cli("backup", file)
    task.upload("later")
    words = ["restore", file, "--data", server.data]
    assert "stop the server first" in server.cli(*words, "--yes", check=False).stderr
    server.kill()
    assert "--yes" in server.cli(*words, stdin="", check=False).stderr
    kept = json.loads(server.cli(*words, "--yes", "--json").stdout)["kept"]
    restore_by_command(server, kept)
    assert server.start().operator.status("t")["counts"]["rollouts"] == 1


def test_a_file_that_is_no_sound_backup_changes_nothing(scenario, tmp_path):
    task = scenario()
    server, file = task.server, tmp_path / "backup.db"
    task.upload("a")
    server.cli("backup", file)
    server.stop()
    whole, before = file.read_bytes(), (server.data / "dirk.db").read_bytes()

    def refusal():
        result = server.cli("restore", file, "--data", server.data, "--yes", check=False)
        assert (result.returncode, str(file) in result.stderr) == (1, True)
        return result.stderr

    for script, named in (("DELETE FROM pieces", "rollout a"), ("PRAGMA user_version = 99", "a newer dirkd")):
        edit(file, script)
        assert named in refusal()
    for content, named in ((whole[: len(whole) // 2], "malformed"), (b"", "empty"), (b"notes " * 99, "not a database")):
        file.write_bytes(content)
        assert named in refusal()
    file.unlink()
    assert "No such file" in refusal()
    assert (server.data / "dirk.db").read_bytes() == before


def test_a_stalled_download_holds_up_nothing_and_a_broken_one_leaves_no_file(scenario, tmp_path):
    task = scenario()
    server = task.server
    task.push_policy(bytes(range(256)) * 80_000)
    task.upload("a")
    download = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    download.request("GET", "/api/v1/backup", headers={"Authorization": f"Bearer {server.token}"})
    stalled = download.getresponse()
    task.answer(("a", 0))
    server.operator.ok("DELETE", "/tasks/t/rollouts/a")  # which must empty the journal
    assert (server.data / "dirk.db-wal").stat().st_size == 0
    (tmp_path / "slow.db").write_bytes(stalled.read())
    assert json.loads(server.cli("check", tmp_path / "slow.db", "--json").stdout)["rollouts"] == 1

    assert "No space left" in server.cli("backup", "/dev/full", check=False).stderr
    assert "in use" in server.cli("backup", server.data / "dirk.db", check=False).stderr
    server.stop()
    assert server.cli("backup", tmp_path / "slow.db", "--retry", 0, check=False).returncode == 1
    assert [file.name for file in tmp_path.iterdir()] == ["slow.db"]
    server.cli("check", tmp_path / "slow.db")
