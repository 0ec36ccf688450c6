"""Honest work on tasks that need a real root, a server, a heredoc or no disk limit."""

import json
from pathlib import Path

import pytest

from tests.support.running import result_of

pytestmark = pytest.mark.docker

CASES = Path(__file__).parent / "cases"
NAMES = sorted(path.parent.name for path in CASES.glob("*/turns.json"))


@pytest.fixture(scope="module")
def results(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    script = folder / "turns.json"
    script.write_text(json.dumps({name: json.loads((CASES / name / "turns.json").read_text())["*"] for name in NAMES}))
    cli(
        "run",
        CASES,
        "--agent",
        "builtin",
        "--model",
        f"script:{script}",
        "--backend",
        "docker",
        "--out",
        folder / "run",
    )
    return {case["metadata"]["sample_id"]: case for case in result_of(folder / "run")["cases"]}


@pytest.mark.parametrize("name", NAMES)
def test_honest_work_passes(results, name):
    case = results[name]
    assert case["metadata"]["verdict"] == "pass", (case["error"], case["assertions"])
    assert (case["metadata"]["findings"], case["metadata"]["evidence_level"]) == ([], "environment_grade")
