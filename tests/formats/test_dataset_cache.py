"""dirk_dataset_pull on a folder that several readers share, and purges."""

import ctypes
import json
import time

import pytest
from harness import BUILD
from logs import imported
from scenario import Scenario, camera_spec, filmed, picture

CONFLICT = 5


class Connection(ctypes.Structure):
    _fields_ = (("url", ctypes.c_char_p), ("token", ctypes.c_char_p), ("rest", ctypes.c_uint64 * 4))


class Options(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_int64),
        ("frames", ctypes.c_bool),
        ("shared", ctypes.c_bool),
        ("progress", ctypes.c_void_p),
        ("context", ctypes.c_void_p),
        ("epoch", ctypes.c_char_p),
    )


@pytest.fixture
def scenario(server):
    return Scenario(server, camera_spec(), rollouts_per_round=1000)


@pytest.fixture
def pull(scenario, tmp_path):
    """Pulls as a worker, and returns the manifest and how many rollouts were fetched; or a failure's status."""
    if "sanitized" in str(BUILD):
        pytest.skip("Python cannot load a library that was built with ASan")
    library = ctypes.CDLL(BUILD / "libdirk.so")
    library.dirk_dataset_manifest.restype = ctypes.c_char_p
    client, error = ctypes.c_void_p(), ctypes.create_string_buffer(1024)
    connection = Connection(scenario.server.url.encode(), scenario.worker.token.encode())
    assert library.dirk_client_open(ctypes.byref(connection), ctypes.byref(client), error) == 0

    def run(version=-1, frames=True, epoch=None):
        dataset, options = ctypes.c_void_p(), Options(version, frames, True, epoch=epoch)
        folder = bytes(tmp_path / "cache")
        if status := library.dirk_dataset_pull(
            client, b"t", folder, ctypes.byref(options), ctypes.byref(dataset), error
        ):
            return status
        result = json.loads(library.dirk_dataset_manifest(dataset)), library.dirk_dataset_fetched(dataset)
        library.dirk_dataset_free(dataset)
        return result

    yield run
    library.dirk_client_free(client)


def holds(folder, content):
    return any(content in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_other_versions_stay_in_a_shared_folder(scenario, pull, tmp_path):
    for shade in range(3):
        scenario.robot.put(f"/tasks/t/rollouts/r{shade}", filmed([picture(shade)], expert=True))
    newest, fetched = pull()
    assert (newest["rows"], fetched) == (3, 3)
    scenario.operator.ok("PATCH", "/tasks/t/rollouts/r0", {"excluded": True})
    assert [(manifest["rows"], fetched) for manifest, fetched in (pull(1), pull(), pull(frames=False))] == [
        (1, 0),
        (2, 0),
        (2, 2),
    ]
    assert all((tmp_path / "cache" / entry["file"]).exists() for entry in newest["rollouts"])
    assert pull(3) == (newest, 0)
    assert pull(epoch=b"another") == CONFLICT


@pytest.mark.parametrize("version", [-1, 1, 3])
def test_nothing_purged_stays_after_the_next_pull(scenario, pull, tmp_path, version):
    face = picture(200) + b"a bystander"
    scenario.robot.put("/tasks/t/rollouts/plain", filmed([picture(1)], expert=True))
    scenario.robot.put("/tasks/t/rollouts/seen", filmed([face], expert=True, episode="run"))
    scenario.robot.put("/tasks/t/rollouts/after", filmed([None, picture(2)], expert=True, episode="run", first_step=1))
    pull()
    scenario.server.cli("export", "t", tmp_path / "out")
    assert holds(tmp_path / "cache", face)
    scenario.operator.ok("DELETE", "/tasks/t/rollouts/seen")

    manifest, fetched = pull(version)
    assert not holds(tmp_path / "cache", face)
    assert ([entry["id"] for entry in manifest["rollouts"]], fetched) == (
        (["plain"], 0) if version == 1 else (["plain", "after"], 1)
    )
    assert manifest["redacted"] == (version == 3)
    imported(scenario.server, tmp_path / "out")
    assert scenario.operator.call("GET", "/tasks/t/rollouts/seen").status == 404
    scenario.server.cli("export", "t", tmp_path / "out", "--force")
    assert not holds(tmp_path / "out", face)
    assert imported(scenario.server, tmp_path / "out", task="copy")["labels"] == 3


def test_pruned_frames_stay_in_a_folder_that_has_them_and_reach_no_new_one(scenario, pull, tmp_path):
    old = picture(200) + b"an old frame"
    scenario.operator.put("/tasks/t", camera_spec() | {"loop": {"rollouts_per_round": 1000, "labels_per_round": 0}})
    scenario.robot.put("/tasks/t/rollouts/r", filmed([old, picture(1)]))
    pull()
    scenario.operator.post("/tasks/t/prune", {"before": time.time() + 60})
    assert pull()[1] == 0 and holds(tmp_path / "cache", old)
    scenario.server.cli("export", "t", tmp_path / "out")
    assert holds(tmp_path / "out", picture(1)) and not holds(tmp_path / "out", old)
