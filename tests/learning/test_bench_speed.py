"""The speed benchmark does its work and judges its rows. No figure is held to anything, since none is steady here."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest
from harness import BUILD, ROOT

PAGE = ROOT / "docs/speed.md"


def bench(tmp_path, *words):
    env = os.environ | {
        "DIRK_BUILD": str(BUILD),
        "DIRK_LIBRARY": str(BUILD / "libdirk.so"),
        "PYTHONPATH": f"{ROOT / 'bench'}:{ROOT / 'client/python'}",
        "STUDIO_VENV": str(tmp_path / "absent"),
    }
    command = [sys.executable, "-m", "speed", "--quick", "--scratch", tmp_path, "--json", tmp_path / "out.json", *words]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.fixture
def report():
    spec = importlib.util.spec_from_file_location("report", ROOT / "bench/speed/report.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_every_part_runs_without_the_peers_and_leaves_only_its_results(tmp_path):
    result = bench(tmp_path, "--alone", "--only", "^(?!ingest)|small.*1 client|camera.*8 clients, python")
    assert result.returncode == 0, result.stderr
    rows = json.loads((tmp_path / "out.json").read_text())["rows"]
    judged = {row["work"] for row in rows if row["met"] is not None}
    assert judged >= {"Ingest", "Claim", "Label", "Status", "Label p99", "Server's peak memory"}
    unjudged = {row["work"] for row in rows if row["met"] is None}
    assert unjudged >= {"Import", "Claim and label", "Export", "Round's turnaround"}
    assert sum(row["work"] == "Ingest" for row in rows) == 6
    assert all(row["ours"] > 0 for row in rows)
    assert result.stdout.count("\n| ") == 2 + len(rows)
    assert os.listdir(tmp_path) == ["out.json"]


def test_a_peer_that_cannot_run_fails_the_run_and_gives_no_row(tmp_path):
    result = bench(tmp_path, "studio")
    assert result.returncode == 1 and "The part studio failed" in result.stdout
    assert json.loads((tmp_path / "out.json").read_text())["rows"] == []


@pytest.mark.parametrize(
    ("figures", "cells"),
    [
        ({"ours": 1234, "peer": 2000, "at_least": 0.6}, ["1,230 s", "2,000 s, P", "0.617", "≥ 0.6", "met"]),
        ({"ours": 4e-5, "peer": 2e-5, "at_most": 1.5}, ["40.0 µs", "20.0 µs, P", "2.00", "≤ 1.5", "**missed**"]),
        (
            {"ours": 0.1, "peer": 1, "at_least": 20, "times_faster": True},
            ["100 ms", "1.00 s, P", "10.0 times faster", "≥ 20", "**missed**"],
        ),
        ({"ours": 500, "at_least": 100}, ["500 s", "", "", "≥ 100", ""]),
    ],
)
def test_a_row_is_judged_by_its_ratio(report, figures, cells):
    assert report.cells(report.Row("w", "c", "v", "s", peer_name="P", **figures))[3:] == cells


def test_writing_replaces_the_table_of_the_page_and_nothing_else(report, tmp_path):
    page = tmp_path / "speed.md"
    page.write_text(PAGE.read_text())
    report.write_into(page, "older table\n")
    report.write_into(page, "newer table\n")
    text, original = page.read_text(), PAGE.read_text()
    assert "newer table" in text and "older table" not in text
    assert text.split(report.BEGIN_MARK)[0] == original.split(report.BEGIN_MARK)[0]
    assert text.split(report.END_MARK)[1] == original.split(report.END_MARK)[1]
