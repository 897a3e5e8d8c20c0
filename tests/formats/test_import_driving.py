"""Udacity logs and Donkeycar tubs."""

import json
import os
import shutil

import pytest
from logs import (
    frames,
    imported,
    joined,
    listed,
    refusal,
    tensors,
    tub_record,
    udacity_rows,
    understood,
    write,
    write_tub,
)
from scenario import picture

HEADER = ["center", "left", "right", "steering", "throttle", "brake", "speed"]
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def with_commas(rows):
    return [row[:3] + [cell.replace(".", ",") for cell in row[3:]] for row in rows]


SPELLINGS = {
    "spaces and CRLF": lambda rows: joined(rows, ", ", "\r\n"),
    "decimal commas": lambda rows: joined(with_commas(rows), ", "),
    "semicolons": lambda rows: joined(with_commas(rows), ";"),
    "header": lambda rows: "\ufeff" + joined([[name.upper() for name in HEADER], *rows]),
    "the sample": lambda rows: joined([HEADER]) + joined(rows, ", ").replace("C:\\My Data\\IMG\\", "IMG/"),
    "header without spaces": lambda rows: joined([HEADER]) + joined(with_commas(rows), ", "),
    "wrong header": lambda rows: joined([["a", "b", "c", "steering", "0", "0", "speed"], *rows]),
    "other order": lambda rows: joined(row[::-1] for row in [HEADER, *rows]),
    "pandas index": lambda rows: joined([["", *HEADER]] + [[str(n), *row] for n, row in enumerate(rows)]),
    "title and empty rows": lambda rows: "Track one\n\n" + joined(rows, ",", "\n,,,,,,\n"),
    "quoted": lambda rows: joined([f'"{cell}"' for cell in row] for row in rows),
    "comma in a folder": lambda rows: joined(rows).replace("My Data", "Laps, fast"),
    "other code page": lambda rows: joined(rows).replace("My Data", "Masaüstü").encode("cp1254"),
    "unix paths": lambda rows: joined(rows).replace("C:\\My Data\\IMG\\", "/home/robot/run/IMG/"),
    "bare names": lambda rows: joined(rows).replace("C:\\My Data\\IMG\\", ""),
    "two locales": lambda rows: joined(rows[:2], ", ") + joined(with_commas(rows[2:]), ", "),
}


def test_a_udacity_log_reads_the_same_however_it_is_spelled(server, tmp_path):
    rows = udacity_rows(tmp_path, [0, 1, 2, 900, 901])
    log = write(tmp_path / "driving_log.csv", joined(rows))
    clean = imported(server, tmp_path)
    assert (clean["episodes"], clean["added"], clean["spec"]["fps"]) == (2, 2, 10)
    assert server.operator.rows("t")[0]["observation"]["speed"] == [7.5e-05]
    for name, spell in SPELLINGS.items():
        write(log, spell(rows))
        again = imported(server, tmp_path)
        assert (again["steps"], again["added"], again["spec"]) == (5, 0, clean["spec"]), name


def test_a_moved_copy_adds_nothing_and_like_names_do_not_collide(server, tmp_path):
    write(tmp_path / "a/driving_log.csv", joined(udacity_rows(tmp_path / "a", range(3))))
    imported(server, tmp_path / "a")
    shutil.move(tmp_path / "a", tmp_path / "moved")
    assert imported(server, next((tmp_path / "moved/IMG").iterdir()))["added"] == 0
    write(tmp_path / "b/driving_log.csv", joined(udacity_rows(tmp_path / "b", range(3), steering=-0.5)))
    assert imported(server, tmp_path / "b")["added"] == 1
    write(next((tmp_path / "b/IMG").iterdir()), picture(255))
    assert imported(server, tmp_path / "b")["added"] == 1
    assert imported(server, tmp_path)["added"] == 0


