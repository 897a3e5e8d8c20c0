"""CSV and JSON logs, and what all imports share."""

import json
import os
import random
import signal
import struct
import subprocess
import sys

import numpy as np
import pytest
from harness import BUILD, vector_spec
from logs import (
    frames,
    imported,
    joined,
    listed,
    refusal,
    tensors,
    tub_record,
    understood,
    write,
    write_tub,
)
from scenario import picture

TABLE = [
    ["time", "episode", "x", "y", "action"],
    ["0", "a", "1.5", "-2", "0.25"],
    ["0.1", "a", "1234.5", "1e-3", "-0.5"],
    ["0", "b", "0", "3.125", "1"],
]
CLEAN = joined(TABLE)
RECORDS = [{k: v if k == "episode" else float(v) for k, v in zip(TABLE[0], row, strict=True)} for row in TABLE[1:]]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SPELLINGS = {
    "BOM and CRLF": "\ufeff" + joined(TABLE, ",", "\r\n"),
    "CR": joined(TABLE, ",", "\r"),
    "no last line break": CLEAN.strip(),
    "semicolons and decimal commas": joined(TABLE, ";").replace(".", ","),
    "quoted decimal commas": joined([f'"{cell}"' for cell in row] for row in TABLE).replace(".", ","),
    "tabs": joined(TABLE, "\t"),
    "spaces": joined(TABLE, "   "),
    "padding": joined(TABLE, " , "),
    "letter case": joined([[name.title() for name in TABLE[0]], *TABLE[1:]]),
    "empty rows": "\n" + joined(TABLE, ",", "\n,,,,\n\n"),
    "titles": "Run 7, by the lab,,,\nExported,2024\n" + CLEAN,
    "PowerShell": "\ufeff#TYPE System.Management.Automation.PSCustomObject\r\n"
    + joined(([f'"{cell}"' for cell in row] for row in TABLE), ",", "\r\n"),
    "sep line": "sep=;\n" + joined(TABLE, ";"),
    "trailing separators": joined(TABLE, ",", ",\n"),
    "NumPy's header": "# " + CLEAN,
    "joined files": joined(TABLE[:3]) + joined([TABLE[0], TABLE[3]]),
    "a note with a line break": joined([*row, '"so, ""it""\ngoes"'] for row in TABLE),
    "JSON Lines": LINES,
    "JSON with BOM, title and CRLF": "\ufeffRun 7\n" + LINES.replace("\n", "\r\n\r\n"),
    "JSON array": json.dumps(RECORDS, indent=2),
    "JSON with NaN elsewhere": LINES.replace("}", ', "info": {"gps": NaN, "tags": [{"a": "]"}]}}'),
}


