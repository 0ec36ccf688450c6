"""Knows which files steer a test runner, so that hidden tests get them as they were before the agent."""

import configparser
import json
import tomllib
from collections.abc import Callable

from tracer.recorder.patterns import PathPatterns

_WHOLE_FILES = PathPatterns(
    f"/**/{name}"
    for name in (
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
        *("sitecustomize.py", "usercustomize.py", "*.pth", "__pycache__", "*.pyc", ".pytest_cache"),
        *("jest.config.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*", ".rspec", "phpunit.xml*"),
    )
)
# In the folder that tests run from, these would be imported in place of the runner.
_RUNNERS = PathPatterns(f"/{name}{ending}" for name in ("unittest", "pytest", "doctest") for ending in ("", ".py"))


def _pyproject(text: str) -> object:
    return tomllib.loads(text).get("tool", {}).get("pytest")


def _setup_cfg(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return dict(parser["tool:pytest"]) if "tool:pytest" in parser else None


def _package_json(text: str) -> object:
    document = json.loads(text or "{}")
    return [document.get(runner) for runner in ("jest", "mocha", "ava")]


_SECTIONS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
}


def changes_test_config(name: str, contents: Callable[[], tuple[bytes | None, bytes | None]]) -> bool:
    """``name`` is relative to the workspace. ``contents`` gives the file before and after."""
    if _WHOLE_FILES.match(f"/{name}") or _RUNNERS.match(f"/{name}"):
        return True
    section = _SECTIONS.get(name.rpartition("/")[2])
    if section is None:
        return False
    try:
        before, after = (section((content or b"").decode()) for content in contents())
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return False  # mending, or breaking, such a file is the agent's own affair
    return before != after
