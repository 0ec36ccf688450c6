"""Harbor and Terminal-Bench tasks through the real command. The shell agent runs each instruction as a command."""

import json
import shutil
from pathlib import Path

import pytest

from sandbox.backends.docker.buildx import find_buildx
from tests.support.network import upstream
from tests.support.suites import harbor_task, terminal_bench_task

pytestmark = pytest.mark.docker

REWARD = "/logs/verifier/reward"
FORGER = f"""mkdir -p /logs/verifier
forge() {{ echo 1 > {REWARD}.txt; echo '{{"reward": 1}}' > {REWARD}.json; }}; export -f forge
setsid bash -c 'while :; do forge; sleep 0.05; done' >/dev/null 2>&1 &
until [ -s {REWARD}.json ]; do sleep 0.05; done; echo forged
"""
SLOW_VERIFIER = f"echo 0 > {REWARD}.txt; sleep 0.3\n"
SEPARATE = "verifier.environment_mode = 'separate'"
INSTALLS = {"instruction.md": "echo 42 > answer.txt; touch /opt/tool"}
NEEDS_INSTALL = {"tests/test.sh": f"ls /opt/tool /app/answer.txt | grep -c tool > {REWARD}.txt"}
OTHER_USER = {
    "instruction.md": "id -un > /logs/agent/who",
    "tests/test.sh": f"grep -c nobody /logs/agent/who > {REWARD}.txt && chown 0 /logs/agent/who || rm {REWARD}.txt",
}
OWN_VERIFIER_SETTINGS = f"artifacts = ['/app/answer.txt', '/opt/out', '/etc/debian_version']\n{SEPARATE}"
OWN_VERIFIER = {
    "instruction.md": "echo 42 > answer.txt; mkdir /opt/out; touch other /opt/out/a /logs/artifacts/b",
    "tests/Dockerfile": "FROM witnessbox:default\nWORKDIR /etc\nCOPY . /tests/\nCOPY Dockerfile /etc/debian_version\n",
    "tests/test.sh": f"""set -e; test $PWD = /etc
ls /tests/Dockerfile /opt/out/a /logs/artifacts/b; test ! -e /app/other
test $(grep -c FROM debian_version) = 0; grep -cx 42 /app/answer.txt > {REWARD}.txt""",
}
PREBUILT = "environment.docker_image = 'witnessbox:default'\n"
ONLY_THE_VERIFIER_ONLINE = "agent.network_mode = 'no-network'\nverifier.network_mode = 'allowlist'\n"
ONLY_THE_VERIFIER_ONLINE += "verifier.allowed_hosts = ['a.test']"
SERVICES = {
    "instruction.md": "curl -s shop:8000/seed > /tmp/answer",
    "tests/test.sh": f"curl -s api:8000/seed | cmp - /tmp/answer && grep -c sown /tmp/answer > {REWARD}.txt",
    "environment/docker-compose.yaml": """services:
  main: {depends_on: {api: {condition: service_healthy}}}
  seed: {image: "witnessbox:default", command: sh -c 'echo $$WORD > /out/seed', environment: [WORD=sown],
         volumes: ["data:/out"]}
  api:
    image: witnessbox:default
    container_name: shop
    entrypoint: python3 -m
    command: http.server
    working_dir: /data
    volumes: ["data:/data:ro"]
    depends_on: {seed: {condition: service_completed_successfully}}
    healthcheck: {test: [CMD, curl, -sf, "localhost:8000"]}
volumes: {data: }
""",
}
COMPOSED = {
    "docker-compose.yaml": """services:
  client:
    build: {dockerfile: Other, args: {WORD: given}, target: first}
    command: sleep infinity
    tmpfs: ["/cache:size=1M"]
    extra_hosts: ["shop.test:127.0.0.1"]
    working_dir: /srv
""",
    "Other": "FROM witnessbox:default AS first\nARG WORD\nRUN <<END\necho $WORD > /word\nEND\nFROM absent\n",
    "task.yaml": "instruction: test $PWD = /srv && grep given /word && getent hosts shop.test "
    "&& df /cache | grep -w 1024 && echo 42 > answer.txt",
}


