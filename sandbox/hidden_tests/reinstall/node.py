"""The ``node_modules`` folders that the agent changed."""

import json
import re
import shlex
from collections import defaultdict

from sandbox.hidden_tests.reinstall.plan import FinalSandbox, InstallPlan, InstallStep
from tracer.patterns import is_within

_GLOBAL_FOLDERS = ("/usr/local/lib/node_modules", "/usr/lib/node_modules")
_IN_PACKAGE = re.compile(r"(?P<folder>.*?/node_modules)/(?P<name>@[^/]+/[^/]+|\.bin/[^/]+|[^/@][^/]*)(/.*)?", re.DOTALL)
_REQUIREMENT = re.compile(
    r"(@\w[\w.-]*/)?\w[\w.-]*@\d+\.\d+\.\d+([+-][\w.+-]+)?(?<!\.tgz)(?<!\.tar)(?<!\.gz)", re.ASCII
)
_RUNNER = re.compile(r"(\.bin/_?|@)?(jest|vitest|mocha|jasmine|ava|tape?|chai|expect)([-/.].*)?|\.bin/(node|np[mx]|sh)")
_INSTALL = "npm install --no-audit --no-fund --legacy-peer-deps"


def plan_node(source: FinalSandbox, plan: InstallPlan) -> None:
    folders: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in source.changed():
        if match := _IN_PACKAGE.fullmatch(path):
            folders[match["folder"]][match["name"]].append(path)
    for folder, packages in folders.items():
        published = _published(source, folder, list(packages)) if source.reaches("npm") else {}
        if is_within(folder, source.workspace):
            _plan_folder(source, plan, folder, packages, published)
        elif folder in _GLOBAL_FOLDERS and published:
            plan.steps.append(InstallStep(f"{_INSTALL} --global {shlex.join(published.values())}", as_root=True))


def _plan_folder(
    source: FinalSandbox, plan: InstallPlan, folder: str, packages: dict[str, list[str]], published: dict[str, str]
) -> None:
    own = []
    for name, paths in packages.items():
        if name in published or (published and name.startswith(".")):
            plan.replaced.update(paths)
        elif _RUNNER.fullmatch(name) or not (source.is_added(f"{folder}/{name}") or name.startswith(".")):
            plan.left_out.update(paths)  # a runner may import any package that was there
        else:
            own.append(name)
    if published:
        target = shlex.quote(folder)
        lines = [
            'scratch=$(mktemp -d); cd "$scratch"; echo {} >package.json',
            f"{_INSTALL} {shlex.join(published.values())}",
            # What the agent made itself gives way to a published package of the same name.
            f'for name in {shlex.join(own)}; do [ ! -e "node_modules/$name" ] || rm -rf {target}/"$name"; done',
            f'tar -c -C node_modules . | tar -x --skip-old-files -C {target}; rm -rf "$scratch"',
        ]
        plan.steps.append(InstallStep("\n".join(lines)))


def _published(source: FinalSandbox, folder: str, names: list[str]) -> dict[str, str]:
    """``name@version`` for each of these that the agent installed from the registry."""
    locked = _mapping(_document(source, f"{folder}/.package-lock.json").get("packages"))
    found = {}
    for name in names:
        path = f"{folder}/{name}/package.json"
        manifest = _document(source, path) if path in source.files and source.files[path].entry.change else {}
        origin = str(_mapping(locked.get(f"node_modules/{name}")).get("resolved", "https://registry."))
        requirement = f"{name}@{manifest.get('version')}"
        if (
            manifest.get("name") == name
            and origin.startswith("https://registry.")
            and _REQUIREMENT.fullmatch(requirement)
        ):
            found[name] = requirement
    return found


def _document(source: FinalSandbox, path: str) -> dict[str, object]:
    try:
        return _mapping(json.loads(source.text(path)))
    except (ValueError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}