def test_a_stretch_that_a_log_repeats_is_kept_twice(server, tmp_path):
    write(tmp_path / "driving_log.csv", 2 * joined(udacity_rows(tmp_path, range(3))))
    assert imported(server, tmp_path)["added"] == 2
    robot = server.user("robot-1", "robot").token
    assert "Added 0 of 2" in server.cli("import", tmp_path, "--task", "t", token=robot).stdout


def test_commas_as_both_separator_and_decimal_mark_are_refused(tmp_path):
    log = write(tmp_path / "driving_log.csv", joined(with_commas(udacity_rows(tmp_path, range(3)))))
    assert all(part in refusal(tmp_path) for part in (str(log), "line 1", "ambiguous"))


def test_a_log_with_only_the_center_camera(tmp_path):
    rows = [[row[0], "", "", *row[3:]] for row in udacity_rows(tmp_path, range(3))]
    write(tmp_path / "driving_log.csv", joined(rows))
    assert list(understood(tmp_path)["spec"]["observation"]) == ["center", "speed"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "1 of 15 images are missing"),
        (LFS_POINTER, "Git LFS pointer"),
        (b"", "is empty"),
        (b"a secret", "not a JPEG or PNG"),
        (picture(1)[:-30], "damaged JPEG"),
        (picture(1, size=(8, 8)), "8x8"),
        (os.mkfifo, "not a plain file"),
    ],
    ids=["missing", "lfs", "empty", "text", "cut", "size", "pipe"],
)
def test_a_bad_image_in_the_last_episode_stops_the_import_before_it_starts(server, tmp_path, content, cause):
    write(tmp_path / "driving_log.csv", joined(udacity_rows(tmp_path, [0, 1, 2, 900, 901])))
    image = max((tmp_path / "IMG").iterdir())
    image.unlink()
    if content is os.mkfifo:
        os.mkfifo(image)
    elif content is not None:
        write(image, content)
    message = server.cli("import", tmp_path, "--task", "t", check=False).stderr
    assert cause in message and image.name in message
    assert server.operator.call("GET", "/tasks/t").status == 404


def test_a_log_that_is_an_lfs_pointer(tmp_path):
    write(tmp_path / "driving_log.csv", LFS_POINTER)
    assert "driving_log.csv: is a Git LFS pointer" in refusal(tmp_path)


def test_a_tub_s_deleted_records_sessions_and_pilot(server, tmp_path):
    records = [tub_record(index) for index in range(12)]
    records[5] |= {"user/mode": "local_angle", "pilot/angle": -1.0, "pilot/throttle": 0.9}
    records[6] |= {"user/mode": "local", "pilot/angle": -0.5, "pilot/throttle": 0.75}
    for record in records[9:]:
        record["_session_id"] = "24-01-01_1"
    write_tub(tmp_path, records, deleted=[3, 2])
    summary = imported(server, tmp_path / "catalog_1.catalog", "--expert-name", "expert-1")
    assert (summary["spec"]["fps"], summary["labels"]) == (20, 8)
    assert [(r["steps"], r["source"]) for r in listed(server)] == [
        (2, "demonstration"),
        (5, "takeover"),
        (3, "demonstration"),
    ]
    rows = server.operator.rows("t")
    assert [row["action"][0] * 16 for row in rows] == [0, 1, 4, 7, 8, 9, 10, 11]
    assert {row["expert"] for row in rows} == {"expert-1"}
    middle = tensors(server, listed(server)[1]["id"])
    assert middle["action"][1:3].tolist() == [[-1.0, 0.5], [-0.5, 0.75]]
    assert frames(middle, "cam.image_array") == [picture(index) for index in range(4, 9)]


