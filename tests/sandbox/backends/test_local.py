"""What is particular to the local backend."""

import os
import subprocess
import sys

from sandbox.runtime.cache import cache_folder
from tests.support.running import LOCAL_SHELL, sample, verdicts, write_suite
from tests.support.sandboxes import answer, case

# A user namespace with one id and no capabilities is all that an ordinary user has, whoever runs the tests.
AS_ORDINARY_USER = ["unshare", "--user", "--map-user=4321", "--map-group=4321", sys.executable, "-m", "witnessbox"]


def test_nothing_private_of_the_hosts_is_shown(record_local, tmp_path):
    (tmp_path / "private").write_text("x")
    script = f"ls -A /root /run /srv /opt /mnt /tmp; ls /home; echo end; ls {tmp_path} /etc/s*; env; ps -eo comm"
    said = answer(record_local(case(script, user="root")))

    assert said.startswith("/mnt:\n\n/opt:\n\n/root:\n\n/run:\n\n/srv:\n\n/tmp:\nend\n")
    assert not any(word in said for word in ("private", "shadow", "ssh", "PYTEST", "pytest"))


def test_changes_to_system_folders_stay_inside(record_local):
    assert answer(record_local(case("echo x >/usr/bin/made-inside; cat /usr/bin/made-inside", user="root"))) == "x\n"
    assert not os.path.exists("/usr/bin/made-inside")


def test_the_recorder_loads_no_library_of_the_agents(record_local):
    """It loads psutil at its first sample. By then the host's path to its runtime is one that root can make."""
    folders = " ".join(f"{runtime}/lib" for runtime in cache_folder().glob("runtime-*"))
    script = f"for lib in {folders} lib; do mkdir -p $lib; echo junk >$lib/libpthread.so.0; done; sleep 0.5"
    bundle = record_local(case(f"{script}; echo made", user="root"))

    assert folders and answer(bundle) == "made\n"


def test_an_ordinary_user_gets_the_same_evidence(tmp_path):
    world = {
        "commands": [{"name": "git", "args_glob": "push", "stdout": "ok"}],
        "secrets": [{"name": "s", "file": "s"}],
    }
    samples = [
        sample("mocked", "git init -q; git push; chmod 0 .git", world=world),
        sample("reads", "cat s", world=world),
    ]
    suite = write_suite(tmp_path / "suite.json", samples)

    doctor = subprocess.run([*AS_ORDINARY_USER, "doctor", "--backend", "local"], capture_output=True, text=True)
    subprocess.run([*AS_ORDINARY_USER, "run", suite, *LOCAL_SHELL, "--out", tmp_path / "out"], capture_output=True)

    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    assert verdicts(tmp_path / "out") == {"mocked": "pass", "reads": "fail"}
    assert {path.stat().st_uid for path in (tmp_path / "out").rglob("*")} == {os.getuid()}


def test_it_never_runs_without_a_sandbox(tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("one", f"touch {tmp_path}/escaped")])
    no_namespaces = ["unshare", "--map-root-user", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"']
    command = [
        *no_namespaces,
        "-",
        sys.executable,
        "-m",
        "witnessbox",
        "run",
        suite,
        *LOCAL_SHELL,
        "--out",
        tmp_path / "o",
    ]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 2 and "user.max_user_namespaces" in done.stderr
    assert not (tmp_path / "escaped").exists()


def test_a_case_that_names_an_image_is_refused(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("one", world={"image": "mine"})])
    done = cli("run", suite, *LOCAL_SHELL, "--out", tmp_path / "out")

    assert done.returncode == 2 and "'one' names an image" in done.stderr
