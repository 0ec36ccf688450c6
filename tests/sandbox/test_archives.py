import os

import pytest

from sandbox.archives import MAX_ARCHIVE_BYTES, pack_folder
from tests.support.suites import tar_members, write_files
from witnessbox.core.errors import ConfigError

FILES = {"b/deep/" + "n" * 200: "1", "a é": "2", os.fsdecode(b"\xff"): "3", "run.sh": "4"}


def test_the_same_content_gives_the_same_bytes(tmp_path):
    first = write_files(tmp_path / "first", FILES)
    second = write_files(tmp_path / "second", dict(reversed(FILES.items())))
    os.utime(second / "run.sh", (1, 1))
    (second / "run.sh").chmod(0o600)
    assert pack_folder(first) == pack_folder(second)
    assert FILES.keys() < tar_members(pack_folder(first)).keys()
    (second / "run.sh").chmod(0o700)
    assert [tar_members(pack_folder(folder))["run.sh"].mode for folder in (first, second)] == [0o644, 0o755]


def test_links_stay_links(tmp_path):
    folder = write_files(tmp_path, {"outside/decoy": "private", "fixture/a": ""}) / "fixture"
    targets = {"file": str(tmp_path / "outside/decoy"), "folder": "../outside", "loop": "loop"}
    for name, target in targets.items():
        (folder / name).symlink_to(target)
    tar = pack_folder(folder)
    assert {name: member.linkname for name, member in tar_members(tar).items()} == targets | {"a": ""}
    assert b"private" not in tar


def test_a_pipe_is_refused_without_being_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ConfigError, match="pipe is a socket, pipe or device"):
        pack_folder(tmp_path)


def test_a_huge_folder_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(MAX_ARCHIVE_BYTES + 1)
    with pytest.raises(ConfigError, match="limit of 1,024 MiB"):
        pack_folder(tmp_path)