def test_a_log_reads_the_same_however_it_is_saved(server, tmp_path):
    clean = imported(server, write(tmp_path / "log.csv", CLEAN))
    assert clean["spec"]["observation"] == {"state": {"type": "vector", "size": 2, "names": ["x", "y"]}}
    assert (clean["episodes"], clean["spec"]["fps"]) == (2, 10)
    rows = [(row["observation"]["state"], row["action"], row["source"]) for row in server.operator.rows("t")]
    assert rows == [([r["x"], r["y"]], [r["action"]], "demonstration") for r in RECORDS]
    for name, text in SPELLINGS.items():
        again = imported(server, write(tmp_path / "renamed.txt", text))
        assert (again["steps"], again["added"]) == (3, 0), name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,action\n1,2\n3,\n", "line 3, column action: has no value"),
        ("x,action\n1,2\nn/a,3\n", 'line 3, column x: "n/a" is not a number'),
        ("x,action\nnan,2\n1,3\n", "line 2, column x"),
        ("x,action\n1,2\n1e39,3\n", "F32's range"),
        ("x,y,action\nn/a,1,2\n1,1,2\n", "line 2, column x"),
        ("x,y,action\n,1,2\n1,1,2\n", "line 2, column x"),
        ('x,y,action\n"1,234.5",1,2\n', "line 2, column x"),
        ("x,action\n1,2\n1,(2)\n", '"(2)" is not a number'),
        ("x,action\n1,2\n1,2\n0,5,3\n", "line 4: has 3 cells"),
        ("x,y,action\n1,2,3\n1,2,3\n1,2", "line 4: has only 2 cells"),
        ('x,action\n"1,234",2\n7,3\n', "1,234 is ambiguous"),
        ("x;action\n1.234;0,5\n7;3\n", "1.234 is ambiguous"),
        ("x\taction\n1,234\t0.5\n", "1,234 is ambiguous"),
        ('x,action\n1,2\n"1,234.5",2\n', "is not a number"),
        ('x,action\n1,2\n"3,4\n5,6\n', "line 3: a quotation mark is never closed"),
        ("t,x,action\n0,1,2\n50,1,2\n100,1,2\n", "--time-unit"),
        ("x,y\n1,2\n", "--action A,B. The columns are x, y"),
        ("x,action\n1,left\n", "--choices"),
        ("x,action,expert\n1,2,maybe\n", "neither true nor false"),
        ("x,action\n", "has no steps"),
        ('{"x": [1, 2], "action": 1}\n{"x": [1], "action": 1}\n', "line 2, column x: has 1 numbers"),
        ('{"x": 1, "action": 1}\n{"x": 1, "action": 0.', "line 2: the JSON record is cut short"),
        ('{"x": 1, "action": 1, "x": 2}\n', "is given twice"),
        ('[{"x": 1, "action": 1},\n', "cut short"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_place(tmp_path, text, cause):
    log = write(tmp_path / "log.csv", text)
    message = refusal(log)
    assert str(log) in message and cause in message


@pytest.mark.parametrize("name", ["log.txt", "log.csv", "log.json", "driving_log.csv"])
def test_utf_16_is_refused_with_how_to_save_it(tmp_path, name):
    log = write(tmp_path / name, joined(TABLE, "\t", "\r\n").encode("utf-16"))
    assert all(part in refusal(log) for part in (str(log), "UTF-16", "CSV UTF-8", "-Encoding utf8"))


def test_flags_name_the_columns(server, tmp_path):
    header = ["ms", "q1", "q2", "grip", "v", "cmd", "who", "r", "last", "shot"]
    rows = [
        ["0", "1", "2", "3", "[4 5]", "Left", "policy", "0.5", "no", "shots\\0.png"],
        ["50", "1", "2", "3", "[4 5]", "1", "human", "1", "yes", ""],
        ["100", "6", "7", "8", "[9 10]", "right", "human", "0", "no", "/gone/shots/1.png"],
    ]
    for index in range(2):
        write(tmp_path / f"shots/{index}.png", picture(index, "PNG"))
    log = write(tmp_path / "log.csv", joined([header, *rows]))
    flags = "--action cmd --choices left,right --observation arm=q*,grip,speed=5 --images wrist=shot --expert who"
    summary = imported(server, log, *flags.split(), *"--reward r --end last --time ms --time-unit ms".split())
    assert summary["spec"] == {
        "observation": {
            "arm": {"type": "vector", "size": 3, "names": ["q1", "q2", "grip"]},
            "speed": {"type": "vector", "size": 2},
            "wrist": {"type": "image", "width": 32, "height": 16},
        },
        "action": {"type": "discrete", "names": ["left", "right"]},
        "fps": 20,
    }
    assert [(r["steps"], r["source"], r["return"]) for r in listed(server)] == [
        (2, "takeover", 1.5),
        (1, "demonstration", 0),
    ]
    first = tensors(server, listed(server)[0]["id"])
    assert (first["action"].tolist(), first["expert"].tolist()) == ([0, 1], [False, True])
    assert frames(first, "wrist") == [picture(0, "PNG"), b""]
    assert 'named "q3". The columns are ms, q1' in refusal(log, "--action", "q3")


def test_nested_json_and_a_file_without_a_header(tmp_path):
    record = {"obs": {"joints": [[1, 2], [3, 4]], "pose": {"x": 1, "y": 2}}, "action": {"dx": 1, "dy": 2}, "lap": 3}
    summary = understood(write(tmp_path / "log.jsonl", json.dumps(record)))
    assert summary["spec"]["observation"] == {
        "joints": {"type": "vector", "size": 4},
        "pose": {"type": "vector", "size": 2, "names": ["x", "y"]},
    }
    assert summary["spec"]["action"]["names"] == ["dx", "dy"]
    assert "Columns that are left out: lap." in summary["notes"]
    bare = understood(write(tmp_path / "bare.csv", "1,2,3,4\n5,6,7,8\n"), "--action", "3..4")
    assert (bare["steps"], bare["action_sums"]) == (2, [10, 12])


def test_numbers_are_rounded_as_python_rounds_them(server, tmp_path):
    chance = random.Random(0)
    texts = ["9007199254740993", "0.1", "-0.0", "5e-324", "1.00000000000000011102230246251565", "+.5", "5.", "1E+2"]
    for _ in range(6000):
        digits = str(chance.randrange(10 ** chance.randint(1, 21)))
        cut = chance.randint(0, len(digits))
        texts += [f"{digits[:cut]}.{digits[cut:]}e{chance.randint(-30, 5)}", repr(chance.gauss(0, 1))]
        halfway = 2 * chance.randrange(2**52, 2**53) + 1
        texts += [f"-{digits[:cut] or 0}.{digits[cut:]}", f"{halfway // 2**22}.{halfway % 10**9}"]
        texts += [str(halfway), f"{halfway * 25}e-2"]
    imported(server, write(tmp_path / "log.csv", "x,action\n" + "".join(f"{text},0\n" for text in texts)))
    read = tensors(server, listed(server)[0]["id"])["observation.state"]
    assert read.tobytes() == struct.pack(f"{len(texts)}d", *map(float, texts))


def test_an_existing_task_is_left_as_it_is_and_must_fit(server, tmp_path):
    log = write(tmp_path / "log.csv", CLEAN)
    spec = vector_spec(fps=5)
    server.operator.put("/tasks/t", spec)
    assert imported(server, log)["created"] is False
    assert server.operator.status("t")["spec"] == spec
    misfits = {
        "a vector of 2, but in the task a vector of 3": vector_spec(state=3),
        "has 1 values, but the task's has 2": vector_spec(action=2),
        '"x" is value 0 in the recording, but 1': spec
        | {"observation": {"state": {"type": "vector", "size": 2, "names": ["y", "x"]}}},
        'requires the field "more"': spec
        | {"observation": spec["observation"] | {"more": spec["observation"]["state"]}},
    }
    for cause, other in misfits.items():
        server.operator.put("/tasks/other", other)
        assert cause in server.cli("import", log, "--task", "other", check=False).stderr


def test_an_interrupted_import_goes_on(server, tmp_path):
    log = write(tmp_path / "log.csv", "episode,x,action\n" + "".join(f"{n},{n},1\n" for n in range(300)))
    server.operator.put("/tasks/t", vector_spec(state=1))
    command = [BUILD / "dirk", "import", log, "--task", "t"]
    with subprocess.Popen(command, env=server.client_env(), stdout=subprocess.DEVNULL) as process:
        server.operator.until("t", lambda status: status["counts"]["rollouts"] > 0)
        process.send_signal(signal.SIGINT)
    imported(server, log)
    assert [row["observation"]["state"] for row in server.operator.rows("t")] == [[n] for n in range(300)]


def peak_mb(server, *words):
    """A small parent in between, since a child's peak starts at its parent's."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    command = [sys.executable, "-S", "-c", script, BUILD / "dirk", *words]
    lines = subprocess.run(command, env=server.client_env(), capture_output=True, text=True, check=True).stdout
    return int(lines.split()[-1]) / 1024


@pytest.mark.skipif("sanitized" in str(BUILD), reason="ASan holds on to freed memory")
def test_memory_does_not_grow_with_a_recording_or_its_export(server, tmp_path):
    image = picture(9) + os.urandom(40000)  # decoders ignore what follows the end
    peaks = []
    for steps in (200, 2000):
        tub = write_tub(tmp_path / f"tub{steps}", [tub_record(n) for n in range(steps)], image=image, catalog_size=1000)
        out = tmp_path / f"out{steps}"
        peaks.append(
            [
                peak_mb(server, "import", tub, "--task", f"t{steps}"),
                peak_mb(server, "export", f"t{steps}", out, "--format", "csv"),
                peak_mb(server, "import", out, "--task", f"u{steps}"),
            ]
        )
        assert server.operator.status(f"u{steps}")["counts"]["labels"] == steps
    assert (np.diff(peaks, axis=0) < 20).all(), peaks  # the recording grew by 72 MB


def test_a_long_episode_goes_up_in_segments(server, tmp_path):
    log = write(tmp_path / "log.jsonl", "".join(f'{{"x": {[0] * 4000}, "action": {n}}}\n' for n in range(500)))
    assert imported(server, log)["episodes"] == 1
    first, second = listed(server)
    assert (first["episode"], first["first_step"]) == (first["id"], 0)
    assert (second["episode"], second["first_step"], second["steps"]) == (
        first["id"],
        first["steps"],
        500 - first["steps"],
    )
    assert tensors(server, second["id"], query="&to=1")["action"].tolist() == [[first["steps"]]]
    assert imported(server, log)["added"] == 0


def test_python_s_formats_say_what_to_install(tmp_path):
    recording = write(tmp_path / "demos.bin", b"\x89HDF\r\n\x1a\n")
    message = refusal(recording, env={"DIRK_PYTHON": str(tmp_path / "no-python")})
    assert "pip install" in message and "DIRK_PYTHON" in message
    assert "no recording that dirk knows" in refusal(write(tmp_path / "other.bin", bytes(100)))