def test_a_tub_s_sensors_and_a_loss_of_power(server, tmp_path):
    records = [tub_record(index, **{"imu/acl_x": index, "imu/acl_y": 9.5}) for index in range(8)]
    records[1]["imu/acl_y"] = float("nan")
    records[3]["user/angle"] = None
    write_tub(tmp_path, records, inputs={"imu/acl_x": "float", "imu/acl_y": "float", "enc/speed": "float"})
    catalog = tmp_path / "catalog_1.catalog"
    write(catalog, catalog.read_bytes().replace(b'"4_cam_image_array_.jpg"', b"null")[:-40] + bytes(100))
    summary = imported(server, tmp_path)
    assert summary["steps"] == 5
    assert any("3 records are left out" in note for note in summary["notes"])
    assert summary["spec"]["observation"]["imu"]["names"] == ["acl_x", "acl_y"]
    assert "enc" not in summary["spec"]["observation"]
    seen = [row["observation"].get("imu") for row in server.operator.rows("t")]
    assert seen == [None] * 3 + [[5, 9.5], [6, 9.5]]


def test_an_old_tub_with_a_file_for_each_record(server, tmp_path):
    inputs = ["cam/image_array", "user/angle", "user/throttle", "user/mode", "timestamp"]
    meta = {"inputs": inputs, "types": ["image_array", "float", "float", "str", "str"]}
    write(tmp_path / "meta.json", json.dumps(meta))
    write(tmp_path / "exclude.json", "[11]")
    for index in (8, 9, 10, 11, 12):
        values = [f"{index}_cam-image_array_.jpg", index / 16, 0.5, "user", f"2019-04-15 16:33:41.{index * 50:03}"]
        write(tmp_path / f"record_{index}.json", json.dumps(dict(zip(inputs, values, strict=True)), indent=index - 8))
        write(tmp_path / values[0], picture(index))
    write(tmp_path / "record_13.json", "")
    write(tmp_path / "._record_8.json", b"\0\5\x16\7")
    summary = imported(server, tmp_path / "record_9.json")
    assert (summary["episodes"], summary["spec"]["fps"]) == (2, 20)
    assert [row["action"][0] * 16 for row in server.operator.rows("t")] == [8, 9, 10, 12]


def test_a_folder_of_tubs_and_a_missing_catalog(tmp_path):
    for name in ("tub_2", "tub_10"):
        write_tub(tmp_path / "data" / name, [tub_record(index) for index in range(len(name))])
    assert (understood(tmp_path)["episodes"], understood(tmp_path)["steps"]) == (2, 11)
    assert "--action does not apply" in refusal(tmp_path, "--action", "a")
    (tmp_path / "data/tub_10/catalog_1.catalog").unlink()
    assert "tub_10/catalog_1.catalog" in refusal(tmp_path)


def test_a_tub_s_unknown_mode_is_noted(tmp_path):
    modes = ["user", "local", "manual", "local_angle", "cruise"]
    summary = understood(write_tub(tmp_path, [tub_record(n, **{"user/mode": mode}) for n, mode in enumerate(modes)]))
    assert summary["labels"] == 1
    assert any('2 records are not labels, as their user/mode, such as "manual"' in note for note in summary["notes"])


@pytest.mark.parametrize("folder", ["Term 1, lap 2", "laps,1,2", "a , b,, c; d", "Track #1 (it's slow)"])
@pytest.mark.parametrize("separator", [",", ", "])
def test_the_sample_log_with_rows_from_a_folder_with_spaces_or_commas(tmp_path, folder, separator):
    sample = udacity_rows(tmp_path, range(3), prefix="IMG/")
    own = udacity_rows(tmp_path / folder, range(900, 904), -0.5, f"/Users/expert-1/Self Driving/{folder}/IMG/")
    write(tmp_path / "driving_log.csv", joined([HEADER]) + joined(sample, ", ") + joined(own, separator))
    write(tmp_path / folder / "driving_log.csv", joined(own, separator))
    merged, alone = understood(tmp_path / "driving_log.csv"), understood(tmp_path / folder)
    assert (merged["episodes"], merged["action_sums"], alone["action_sums"]) == (2, [-1.25, 7, 0], [-2, 4, 0])
