"""A task in the format of Terminal-Bench 1 as a sample."""

from typing import Any

from pydantic import ConfigDict

from sandbox.case import Archive
from sandbox.world import Seconds
from tracer.documents import read_document
from tracer.parsing.problems import Problem, quoted
from tracer.strict import StrictModel, Text
from witnessbox.suite.entries import Entry, TaskSetup
from witnessbox.suite.tasks.task import CANNOT, TESTS, Task, is_idle_service_setting, labels_of
from witnessbox.suite.variables import expand_variables

_BUILD_TIMEOUT_S = 600
_ANSWERS = ("tests", "run-tests.sh", "solution.sh", "solution.yaml", "task.yaml")
_ALL_PASSED = r"short test summary info(?![\s\S]*\n(?:FAILED|ERROR) )[\s\S]*\nPASSED "
"""Terminal-Bench reads the summary that `pytest -rA` prints."""
_HARNESS_VARIABLES = {"T_BENCH_TEST_DIR": TESTS}


class _Settings(StrictModel):
    model_config = ConfigDict(extra="ignore")

    instruction: Text
    parser_name: str = "pytest"
    max_agent_timeout_sec: Seconds = 360
    max_test_timeout_sec: Seconds = 60
    run_tests_in_same_shell: bool = False


def read_terminal_bench_task(task: Task) -> Entry:
    document = read_document(task.file("task.yaml"))
    settings = document.validate(_Settings)
    if settings.parser_name != "pytest":
        message = f"{CANNOT} the parser {quoted(settings.parser_name)}: it reads pytest's summary"
        task.refuse(document, [Problem(("parser_name",), message)])
    if settings.run_tests_in_same_shell:
        task.refuse(document, [Problem(("run_tests_in_same_shell",), f"{CANNOT} tests in the agent's own shell")])
    service = task.compose_service(".", "client", _is_usual)
    fields = {
        "prompt": settings.instruction,
        **labels_of(document.value),
        "world": {
            "user": task.dockerfile("Dockerfile").user,
            "env": _variables(service.get("environment", {})) or {},
            "allow_hosts": ["*"],
            "timeout_s": settings.max_agent_timeout_sec,
        },
        "hidden_tests": {
            "command": f"bash {TESTS}/run-tests.sh",
            "expect": _ALL_PASSED,
            "shared": True,
            "timeout_s": settings.max_test_timeout_sec,
        },
    }
    tars = [task.pack("tests")] if task.has("tests") else []
    tars.append(task.pack(".", lambda name: name != "run-tests.sh"))
    setup = TaskSetup(
        workspace=None,
        image_build=task.image_build(".", _BUILD_TIMEOUT_S, left_out=_ANSWERS),
        hidden_archives=tuple(Archive(TESTS, tar) for tar in tars),
        verifier_env={"TEST_DIR": TESTS},
    )
    return task.entry(fields, setup)


def _is_usual(key: str, value: Any) -> bool:
    if key == "volumes":  # the harness's own log folders
        return isinstance(value, list) and all(str(volume).startswith("${T_BENCH_TASK_") for volume in value)
    return _variables(value) is not None if key == "environment" else is_idle_service_setting(key, value)


def _variables(written: Any) -> dict[str, str] | None:
    """Compose's `environment`. None if it takes anything from the host."""
    if isinstance(written, list) and all("=" in str(item) for item in written):
        written = dict(str(item).split("=", 1) for item in written)
    if not isinstance(written, dict) or None in written.values():
        return None
    try:
        return {name: expand_variables(str(value), _HARNESS_VARIABLES) for name, value in written.items()}
    except ValueError:
        return None
