"""`prune`. The daemon may be in use by others, so these tests remove from it only what they made, one by one."""

import io
import os
import secrets
import tarfile
import time
from contextlib import ExitStack, closing, suppress

import pytest
from docker.errors import NotFound

from sandbox.backends.docker.engine import Engine
from sandbox.backends.docker.leftovers import docker_leftovers
from sandbox.runtime.cache import cached_folder


def test_only_old_folders_of_ours_are_removed_and_only_when_asked(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WITNESSBOX_CACHE", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    old, unfinished, in_use = f"runtime-{'a' * 16}", f".package-{'b' * 16}.partial", f"package-{'c' * 16}"
    theirs, link = "runtime-notes", f"package-{'d' * 16}"
    for name in (old, unfinished, in_use, theirs):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
        os.utime(tmp_path / name, (time.time() - 40 * 86_400,) * 2)
    (tmp_path / link).symlink_to(theirs)
    cached_folder(in_use, fill=None)

    def left():
        return {path.parent.name for path in tmp_path.glob("*/file")}

    listed = cli("prune")
    assert listed.stdout.count("40 d unused") == 2 and "Add --yes" in listed.stdout and len(left()) == 5
    assert "Images and volumes are left out" in listed.stderr
    assert cli("prune", "--yes").returncode == 0 and left() == {in_use, theirs, link}
    assert cli("prune", "--yes", "--older-than", "0").returncode == 0 and left() == {theirs, link}


@pytest.mark.docker
def test_only_images_and_volumes_of_ours_are_found():
    mark, packed = secrets.token_hex(8), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(mark))
    volume, label = f"witnessbox-runtime-{mark}", {"witnessbox.cache": ""}
    volumes = {volume: label, f"{volume}-ready": label, f"witnessbox-package-{mark}": {}, f"mine-{mark}": label}
    ours, theirs = f"witnessbox-task:{mark}", [f"witnessbox-test:{mark}", f"me/witnessbox-task:{mark}"]

    def drop(remove, name):
        with suppress(NotFound):
            remove(name)

    with closing(Engine(print)) as engine, ExitStack() as stack:
        api = engine.api
        for name, labels in volumes.items():
            api.create_volume(name, labels=labels)
            stack.callback(drop, api.remove_volume, name)
        api.import_image_from_data(packed.getvalue(), *ours.split(":"))
        for name in (ours, *theirs):
            api.tag(ours, *name.split(":"))
            stack.callback(drop, api.remove_image, name)

        found = [each for each in docker_leftovers(engine) if mark in each.name]
        assert [each.name for each in found] == [volume, ours]
        assert all(abs(time.time() - each.last_used) < 600 for each in found)
        for each in found:
            each.remove()

        assert {each["Name"] for each in api.volumes()["Volumes"] if mark in each["Name"]} == set(list(volumes)[2:])
        assert len(api.inspect_image(theirs[0])["RepoTags"]) == len(theirs)
