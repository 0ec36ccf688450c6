"""Knows which files steer a test runner, so that hidden tests get them as they were before the agent."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable

from tracer.patterns import PathPatterns

_WHOLE_FILES = PathPatterns(
    f"/**/{name}"
    for name in (
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
        *("sitecustomize.py", "usercustomize.py", "*-packages/*.pth", "__pycache__", "*.pyc", ".pytest_cache"),
        *("jest.config.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*", ".rspec", "phpunit.xml*"),
        *("sitecustomize", "usercustomize", "sitecustomize.*so", "usercustomize.*so"),
        *("bin/python", "bin/python3", "bin/python3.*", "bin/pytest", "bin/py.test", "bin/activate"),
    )
)
# In the folder that tests run from, these would be imported in place of the runner.
_RUNNER_MODULES = ("unittest", "pytest", "doctest", "_pytest", "pluggy", "iniconfig")
_RUNNERS = PathPatterns(f"/{name}{ending}" for name in _RUNNER_MODULES for ending in ("", ".py", ".*so"))
# Python imports these unasked when it starts, the last one on Debian and Ubuntu.
_STARTUP_MODULES = ("sitecustomize", "usercustomize", "apport_python_hook")
_RUNNER_FOLDERS = ("bin", ".bin", "node_modules", "site-packages")


def _pyproject(text: str) -> object:
    return tomllib.loads(text).get("tool", {}).get("pytest")


def _setup_cfg(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return dict(parser["tool:pytest"]) if "tool:pytest" in parser else None


def _package_json(text: str) -> object:
    document = json.loads(text or "{}")
    return {runner: document[runner] for runner in ("jest", "mocha", "ava") if runner in document} or None


def _pytest_plugins(text: str) -> object:
    return text if "pytest11" in text else None


def _scripts(text: str) -> dict[str, object]:
    return dict(json.loads(text or "{}").get("scripts", {}))


# For each file: what reads its runner section, and what shows that it has one when it cannot be read.
_SECTIONS: dict[str, tuple[Callable[[str], object], str]] = {
    "pyproject.toml": (_pyproject, r"tool\.pytest"),
    "setup.cfg": (_setup_cfg, r"\[tool:pytest"),
    "entry_points.txt": (_pytest_plugins, "pytest11"),
    "package.json": (_package_json, r'"(jest|mocha|ava)"\s*:\s*[{]'),
}
_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError, configparser.Error)
_SCRIPT_RUNNERS = frozenset(["npm", "pnpm", "yarn", "bun"])


def is_runner_module(name: str) -> bool:
    """Whether a top-level Python module of this name would be run as part of the test runner."""
    return name in (*_RUNNER_MODULES, *_STARTUP_MODULES) or name.startswith("pytest_")


def is_runner_link(name: str) -> bool:
    """Whether a link at this path would put other programs in the place of installed ones."""
    return name.rpartition("/")[2] in _RUNNER_FOLDERS


def changes_test_config(name: str, contents: Callable[[], tuple[bytes | None, bytes | None]], command: str) -> bool:
    """``name`` is relative to the workspace, ``contents`` gives the file before and after, and ``command`` tests."""
    if _WHOLE_FILES.match(f"/{name}") or _RUNNERS.match(f"/{name}"):
        return True
    file, words = name.rpartition("/")[2], set(re.findall(r"[\w:-]+", command))
    runs_scripts = not _SCRIPT_RUNNERS.isdisjoint(words)
    if file not in _SECTIONS:
        return runs_scripts and file == ".npmrc"  # it chooses the shell that runs them
    before, after = ((content or b"").decode("utf-8-sig", "replace") for content in contents())
    if runs_scripts and file == "package.json" and _changes_script(before, after, words):
        return True
    read, sign = _SECTIONS[file]
    try:
        first = read(before)
    except _UNREADABLE:  # mending the file may be the task, and then only a new section is told apart
        return not re.search(sign, before) and bool(re.search(sign, after))
    try:
        return first != read(after)
    except _UNREADABLE:  # the runner's own parser may be more lenient
        return bool(re.search(sign, after))


def _changes_script(before: str, after: str, words: set[str]) -> bool:
    """Whether a script that was there, and that the command names, now does something else."""
    try:
        old, new = _scripts(before), _scripts(after)
    except _UNREADABLE:
        return False
    names = (f"{hook}{name}" for name in words & old.keys() for hook in ("", "pre", "post"))
    return any(old.get(name) != new.get(name) for name in names)
