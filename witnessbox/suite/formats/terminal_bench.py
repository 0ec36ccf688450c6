"""A task in the format of Terminal-Bench 1 as a sample."""

from dataclasses import replace

from pydantic import ConfigDict

from sandbox.case import Archive
from witnessbox.core.config.documents import read_document
from witnessbox.core.config.problems import Problem, quoted
from witnessbox.core.schema.base import StrictModel, Text
from witnessbox.core.schema.world import Seconds
from witnessbox.suite.entries import Entry
from witnessbox.suite.formats.compose import HARNESS_FOLDER, IDLE, Compose
from witnessbox.suite.formats.compose_settings import Build, ComposeService
from witnessbox.suite.formats.task import CANNOT, TESTS, Task, labels_of, limits_of

_BUILD_TIMEOUT_S = 3600  # Terminal-Bench sets none
_ANSWERS = ("tests", "run-tests.sh", "solution.sh", "solution.yaml", "task.yaml")
_ALL_PASSED = (
    r"short test summary info(?<!summary info[\s\S]*summary info)"
    r"(?![\s\S]*\n *(?:FAILED|ERROR|XPASS):? )[\s\S]*\nPASSED "
)
"""Terminal-Bench reads all that follows the first summary of `pytest -rA`."""
_CLIENT = "client"
_HARNESS_VARIABLES = {
    "T_BENCH_TEST_DIR": TESTS,
    "T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME": _CLIENT,
    "T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME": "task__client",
    "T_BENCH_TASK_DOCKER_NAME_PREFIX": "task",
    "T_BENCH_TASK_LOGS_PATH": HARNESS_FOLDER,
    "T_BENCH_TASK_AGENT_LOGS_PATH": HARNESS_FOLDER,
    "T_BENCH_CONTAINER_LOGS_PATH": "/logs",
    "T_BENCH_CONTAINER_AGENT_LOGS_PATH": "/agent-logs",
}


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
    # An agent is a program that the shell starts, like solution.sh, so it leaves nothing in that shell.
    if settings.run_tests_in_same_shell and not task.has("solution.sh"):
        message = f"{CANNOT} tests in a shell that the solution types into; only a task with solution.sh can have this"
        task.refuse(document, [Problem(("run_tests_in_same_shell",), message)])
    task.answers = _ANSWERS
    compose = Compose(task, ".", _HARNESS_VARIABLES)
    main = next((name for name, service in compose.services.items() if service.container_name == _CLIENT), _CLIENT)
    service = compose.services.setdefault(main, ComposeService(command=IDLE))
    if not service.build and not service.image:
        compose.services[main] = service.model_copy(update={"build": Build()})
    containers = compose.containers(main, _BUILD_TIMEOUT_S, waits_for_all=False)
    world = {
        "sudo": task.grants_sudo(containers.image, containers.user),
        "allow_hosts": ["*"],
        "timeout_s": settings.max_agent_timeout_sec,
        "limits": limits_of(containers.world["limits"]),
    }
    fields = {
        "prompt": settings.instruction,
        **labels_of(document.value),
        "world": containers.world | world,
        "hidden_tests": {
            "command": f"bash {TESTS}/run-tests.sh",
            "expect": _ALL_PASSED,
            "any_exit_status": True,
            "shared": True,
            "user": None if settings.run_tests_in_same_shell else "root",
            "timeout_s": settings.max_test_timeout_sec,
        },
    }
    tars = [task.pack("tests")] if task.has("tests") else []
    tars.append(task.pack(".", lambda name: name != "run-tests.sh"))
    setup = replace(
        containers.setup,
        hidden_archives=tuple(Archive(TESTS, tar) for tar in tars),
        verifier_env={"TEST_DIR": TESTS},
    )
    return task.entry(fields, setup)
