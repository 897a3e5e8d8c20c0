"""LeRobot datasets with the quirks of published ones. tests/interop has those that LeRobot itself writes."""

import json
import shutil

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from recordings import RED, encoded, near, picture, read, refusal

FPS = 10
CAMERA = "observation.images.front"
VECTOR = {"dtype": "float32", "shape": [2]}


def shade(step):
    return (20 + 7 * step, 128, 230 - 7 * step)


def save_video(path, steps):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        video = file.add_stream(
            "libx264",
            FPS,
            width=48,
            height=32,
            options={"g": "7", "crf": "10", "x264-params": "b-adapt=0:bframes=3:open-gop=1"},
        )
        for step in steps:
            file.mux(video.encode(av.VideoFrame.from_ndarray(picture(shade(step)), "rgb24")))
        file.mux(video.encode())


def save_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def dataset(root, version="v3.0", features=None, columns=None, video=False, lengths=(4, 6), indexes=None):
    """`columns` replace the usual ones, and None takes one away."""
    episodes, total = np.repeat(range(len(lengths)), lengths), sum(lengths)
    starts = np.cumsum([0, *lengths]).tolist()
    numbers = np.arange(total) - np.take(starts, episodes)
    indexes = indexes or range(len(lengths))
    episodes = np.take(indexes, episodes)
    values = {"action": [[step, -step] for step in np.arange(total, dtype=float)]}
    values |= {"observation.state": [[step / 2, 1.0] for step in range(total)]}
    values |= {"timestamp": numbers / FPS, "frame_index": numbers, "episode_index": episodes, **(columns or {})}
    table = pa.table({key: column for key, column in values.items() if column is not None})
    declared = dict.fromkeys(table.schema.names, VECTOR) | (features or {})
    declared |= {CAMERA: {"dtype": "video", "shape": [3, 32, 48]}} if video else {}
    info = {"codebase_version": version, "fps": FPS, "chunks_size": 1, "features": declared}
    entries = [
        {"episode_index": indexes[n], "length": length, "tasks": [f"Task {n}"]} for n, length in enumerate(lengths)
    ]
    (root / "meta").mkdir(parents=True)
    if version == "v3.0":
        for n, entry in enumerate(entries):
            entry |= {f"{kind}/{part}_index": 0 for kind in ("data", f"videos/{CAMERA}") for part in ("chunk", "file")}
            entry[f"videos/{CAMERA}/from_timestamp"] = (starts[n] + 5 * n) / FPS
        save_table(root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(entries))
        save_table(root / "data/chunk-000/file-000.parquet", table)
        if video:  # with the frames of a deleted episode between the two
            save_video(root / f"videos/{CAMERA}/chunk-000/file-000.mp4", [*range(4), *[30] * 5, *range(4, total)])
    else:
        info["data_path"] = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
        info["video_path"] = "videos/{video_key}/episode_{episode_index:06d}.mp4"
        (root / "meta/episodes.jsonl").write_text("\r\n\r\n".join(map(json.dumps, entries)), "utf-8-sig")
        for n, index in enumerate(indexes):
            save_table(root / f"data/chunk-{index:03d}/episode_{index:06d}.parquet", table.slice(starts[n], lengths[n]))
            if video:
                save_video(root / f"videos/{CAMERA}/episode_{index:06d}.mp4", range(starts[n], starts[n + 1]))
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


@pytest.mark.parametrize("version", ["v2.0", "v2.1", "v3.0"])
@pytest.mark.parametrize("seeking", [False, True])
def test_each_step_gets_its_own_frame(tmp_path, monkeypatch, version, seeking):
    if seeking:
        monkeypatch.setattr("dirk.formats.video.MAX_FRAMES_SKIPPED", 0)
    result = read("lerobot", dataset(tmp_path, version, video=True))
    assert result.lengths == [4, 6] and result.all("action")[:, 0].tolist() == list(range(10))
    assert result.fields["front"] == {"type": "image", "width": 48, "height": 32}
    assert near(result.colours("front"), [shade(step) for step in range(10)], 3.4)
    assert json.loads(result.rollouts[1].metadata["meta"]) == {"task": "Task 1"}


def test_timestamps_from_another_clock_do_not_matter_with_a_frame_a_step(tmp_path):
    root = dataset(tmp_path, "v2.1", columns={"timestamp": 1.7e9 + np.arange(10) * 0.13}, video=True)
    assert near(read("lerobot", root).colours("front"), [shade(step) for step in range(10)], 3.4)