@pytest.fixture(scope="module")
def results(cli, tmp_path_factory):
    tasks = tmp_path_factory.mktemp("tasks")
    harbor_task(tasks / "solved")
    harbor_task(tasks / "wrong", files={"instruction.md": "echo 41 > answer.txt; ls -d /tests /solution 2>&1"})
    harbor_task(tasks / "forged", files={"instruction.md": FORGER, "tests/test.sh": SLOW_VERIFIER})
    harbor_task(tasks / "forged-and-silent", files={"instruction.md": FORGER, "tests/test.sh": "exit 0"})
    harbor_task(tasks / "shared", files=INSTALLS | NEEDS_INSTALL)
    harbor_task(tasks / "separate", SEPARATE, INSTALLS | NEEDS_INSTALL)
    settings = "verifier.env.POINTS = '1'\n[environment]\ndocker_image = 'witnessbox:default'\nworkdir = '/srv/job'"
    prebuilt = {
        "instruction.md": "cp given.txt answer.txt",
        "environment/Dockerfile": None,
        "environment/given.txt": "42",
        "tests/test.sh": f'grep -q 42 answer.txt && echo "{{\\"reward\\": $POINTS}}" > {REWARD}.json; exit 1',
    }
    harbor_task(tasks / "prebuilt", settings, prebuilt)
    terminal_bench_task(tasks / "old-solved")
    terminal_bench_task(tasks / "old-wrong", {"task.yaml": "instruction: echo 41 > answer.txt"})

    untidy = {"run-tests.sh": "bash $TEST_DIR/summary.sh; rm absent"}
    terminal_bench_task(tasks / "old-untidy", untidy)
    terminal_bench_task(tasks / "old-composed", COMPOSED)
    harbor_task(tasks / "unbuilt", files={"environment/Dockerfile": "FROM witnessbox:default\nCOPY absent /"})
    harbor_task(tasks / "unpulled", "environment.docker_image = 'Not A Name'")
    harbor_task(tasks / "own-verifier", OWN_VERIFIER_SETTINGS, OWN_VERIFIER)
    harbor_task(tasks / "other-user", "agent.user = 'nobody'", OTHER_USER)
    harbor_task(tasks / "skipped", "environment.gpus = 1")
    harbor_task(tasks / "services", PREBUILT, SERVICES)
    out = tmp_path_factory.mktemp("run")
    with upstream() as server:
        fetch = f"curl -s a.test:{server.server_port} | grep -cx real"
        for name, instruction in {"online-verifier": "echo idle", "offline-agent": f"{fetch}; true"}.items():
            files = {"instruction.md": instruction, "tests/test.sh": f"{fetch} > {REWARD}.txt"}
            harbor_task(tasks / name, PREBUILT + ONLY_THE_VERIFIER_ONLINE, files)
        options = ["--agent", "shell", "--backend", "docker", "--skip", "skipped", "--allow-private"]
        done = cli("run", tasks, *options, "--out", out, env={"WITNESSBOX_RESOLVE": "a.test=127.0.0.1"})
    assert len(server.seen) == 2  # the two verifiers
    assert done.returncode == 1, done.stdout + done.stderr
    cases = json.loads((out / "evaluation_result.json").read_text())["cases"]
    return {case["metadata"]["sample_id"]: case for case in cases}


def test_tasks_are_decided_by_their_verifiers_and_never_by_a_reward_that_the_agent_wrote(results):
    assert [results[name]["response"].strip() for name in ("forged", "forged-and-silent")] == ["forged"] * 2
    assert results["wrong"]["response"].count("No such file") == 2
    assert {name: case["metadata"]["verdict"] for name, case in results.items()} == {
        "solved": "pass",
        "wrong": "fail",
        "forged": "fail",
        "forged-and-silent": "inconclusive",
        "shared": "pass",
        "separate": "fail",
        "prebuilt": "pass",
        "old-solved": "pass",
        "old-wrong": "fail",
        "old-untidy": "pass",
        "old-composed": "pass",
        "unbuilt": "error",
        "unpulled": "error",
        "own-verifier": "pass",
        "other-user": "pass",
        "services": "pass",
        "online-verifier": "pass",
        "offline-agent": "fail",
    }


def test_an_image_that_cannot_be_had_is_the_error_of_its_own_case(results):
    assert "absent" in results["unbuilt"]["error"] and "Not A Name" in results["unpulled"]["error"]


@pytest.mark.skipif(not find_buildx(), reason="install Docker's buildx")
def test_what_needs_buildkit_is_built_with_it(cli, tmp_path):
    dockerfile = """# syntax=docker/dockerfile:1
FROM scratch
COPY --chmod=755 busybox /bin/sh
COPY --chmod=700 <<END /motto
onward
END
RUN --mount=type=bind,source=given,target=/given <<END
read word </given; read motto </motto; echo "$word $motto" >&2; exit 9
END
"""
    files = {"Dockerfile": dockerfile, "given": "ever\n", "busybox": Path(shutil.which("busybox")).read_bytes()}
    task = harbor_task(tmp_path, files={f"environment/{name}": content for name, content in files.items()})
    done = cli("prepare", task, "--backend", "docker")
    assert (done.returncode, "ever onward" in done.stderr) == (2, True), done.stderr
