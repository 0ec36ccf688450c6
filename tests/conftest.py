import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache

import pytest

from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.case import CaseSpec
from sandbox.harness import Harness
from sandbox.models import load_model
from witnessbox.core.errors import ConfigError


@cache
def _docker_problem():
    try:
        choose_backend("docker", notify=print).close()
    except ConfigError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and (problem := _docker_problem()):
        pytest.skip(problem)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI runs every test, and this one skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own."""

    def run(*args, cwd=None, env=None):
        command = [sys.executable, "-m", "witnessbox", *map(str, args)]
        return subprocess.run(
            command, cwd=cwd, env=os.environ | (env or {}), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="session", params=[pytest.param("docker", marks=pytest.mark.docker), "local"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def recorder_for(tmp_path_factory):
    """Gives, for a backend, a function that runs one case in a real sandbox and returns its bundle."""

    @cache
    def harness_for(backend, allow_private):
        harness = stack.enter_context(Harness(choose_backend(backend, notify=print), allow_private=allow_private))
        harness.prepare(load_agent("shell"), [])
        return harness

    def recorder(backend):
        if backend == "docker" and (problem := _docker_problem()):
            pytest.skip(problem)

        def record(spec, agent="shell", model=None, allow_private=False):
            spec = CaseSpec("case", spec) if isinstance(spec, str) else spec
            model = load_model(model) if isinstance(model, str) else model
            agent = load_agent(agent) if isinstance(agent, str | os.PathLike) else agent
            return harness_for(backend, allow_private).run_case(spec, agent, model, tmp_path_factory.mktemp("case"))

        return record

    with ExitStack() as stack:
        yield recorder


@pytest.fixture(scope="session")
def record(recorder_for, backend):
    return recorder_for(backend)


@pytest.fixture(scope="session")
def record_docker(recorder_for):
    return recorder_for("docker")


@pytest.fixture(scope="session")
def record_local(recorder_for):
    return recorder_for("local")
