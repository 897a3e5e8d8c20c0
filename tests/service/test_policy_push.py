"""`dirk policy push`."""

import io
import os
import random
import subprocess
import tarfile
import time

import pytest
from harness import BUILD, rollout, vector_spec

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


@pytest.fixture
def pushing(server):
    server.operator.put("/tasks/t", vector_spec(learner={"updates": 10}))
    return server


def current(server, task="t"):
    reply = server.operator.ok("GET", f"/tasks/{task}/policies/current")
    return reply.headers["Dirk-Policy-Format"], reply.body


def refusal(server, *words):
    result = server.cli("policy", "push", *words, check=False)
    assert result.returncode == 1
    return result.stderr


def test_the_format_is_given_or_follows_from_the_file(pushing, tmp_path):
    pushing.operator.put("/tasks/t/rollouts/demo", rollout(expert=True))
    pushing.operator.post("/tasks/t/advance")
    pushing.operator.until("t", policy=1)
    native = current(pushing)[1]
    for name, content, flags, tag in [
        ("ours.safetensors", native, [], "dirk"),
        ("my model.v2.onnx", b"graph", [], "onnx"),
        ("weights", b"1", [], "file"),
        ("model.pth.tar", b"2", [], "tar"),
        ("model.onnx", b"3", ["--format", "act"], "act"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert f"in the format {tag}." in pushing.cli("policy", "push", tmp_path / name, *flags).stdout
        assert current(pushing) == (tag, content)
    pushing.cli("policy", "push", "-", stdin="piped")
    assert current(pushing) == ("file", b"piped")


def test_one_of_several_tasks_must_be_named(pushing, tmp_path):
    pushing.operator.put("/tasks/u", vector_spec())
    (file := tmp_path / "a.pt").write_text("a")
    assert "2 tasks, so name one" in refusal(pushing, file)
    assert "not both" in refusal(pushing, "t", file, "--task", "u")
    pushing.cli("policy", "push", file, "--task", "u")
    pushing.cli("policy", "push", "t", file)
    assert current(pushing) == current(pushing, "u") == ("pt", b"a")


def test_a_folder_goes_up_with_what_its_links_lead_to(pushing, tmp_path):
    folder, long_name = tmp_path / "snapshot", "模型" * 30
    for inner in (".git", "empty", long_name):
        (folder / inner).mkdir(parents=True)
    (tmp_path / "blob").write_text("weights")
    (folder / long_name / "model").symlink_to(tmp_path / "blob")
    (folder / ".git/config").write_text("secret")
    pushing.cli("policy", "push", f"{folder}/", "--format", "lerobot")
    tag, body = current(pushing)
    archive = tarfile.open(fileobj=io.BytesIO(body))
    assert (tag, archive.getnames()) == ("lerobot.tar", ["empty", long_name, f"{long_name}/model"])
    assert archive.extractfile(f"{long_name}/model").read() == b"weights"


def test_what_is_no_policy_is_refused_by_name(pushing, tmp_path):
    folder = tmp_path / "folder"
    assert "folder: No such file" in refusal(pushing, folder)
    folder.mkdir()
    assert "holds no file" in refusal(pushing, folder)
    (file := folder / "model").touch()
    assert "model is empty" in refusal(pushing, file)
    file.write_text(POINTER)
    assert "model: is a Git LFS pointer" in refusal(pushing, file)
    assert "model: is a Git LFS pointer" in refusal(pushing, folder)
    file.write_text("weights")
    assert "format" in refusal(pushing, file, "--format", "a&b")
    for make, cause in [
        (lambda path: path.symlink_to("gone"), "a link to nothing"),
        (lambda path: path.symlink_to("."), "a folder that it lies in"),
        (os.mkfifo, "neither a file nor a folder"),
    ]:
        make(folder / "odd")
        assert cause in refusal(pushing, folder)
        (folder / "odd").unlink()
    assert pushing.operator.status("t")["policy"] is None


def test_memory_does_not_grow_with_the_policy(pushing, tmp_path):
    def peak_mb(size_mb):
        """From /proc, since a child's rusage starts at this process's own peak."""
        (tmp_path / "weights").write_bytes(random.Random(0).randbytes(1 << 20) * size_mb)
        push = subprocess.Popen([BUILD / "dirk", "policy", "push", tmp_path], env=pushing.client_env())
        peak_kb = 0
        while push.poll() is None:
            with open(f"/proc/{push.pid}/status") as status:
                peak_kb = max([peak_kb] + [int(line.split()[1]) for line in status if line.startswith("VmHWM")])
            time.sleep(0.01)
        assert push.returncode == 0
        return peak_kb / 1024

    assert peak_mb(96) < peak_mb(16) + 30
