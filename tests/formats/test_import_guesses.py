"""What `dirk import` assumes of a log without flags, where a wrong guess would pass unseen."""

import json

import pytest
from logs import imported, refusal, tub_record, understood, write, write_tub
from scenario import picture


def lines(*records):
    return "".join(json.dumps({"x": 1, "action": 2} | record) + "\n" for record in records)


@pytest.mark.parametrize(
    "content",
    [
        "x,action,is_intervention\n1,2,0\n1,2,1\n",
        "x,action,Takeover\n1,2,False\n1,2,True\n",
        "x,action,user/mode\n1,2,user\n1,2,local_angle\n",
        "x,action,Mode\n1,2,Autopilot\n1,2,Manual\n",
        lines({"info": {"is_intervention": False}}, {"info": {"is_intervention": True}}),
    ],
)
def test_a_policys_steps_are_no_labels(tmp_path, content):
    summary = understood(write(tmp_path / "log.txt", content))
    assert (summary["labels"], summary["spec"]["observation"]["state"]["size"]) == (1, 1)


@pytest.mark.parametrize(
    "content", [lines({}, {"intervention": True}), "x,action,intervention\n" + "1,2,\n" * 99 + "1,2,1\n"]
)
def test_a_flag_that_is_only_on_takeovers_is_not_passed_over(tmp_path, content):
    log = write(tmp_path / "log.txt", content)
    assert "--expert none" in refusal(log)
    assert understood(log, "--expert", "none")["labels"] > 1


def test_other_actions_are_neither_labels_nor_observations(tmp_path):
    log = write(tmp_path / "log.csv", "x,action,expert_action,prev_action_0\n1,2,5,0\n")
    assert "has the column expert_action" in refusal(log)
    summary = understood(log, "--action", "expert_action")
    assert (summary["action_sums"], summary["spec"]["observation"]["state"]["names"]) == ([5], ["x"])


def test_a_truncated_episode_ends_too(tmp_path):
    log = write(tmp_path / "log.csv", "x,action,terminated,truncated\n1,2,0,1\n1,2,1,0\n1,2,0,0\n1,2,0,0\n")
    assert understood(log)["episodes"] == 3
    assert understood(log, "--end", "terminated")["episodes"] == 2


@pytest.mark.parametrize(
    ("content", "action", "total"),
    [
        ("0,1,2\n1.5,2,4\n1.5,2,8\n", "2", 12),
        (",0,1,2\n0,1,2,4\n1,1,2,8\n", "2", 12),
        ("0,1,2\n1,2,4\n", "3", 6),
        ("1,NA,4\n1,2,8\n", "3", 12),
        (",1,before,action\n0,1,None,4\n1,1,4,8\n", "action", 12),
    ],
)
def test_a_header_is_no_step_and_a_step_no_header(tmp_path, content, action, total):
    summary = understood(write(tmp_path / "log.csv", content), "--action", action, "--observation", "1")
    assert (summary["steps"], summary["action_sums"]) == (2, [total])


@pytest.mark.parametrize(
    "content", ["a,b,action\nleft/0.jpg,right/0.jpg,1\n", "a,action\nrun-1/0.jpg,1\nrun-2/0.jpg,1\n"]
)
def test_a_missing_folder_is_not_filled_from_another(tmp_path, content):
    write(tmp_path / "0.jpg", picture(1))
    assert "is missing: both lead only to" in refusal(write(tmp_path / "log.csv", content))


def test_any_metadata_json_does_not_make_a_minari_dataset(tmp_path):
    write(tmp_path / "data/metadata.json", '{"robot": "robot-1"}')
    log = write(tmp_path / "data/0/run.csv", "x,action\n1,2\n")
    for path in (tmp_path, write(tmp_path / "run.txt", log.read_text())):
        assert understood(path)["format"] == "CSV log"


def test_another_rate_than_the_tasks_is_noted(server, tmp_path):
    log = write(tmp_path / "log.csv", "x,action\n1,2\n")
    for flags, noted in [(["--fps", "30"], False), (["--fps", "29"], False), ([], False), (["--fps", "10"], True)]:
        assert ("The task runs at 30 steps" in str(imported(server, log, *flags)["notes"])) == noted


def test_a_mode_of_another_kind_says_nothing_of_who_drove(tmp_path):
    assert understood(write(tmp_path / "log.csv", "x,action,mode\n1,2,0\n1,2,3\n"))["labels"] == 2


def test_another_formats_files_and_actions_out_of_bounds_are_noted(tmp_path):
    write_tub(tmp_path / "tub", [tub_record(0), tub_record(1)])
    assert understood(tmp_path)["notes"] == []
    write_tub(tmp_path / "tub", [tub_record(0), tub_record(1, **{"user/angle": 25})])
    write(tmp_path / "arm.csv", "x,action\n1,2\n")
    others, bounds = understood(tmp_path)["notes"]
    assert "left out" in others and "arm.csv" in others and "outside the bounds" in bounds


def test_a_tubs_damaged_types_do_not_lose_its_camera(tmp_path):
    manifest = write_tub(tmp_path, [tub_record(0)]) / "manifest.json"
    write(manifest, manifest.read_text().replace('"float"]', '"float"'))
    assert "manifest.json: must begin with lines of inputs and types" in refusal(tmp_path)