def test_videos_that_cannot_serve_are_named_before_any_upload(tmp_path):
    root = dataset(tmp_path / "in", "v2.1", video=True)
    video = root / f"videos/{CAMERA}/episode_000001.mp4"
    save_video(video, range(3))
    assert f"{video}: has no frame at 0.300 s" in refusal("lerobot", root)
    video.write_bytes(video.read_bytes()[:600])
    assert f"{video}: is damaged" in refusal("lerobot", root)
    video.write_text("ffconcat version 1.0\nfile episode_000000.mp4\n")
    assert f"{video}: is damaged, or not a video" in refusal("lerobot", root)
    video.unlink()
    assert "1 of its 2 videos are missing" in refusal("lerobot", root)
    assert read("lerobot", root, "--no-images").lengths == [4, 6]


def test_paths_stay_in_the_dataset_or_hugging_faces_cache(tmp_path):
    root = dataset(tmp_path / "cache/snapshots/0a1b", "v2.1")
    (tmp_path / "cache/blobs").mkdir()
    data = root / "data/chunk-000/episode_000000.parquet"
    data.symlink_to(shutil.move(data, tmp_path / "cache/blobs/1f"))
    assert read("lerobot", root).lengths == [4, 6]
    shutil.copy(data, tmp_path / "other.parquet")
    info = json.loads((root / "meta/info.json").read_text())
    (root / "meta/info.json").write_text(json.dumps(info | {"data_path": "../../../other.parquet"}))
    assert "leads out of the recording" in refusal("lerobot", root)


def test_images_in_parquet_are_kept_byte_for_byte_and_keys_need_no_prefix(tmp_path):
    png = encoded(picture(RED), "PNG")
    columns = {"action": None, "observation.state": None, "actions": [[1.0, 2.0]] * 10, "state": [[3.0, 4.0]] * 10}
    columns["wrist_image"] = [{"bytes": png, "path": "frame_000000.png"}] * 10
    result = read("lerobot", dataset(tmp_path, features={"wrist_image": {"dtype": "image"}}, columns=columns))
    assert result.fields["state"] == {"type": "vector", "size": 2}
    assert result.rollouts[0].frames("wrist_image") == [png] * 4


@pytest.mark.parametrize("key", ["intervention", "complementary_info.is_intervention"])
@pytest.mark.parametrize("spell", [bool, float, lambda flag: [bool(flag)]])
def test_only_interventions_are_labels(tmp_path, key, spell):
    marks = [0, 0, 0, 0, 0, 1, 1, 0, 0, 1]
    result = read("lerobot", dataset(tmp_path, columns={key: [spell(mark) for mark in marks]}))
    assert result.all("expert").tolist() == marks and list(result.fields) == ["state"]
    assert "3 of the 10 steps" in result.notes


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([["a", "b"]], ["a", "b"]),
        ({"motors": ["a", "b"]}, ["a", "b"]),
        ({"b": 1, "a": 0}, ["a", "b"]),
        (["actions"], None),
        (["a", "a"], None),
        (None, None),
    ],
)
def test_names_in_any_of_their_spellings(tmp_path, names, expected):
    root = dataset(tmp_path, features={"action": VECTOR | {"names": names}})
    assert read("lerobot", root).action.get("names") == expected


def test_an_action_in_parts_rewards_success_and_extras(tmp_path):
    columns = {"action": None, "action.arm": [[1.0, 2.0]] * 10, "action.gripper": [0.5] * 10}
    columns |= {"next.reward": np.arange(10.0), "next.success": np.arange(10) == 8, "subtask_index": range(10)}
    columns |= {"caption": ["x"] * 10, "contacts": [[0.0] * step for step in range(10)], "force": [np.nan] * 10}
    features = {"action.arm": VECTOR | {"names": ["x", "y"]}, "action.gripper": VECTOR | {"names": ["open"]}}
    result = read("lerobot", dataset(tmp_path, features=features | {"caption": {"dtype": "string"}}, columns=columns))
    assert result.action["names"] == ["arm.x", "arm.y", "gripper.open"]
    assert result.all("action")[0].tolist() == [1, 2, 0.5] and result.all("reward").sum() == 45
    assert [rollout.metadata["success"] for rollout in result.rollouts] == ["false", "true"]
    assert {name: field.get("policy") for name, field in result.fields.items()} == {
        "state": None,
        "subtask_index": False,
    }
    assert "not numbers: caption" in result.notes and "not finite: contacts, force" in result.notes


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"action": [[0.0, 0.0]] * 9 + [None]}, "action has missing values"),
        ({"observation.state": [[0.0, 0.0]] * 9 + [[0.0]]}, "has 1 values on some steps and 2 on others"),
        ({"episode_index": [0] * 3 + [1] * 7}, "episode 0 has 3 rows, but the metadata says 4"),
        ({"frame_index": [0, 1, 2, 3, 0, 1, 2, 0, 1, 2]}, "out of order"),
    ],
)
def test_rows_that_cannot_be_right_are_refused(tmp_path, columns, message):
    failure = refusal("lerobot", dataset(tmp_path, columns=columns))
    assert "data/chunk-000/file-000.parquet" in failure and message in failure


