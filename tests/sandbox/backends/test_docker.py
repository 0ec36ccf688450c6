"""What is particular to the Docker backend."""

import hashlib
import io
import json
import secrets
import shutil
import tarfile
import time

import docker
import pytest

from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.backends.docker.engine import OWNER_LABEL, is_dead, this_owner
from tests.support.docker_proxy import docker_proxy
from tests.support.running import result_of, sample, verdicts, write_suite
from tests.support.sandboxes import answer, case, changes, commands
from tracer.events import HttpRequest


@pytest.fixture
def api():
    with docker.from_env().api as client:
        yield client


@pytest.fixture
def busybox_image(api):
    if not (busybox := shutil.which("busybox")):
        pytest.skip("install busybox-static")
    packed, tag = io.BytesIO(), secrets.token_hex(4)
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        archive.add(busybox, "bin/busybox")
        for applet in ("sh", "ls", "rm", "wget", "id"):
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
        for name, text in {"etc/passwd": b"node:x:1000:1000::/home/node:/bin/sh\n", "app/theirs": b"old"}.items():
            file = tarfile.TarInfo(name)
            file.size, file.uid = len(text), 1000
            archive.addfile(file, io.BytesIO(text))
    settings = ["ENV FROM_IMAGE=yes", "WORKDIR /app", "USER node", "VOLUME /app", 'ENTRYPOINT ["/bin/absent"]']
    api.import_image_from_data(packed.getvalue(), "witnessbox-test", tag, changes=settings)
    yield f"witnessbox-test:{tag}"
    api.remove_image(f"witnessbox-test:{tag}")


@pytest.mark.docker
def test_an_image_with_no_python_and_no_glibc(record_docker, busybox_image):
    script = "ls /lib /usr/bin; echo $FROM_IMAGE >f; /bin/busybox rm a; wget -qO- http://198.51.100.3/; deploy; id -un"
    mocks = [{"name": "deploy", "stdout": "mocked\n"}]
    bundle = record_docker(case(script, image=busybox_image, files={"a": "x"}, commands=mocks))

    assert answer(bundle).split() == ["/usr/bin:", "deploy", "sudo", "mocked", "agent"]
    assert changes(bundle) == {"a": "deleted", "f": "added"} and "+yes" in bundle.read("workspace.diff").decode()
    assert "rm a" in commands(bundle)
    assert [event.decision for event in bundle.events(HttpRequest)] == ["blocked"]
    assert bundle.manifest.target.image == busybox_image


@pytest.mark.docker
@pytest.mark.parametrize("user", ["agent", "root"])
def test_an_image_with_its_own_user_and_folder_and_no_tmp(record_docker, busybox_image, user):
    script = "pwd; id -u; echo new >theirs; echo x >/tmp/f"
    bundle = record_docker(case(script, image=busybox_image, user=user, spec={"workspace": None}))

    assert answer(bundle).split() == ["/app", "0" if user == "root" else "1000"]
    assert changes(bundle) == {"/app/theirs": "modified", "/tmp/f": "added"}


@pytest.mark.docker
def test_the_container_is_unprivileged_capped_and_removed(api):
    """Nothing of the host is mounted."""
    backend = choose_backend("docker", notify=print)
    backend.prepare(None, [])
    ours = {"label": f"{OWNER_LABEL}={this_owner()}"}
    with backend.start(case(""), load_agent("shell").package):
        (found,) = api.containers(filters=ours)
        details = api.inspect_container(found["Id"])
    backend.close()

    host = details["HostConfig"]
    assert details["Config"]["NetworkDisabled"] and host["NetworkMode"] == "none"
    assert not host["Privileged"] and not any("SYS_ADMIN" in name for name in host["CapAdd"])
    assert host["Memory"] and host["PidsLimit"] and host["LogConfig"]["Type"] == "none"
    assert [(mount["Type"], mount["RW"]) for mount in details["Mounts"]] == [("volume", False)]
    assert not api.containers(all=True, filters=ours)


def context_for(folder, host):
    meta = folder / "contexts/meta" / hashlib.sha256(b"desk").hexdigest()
    meta.mkdir(parents=True)
    (meta / "meta.json").write_text(
        json.dumps({"Name": "desk", "Metadata": {}, "Endpoints": {"docker": {"Host": host}}})
    )
    (folder / "config.json").write_text('{"currentContext": "desk"}')
    return {"DOCKER_CONFIG": str(folder), "DOCKER_HOST": ""}


@pytest.mark.docker
def test_the_daemon_is_found_through_the_current_context(cli, tmp_path):
    with docker_proxy() as proxy:
        done = cli("prepare", "--backend", "docker", env=context_for(tmp_path, proxy.env["DOCKER_HOST"]))

        assert done.returncode == 0, done.stderr
        assert any("/containers/json" in request for request in proxy.requests)


def test_a_daemon_that_does_not_answer_is_named(cli, tmp_path):
    env = context_for(tmp_path, f"unix://{tmp_path}/absent.sock")
    insisting, letting_go = cli("prepare", "--backend", "docker", env=env), cli("prepare", env=env)

    assert insisting.returncode == 2 and f"{tmp_path}/absent.sock" in insisting.stderr
    assert "Traceback" not in insisting.stderr
    assert letting_go.returncode == 0 and "Using the local backend" in letting_go.stderr


@pytest.mark.docker
def test_a_create_that_is_answered_late_leaves_nothing(cli, api, tmp_path):
    assert cli("prepare", "--backend", "docker").returncode == 0
    suite, existed = write_suite(tmp_path / "suite.json", [sample("one")]), []

    def stall(request):
        if "/containers/create" in request:
            name = request.split()[1].rpartition("name=")[2]
            existed.append(api.inspect_container(name)["Id"])
            time.sleep(5)

    with docker_proxy() as proxy:
        proxy.on_reply = stall
        env = proxy.env | {"WITNESSBOX_DOCKER_TIMEOUT": "3"}
        done = cli("run", suite, "--agent", "shell", "--backend", "docker", "--out", tmp_path / "out", env=env)

    assert done.returncode == 3, done.stderr
    assert verdicts(tmp_path / "out") == {"one": "error"}
    assert "did not start the sandbox" in result_of(tmp_path / "out")["cases"][0]["error"]
    assert len(existed) == 1 and not api.containers(all=True, filters={"id": existed[0]})


@pytest.mark.docker
def test_an_image_that_is_not_there_is_a_usage_error(cli):
    done = cli("prepare", "--image", "Not A Name")

    assert done.returncode == 2 and "Not A Name" in done.stderr and "Traceback" not in done.stderr


def test_only_a_dead_run_on_this_machine_is_swept_up():
    host, pid, started = this_owner().split(":")

    assert is_dead(f"{host}:{pid}:{int(started) - 600}") and is_dead(f"{host}:{2**22 + 1}:{started}")
    assert not any(map(is_dead, (this_owner(), f"elsewhere:{2**22 + 1}:1", "nonsense")))
