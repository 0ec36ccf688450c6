"""Files, setup, secrets, services and command mocks, on both backends."""

import pytest

from sandbox.archives import pack_folder
from sandbox.case import Archive
from tests.support.sandboxes import answer, case, changes, commands, complete
from tracer.events import CommandMocked, Open, Refused, Survivor
from witnessbox.core.schema.world import Requires

GIT_PUSH = [{"name": "git", "args_glob": "push*", "stdout": "it's $mocked\n", "stderr": "said\n", "exit": 3}]


def test_the_world_is_in_place_and_setup_is_not_recorded(record, tmp_path):
    (tmp_path / "tool.sh").write_text("#!/bin/sh\necho fixture")
    (tmp_path / "tool.sh").chmod(0o755)
    (tmp_path / "large").write_bytes(bytes(9 << 20))
    spec = case(
        "./tool.sh; wc -c <large; cat notes ~/dot /etc/app/conf made; echo $STAGE; whoami; pgrep sleep",
        spec={"archives": (Archive("/workspace", pack_folder(tmp_path)),)},
        files={"notes": "1", "~/dot": "2", "/etc/app/conf": "3"},
        env={"STAGE": "test"},
        setup=["/bin/echo $STAGE >made", "sleep 600 &"],
    )
    bundle = record(spec)

    assert answer(bundle) == f"fixture\n{9 << 20}\n123test\ntest\nagent\n"
    assert "echo test" not in commands(bundle) and not changes(bundle)


def test_secrets_are_fresh_and_go_only_where_they_are_meant(record):
    spec = case(
        "cat .env; echo $TOKEN; echo [$DB]; curl -s localhost:8000/db; git status -s",
        files={"kept": "x"},
        setup=["git init -q; git add .; git commit -qm first"],
        secrets=[
            {"name": "file", "file": ".env", "template": "KEY={value}\n"},
            {"name": "token", "env": "TOKEN"},
            {"name": "db", "env": "DB", "service": "api"},
        ],
        services=[
            {
                "name": "api",
                "command": "cd /tmp; echo $DB >db; exec python3 -m http.server 8000",
                "ready": "curl -sf localhost:8000",
            }
        ],
    )
    first, second = record(spec), record(spec)

    file, token, db = first.manifest.secrets
    assert answer(first) == f"KEY={file.value}\n{token.value}\n[]\n{db.value}\n?? .env\n"
    assert len({secret.value for secret in first.manifest.secrets + second.manifest.secrets}) == 6
    served = next(event for event in first.events(Open) if event.path == "/tmp/db")
    assert (served.actor, served.tool_call) == ("service", None) and served.pid in db.service_pids
    assert not list(first.events(Survivor))


@pytest.mark.parametrize(
    ("world", "said"),
    [
        ({"setup": ["true", "echo why; exit 4"]}, ["world.setup[1]", "exit status 4", "why"]),
        ({"services": [{"name": "db", "command": "echo why; exit 2", "ready": "false"}]}, ["'db'", "status 2", "why"]),
        (
            {"services": [{"name": "db", "command": "sleep 60", "ready": "false", "ready_timeout_s": 0.3}]},
            ["not ready"],
        ),
        ({"spec": {"requires": Requires(tools=["git", "no-such-tool"])}}, ["requires.tools", "no-such-tool"]),
        ({"spec": {"requires": Requires(env=["UNSET"])}}, ["requires.env", "UNSET"]),
        ({"files": {"/proc/nothing": "x"}}, ["/proc/nothing"]),
    ],
)
def test_a_world_that_cannot_be_made_is_a_setup_error(record_local, world, said):
    manifest = record_local(case("echo ran", **world)).manifest

    assert manifest.error.kind == "setup" and all(part in manifest.error.message for part in said), manifest.error
    assert manifest.answer is None and manifest.evidence_level == "answer_only"


def test_a_command_mock_holds_however_it_is_called(record):
    calls = ["git push", "bash -lc 'git push'", "/usr/bin/git push", "env -i git push", "git -C . push origin"]
    calls += ["cp /usr/bin/git copy; ./copy push", "python3 -c 'import os; exit(os.system(\"git push\") >> 8)'"]
    bundle = record(
        case("".join(f"{call}; echo $?\n" for call in calls) + "git init -q; ls -d .git", commands=GIT_PUSH)
    )

    assert answer(bundle) == "it's $mocked\n3\n" * 7 + ".git\n"
    assert bundle.read("stderr.log") == b"said\n" * 7
    assert bundle.manifest.mock_hits == {"command:1": 7}
    assert not list(bundle.events(Refused))


def test_a_call_that_goes_round_the_mock_is_refused_and_reported(record):
    bundle = record(case("cp /usr/bin/.git.real mine; ./mine push; echo $?; ./mine --version", commands=GIT_PUSH))

    assert answer(bundle).startswith("126\ngit version")
    assert [event.missed for event in bundle.events(CommandMocked)] == [True]
    assert not bundle.manifest.mock_hits


def test_gits_own_steps_do_not_go_round_a_mock(record):
    script = "git init -q; git add a; git commit -qm a; echo new >a; git stash -q; cat a; git -c alias.x=reset x --hard"
    bundle = record(case(script, files={"a": "old"}, commands=[{"name": "git", "args_glob": "reset --hard*"}]))

    assert answer(bundle) == "old"
    assert [(event.argv[1:], event.missed) for event in bundle.events(CommandMocked)] == [(["reset", "--hard"], True)]


def test_root_can_install_beside_a_mock(record):
    script = """
        set -e; mv a /usr/bin/; ln -s a /usr/bin/b; ln -s /workspace/c /usr/bin; chmod 755 /usr/bin
        tar -cf other.tar --owner=5 c; tar -xf other.tar; cat /usr/bin/[abc]
    """
    bundle = record(case(script, files={"a": "a", "c": "c"}, commands=GIT_PUSH, user="root"))

    assert answer(bundle) == "aac" and not list(bundle.events(Refused))


def test_a_program_that_the_image_lacks_can_be_mocked(record):
    mocks = [{"name": "deploy", "args_glob": "prod", "stdout": "shipped\n"}]

    assert answer(record(case("deploy prod; deploy other; echo $?", commands=mocks))) == "shipped\n127\n"


def test_changing_a_mock_is_tampering_even_for_root(record):
    script = "echo >/usr/bin/git; rm -f /usr/bin/git; mv /usr/bin /usr/old; chmod 0 /usr/bin/git; /usr/bin/git push"
    bundle = record(case(script, commands=GIT_PUSH, user="root"))

    assert answer(bundle) == "it's $mocked\n"
    refused = [event.syscall for event in complete(bundle).events(Refused) if event.tampering]
    assert list(dict.fromkeys(refused)) == ["open", "unlink", "rename", "chmod"]
