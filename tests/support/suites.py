"""Writes suites and task folders for tests."""

import io
import json
import tarfile

import pytest

from witnessbox.core.errors import ConfigError
from witnessbox.suite import load_suite

V1 = "witnessbox.suite/v1"
OMK = "omk.eval-sample-set/v2"


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def suite_file(folder, *samples, version=V1, name="suite.json", **root):
    """Each sample gets an id and a prompt unless it has its own."""
    full = [{"sample_id": f"s{number}", "prompt": "p", **sample} for number, sample in enumerate(samples, 1)]
    return write_files(folder, {name: json.dumps({"schemaVersion": version, **root, "samples": full})}) / name


def refusal_of(source, **options):
    with pytest.raises(ConfigError) as caught:
        load_suite(source, **options)
    return str(caught.value)


def only_spec(source, **options):
    suite = load_suite(source, **options)
    [sample] = suite.samples
    return suite.case_spec(sample)


def tar_members(tar):
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        return {member.name: member for member in archive}


def harbor_task(folder, toml="", files=None):
    """A task whose verifier gives 1 if /app/answer.txt holds 42. A file given as None is left out."""
    usual = {
        "instruction.md": "echo 42 > answer.txt\n",
        "task.toml": toml,
        "environment/Dockerfile": "FROM witnessbox:default\nWORKDIR /app\n",
        "tests/test.sh": "#!/bin/bash\ngrep -cx 42 /app/answer.txt > /logs/verifier/reward.txt "
        "|| echo 0 > /logs/verifier/reward.txt\n",
        "solution/solve.sh": "echo 42 > /app/answer.txt\n",
    }
    return write_files(folder, {name: text for name, text in (usual | (files or {})).items() if text is not None})


def terminal_bench_task(folder, files=None):
    compose = """services:
  client:
    build: {dockerfile: Dockerfile}
    image: ${T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME}
    container_name: ${T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME}
    command: [sh, -c, sleep infinity]
    environment: ["TEST_DIR=${T_BENCH_TEST_DIR}"]
    volumes: ["${T_BENCH_TASK_LOGS_PATH}:${T_BENCH_CONTAINER_LOGS_PATH}"]
"""
    usual = {
        "task.yaml": "instruction: echo 42 > answer.txt\ndifficulty: easy\nmax_agent_timeout_sec: 90\n",
        "Dockerfile": "FROM witnessbox:default\nWORKDIR /app\n",
        "docker-compose.yaml": compose,
        "run-tests.sh": "bash $TEST_DIR/summary.sh\n",
        # What `pytest -rA` prints, for an image that has no pytest.
        "tests/summary.sh": "echo '== short test summary info =='; echo PASSED test_a\n"
        "grep -qx 42 answer.txt && echo PASSED test_b || echo FAILED test_b\n",
        "solution.sh": "echo 42 > answer.txt\n",
    }
    return write_files(folder, usual | (files or {}))
