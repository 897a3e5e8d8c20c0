"""The Python formats through `dirk import`, `dirk export` and a real server."""

import json

import h5py
import numpy as np
import pytest
from exports import expected_episodes, export, fill_task, pixels
from recordings import with_python


@pytest.fixture
def server(start_server):
    return with_python(start_server("--launcher", "none"))


def content(server, task):
    """Each row, but for where it is stored."""
    rows = []
    for row in server.operator.rows(task):
        seen = row["observation"] | {"front": pixels(server, row).tobytes().hex()}
        rows.append(json.dumps([seen, row["action"], row["expert"], row["source"]], sort_keys=True))
    return sorted(rows)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("kind", ["lerobot", "robomimic", "minari"])
def test_export_and_then_import_gives_the_same_dataset(server, tmp_path, kind, discrete):
    fill_task(server, discrete)
    result = export(server, kind, tmp_path / "out")
    assert "9 steps without a label were left out" in result.stdout + result.stderr
    server.cli("import", tmp_path / "out", "--task", "again")
    assert content(server, "again") == content(server, "t")
    assert server.operator.status("again")["spec"] == server.operator.status("t")["spec"]


def test_no_action_but_a_label_is_among_an_exports_actions(server, tmp_path):
    fill_task(server)
    export(server, "robomimic", tmp_path / "out.hdf5", "--no-images")
    with h5py.File(tmp_path / "out.hdf5") as file:
        demos = [file[f"data/demo_{number}"] for number in range(len(file["data"]))]
        assert [demo["actions"][:].tolist() for demo in demos] == [
            [row["action"] for row in episode] for episode in expected_episodes(server)
        ]
        assert not demos[3]["executed_action"][:].any() and set(demos[0]["obs"]) == {"state", "force"}


def test_a_version_without_labels_is_refused(server, tmp_path):
    fill_task(server)
    result = server.cli("export", "t", tmp_path / "out", "--format", "minari", "--version", "0", check=False)
    assert result.returncode and "no labels" in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("path", "flags", "episodes", "steps", "size", "total"),
    [
        ("lerobot/v2.1-video", [], 1, 221, 26, 1850.946),
        ("lerobot/v3.0-no-video", ["--no-images"], 4, 1492, 6, 15512.30),
        ("robomimic/dataset.hdf5", [], 50, 2325, 6, -114.5873),
        ("d4rl/expert_5k.hdf5", [], 10, 5000, 3, 2024.274),
        ("imitation/cartpole.npz", [], 57, 26964, None, 13396),
    ],
)
def test_public_recordings(server, test_data, path, flags, episodes, steps, size, total):
    server.cli("import", test_data / path, "--task", "t", *flags)
    status, rows = server.operator.status("t"), server.operator.rows("t")
    lengths = [
        row["step"] + 1 for row, after in zip(rows, [*rows[1:], None], strict=True) if not after or not after["step"]
    ]
    assert (len(lengths), len(rows), status["spec"]["action"].get("size")) == (episodes, steps, size)
    assert np.sum([row["action"] for row in rows]) == pytest.approx(total, rel=1e-6)
    assert {row["source"] for row in rows} == {"demonstration"}
    fields = status["spec"]["observation"]
    if "v2.1" in path:
        assert status["spec"]["action"]["names"][0] == "kLeftShoulderPitch" and fields["cam_high"]["width"] == 640
    if "v3.0" in path:
        assert lengths == [373, 374, 372, 373]
    if "d4rl" in path:
        assert lengths == [500] * 10
    if "robomimic" in path:
        assert [name for name, field in fields.items() if field.get("policy") is False] == ["actions"]
        server.cli("import", test_data / path, "--task", "t")
        assert server.operator.status("t")["dataset"] == status["dataset"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("lerobot/v3.0-no-video", "missing: videos/observation.images.front/chunk-000/file-000.mp4"),
        ("lerobot/lfs-pointers", "Git LFS pointer"),
    ],
)
def test_public_recordings_that_cannot_be_read_create_nothing(server, test_data, path, cause):
    result = server.cli("import", test_data / path, "--task", "t", check=False)
    assert result.returncode and cause in result.stderr
    assert server.operator.call("GET", "/tasks/t").status == 404


@pytest.mark.parametrize("prefix", ["", "data/demo_0/"])
def test_a_file_that_joins_a_folder_adds_only_its_own_episodes(server, tmp_path, prefix):
    (tmp_path / "demos").mkdir()
    for number in (2, 1):
        with h5py.File(tmp_path / f"demos/day-{number}.hdf5", "w") as file:
            file[prefix + "actions"] = np.full((3, 2), float(number))
            file[prefix + ("obs/state" if prefix else "observations")] = np.zeros((3, 2))
        assert json.loads(server.cli("import", tmp_path / "demos", "--task", "t", "--json").stdout)["added"] == 1
    assert server.operator.status("t")["counts"]["labels"] == 6


@pytest.mark.parametrize(("kind", "file"), [("lerobot", "meta/dirk.json"), ("minari", "data/metadata.json")])
def test_force_replaces_an_export_but_not_a_teams_own_dataset(server, tmp_path, kind, file):
    fill_task(server)
    export(server, kind, tmp_path / "out")
    export(server, kind, tmp_path / "out", "--force")
    if kind == "lerobot":
        (tmp_path / "out" / file).unlink()
    else:
        (tmp_path / "out" / file).write_text('{"total_episodes": 9}')
    before = sorted((tmp_path / "out").rglob("*"))
    assert "other files" in server.cli("export", "t", tmp_path / "out", "--force", check=False).stderr
    assert sorted((tmp_path / "out").rglob("*")) == before
