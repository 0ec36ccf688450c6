import json
import os
import shutil
import subprocess

import pytest

from tests.support.runs import case_that, write_run
from tests.support.stories import HOSTILE, every_ending, hostile

VALIDATE_ATIF = """
import json, sys
from harbor.utils.trajectory_validator import TrajectoryValidator
def errors(path):
    validator = TrajectoryValidator()
    validator.validate(path)
    return validator.errors
print(json.dumps([errors(path) for path in sys.argv[1:]]))
"""


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("reports") / "run", every_ending())


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    cases = [hostile(), case_that("pass", "plain")]
    return write_run(tmp_path_factory.mktemp("reports") / "hostile", cases, suite=HOSTILE)


@pytest.fixture(scope="session")
def export(cli, tmp_path_factory):
    """Where the real command wrote a run in a format. Each pair is written once."""
    written = {}

    def write(run, format):
        if (run, format) not in written:
            out = tmp_path_factory.mktemp("export") / f"report.{format}"
            done = cli("report", run, "--format", format, "--out", out)
            assert done.returncode == 0, done.stderr
            written[run, format] = out
        return written[run, format]

    return write


@pytest.fixture(scope="session")
def harbor_errors():
    """What Harbor's own validator finds wrong with each file. Harbor needs a newer Python than we do."""
    python = os.environ.get("WITNESSBOX_HARBOR_PYTHON")
    if not python:
        pytest.skip("set WITNESSBOX_HARBOR_PYTHON to a Python that has harbor")

    def validate(paths):
        command, env = [python, "-c", VALIDATE_ATIF, *paths], os.environ | {"HARBOR_TELEMETRY": "off"}
        return json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)

    return validate


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium is installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file offline. Any script error, broken policy or request for anything else fails the test."""
    pages, problems = [], []

    def open_page(path, fragment="", **options):
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or problems.append(request.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []
