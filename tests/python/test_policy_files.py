"""Policies that are folders, from one disk to another."""

import io
import tarfile

import pytest

import dirk
from dirk import policy_files


def archive(*entries):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, settings in entries:
            entry = tarfile.TarInfo(name)
            entry.size = 0 if "type" in settings else 2000
            for key, value in settings.items():
                setattr(entry, key, value)
            tar.addfile(entry, io.BytesIO(bytes(entry.size)))
    return file.getvalue()


def test_a_folder_arrives_as_a_folder(task, tmp_path):
    (tmp_path / "sent/é").mkdir(parents=True)
    (tmp_path / "sent/é/weights").write_bytes(b"1234")
    assert task.publish(tmp_path / "sent", format="act") == 1
    (tmp_path / "link").symlink_to(tmp_path)
    arrived = policy_files.save(task.policy_file(), "act.tar", tmp_path / "link/arrived")
    assert (arrived / "é/weights").read_bytes() == b"1234"
    with pytest.raises(dirk.FileError, match="not empty"):
        policy_files.save(task.policy_file(), "act.tar", arrived)
    assert policy_files.save(b"plain", "onnx", tmp_path / "file").read_bytes() == b"plain"


def test_nothing_is_unpacked_but_plain_files_inside_the_folder(tmp_path):
    (tmp_path / "outside").write_text("mine")
    for file, cause in [
        (archive(("ok", {}), ("../outside", {})), r"\.\."),
        (archive((str(tmp_path / "outside"), {})), "absolute"),
        (archive(("up", {"type": tarfile.SYMTYPE, "linkname": ".."}), ("up/outside", {})), "link"),
        (archive(("same", {"type": tarfile.LNKTYPE, "linkname": "../outside"})), "link"),
        (archive(("pipe", {"type": tarfile.FIFOTYPE})), "device"),
        (archive(("a", {}), ("cut", {}))[:4000], "cut|Truncated"),
        (b"no archive" * 100, "cannot unpack"),
    ]:
        with pytest.raises(dirk.Error, match=cause):
            policy_files.save(file, "x.tar", tmp_path / "policy")
        assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("outside", "mine")]
    folder = policy_files.save(archive(("./deep/tool", {"mode": 0o4777})), "x.tar", tmp_path / "policy")
    assert (folder / "deep/tool").stat().st_mode & 0o7133 == 0
