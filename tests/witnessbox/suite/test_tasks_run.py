"""Harbor and Terminal-Bench tasks through the real command. The shell agent runs each instruction as a command."""

import json

import pytest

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

    out = tmp_path_factory.mktemp("run")
    done = cli("run", tasks, "--agent", "shell", "--backend", "docker", "--out", out)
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
    }