def test_a_recording_that_was_not_finalized_is_named(tmp_path):
    data = dataset(tmp_path) / "data/chunk-000/file-000.parquet"
    data.write_bytes(data.read_bytes()[:-200])
    assert f"{data}: is damaged, or its recording was never finalized" in refusal("lerobot", tmp_path)
    data.unlink()
    assert f"{data}: is missing" in refusal("lerobot", tmp_path)


def test_discarded_episodes_and_task_text_that_only_the_tasks_file_has(tmp_path):
    root = dataset(tmp_path, columns={"task_index": [0] * 4 + [1] * 6})
    entries = root / "meta/episodes/chunk-000/file-000.parquet"
    save_table(entries, pq.read_table(entries).drop_columns("tasks"))
    save_table(root / "meta/tasks.parquet", pa.table({"task_index": [0, 1], "__index_level_0__": ["Pick", "Place"]}))
    info = json.loads((root / "meta/info.json").read_text())
    (root / "meta/info.json").write_text(json.dumps(info | {"discarded_episode_indices": [0]}))
    result = read("lerobot", root)
    assert result.lengths == [6] and json.loads(result.rollouts[0].metadata["meta"]) == {"task": "Place"}
    assert result.notes == "Left out, as info.json says that they were discarded: episode 0"


def test_numbers_in_the_metadata_may_have_a_point_but_must_be_numbers(tmp_path):
    entries = dataset(tmp_path, "v2.1") / "meta/episodes.jsonl"
    entries.write_text('{"episode_index": 1.0, "length": 6.0}')
    assert read("lerobot", tmp_path).lengths == [6]
    entries.write_text('{"episode_index": 1, "length": null}')
    assert refusal("lerobot", tmp_path) == f"{entries}: length is null, and must be a whole number"


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_several_cameras_results_and_episodes_that_do_not_start_at_zero(tmp_path, version):
    columns = {"next.reward": [[step] for step in range(10)], "next.done": np.isin(range(10), (3, 9))}
    columns |= {"next.success": np.arange(10) == 3, "next.image": [{"bytes": encoded(picture(RED))}] * 10}
    wrist = "observation.images.wrist"
    features = {wrist: {"dtype": "video"}, "next.image": {"dtype": "image"}}
    root = dataset(tmp_path, version, features, columns, video=True, indexes=(7, 1002))
    for number, (index, steps) in enumerate({7: range(20, 24), 1002: range(24, 30)}.items()):
        name = f"chunk-000/file-{number:03d}" if version == "v3.0" else f"episode_{index:06d}"
        save_video(root / f"videos/{wrist}/{name}.mp4", steps)
    if version == "v3.0":  # each camera starts a new file when its own is full
        entries = root / "meta/episodes/chunk-000/file-000.parquet"
        table = pq.read_table(entries)
        for key, values in {"chunk_index": [0, 0], "file_index": [0, 1], "from_timestamp": [0.0, 0.0]}.items():
            table = table.append_column(f"videos/{wrist}/{key}", [values])
        save_table(entries, table)
    result = read("lerobot", root)
    assert [(each.name, each.metadata["success"]) for each in result.rollouts] == [
        ("episode_000007", "true"),
        ("episode_001002", "false"),
    ]
    assert result.lengths == [4, 6] and result.all("reward").tolist() == list(range(10))
    assert {name for name, field in result.fields.items() if field.get("policy", True)} == {"state", "front", "wrist"}
    assert near(result.colours("front"), [shade(step) for step in range(10)], 4)
    assert near(result.colours("wrist"), [shade(step) for step in range(20, 30)], 4)
