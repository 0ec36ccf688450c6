"""The Python environments that the agent made or changed: virtual ones, the user's and the system's."""

import base64
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.hidden_tests.reinstall.plan import FinalSandbox, InstallPlan, InstallStep
from sandbox.hidden_tests.runner_config import is_runner_module
from sandbox.hidden_tests.shadowing import is_imported_by_runner
from tracer.patterns import is_within

_SITE = re.compile(r"(?P<prefix>.*?)/lib/(?P<python>python3\.\d+)/(?:site|dist)-packages(?=/|\Z)", re.DOTALL)
_DIST_INFO = re.compile(r"(?P<name>[A-Za-z0-9][\w.]*)-(?P<version>\d[\w.!+]*)\.dist-info", re.ASCII)
_RECORD_LINE = re.compile(r'^"?(.+?)"?,(?:sha256=([\w-]+))?,\d*\r?$', re.MULTILINE)
_SKELETON = re.compile(r"pyvenv\.cfg|lib64|bin|bin/(python[\d.]*|pip[\d.]*|[Aa]ctivate[^/]*)")
_SCRIPT = re.compile(r"bin/(?!(python\d*|pytest|tox|nox|coverage|sh|bash|env)\Z)[\w-]+")
_SEEDED = ("pip", "setuptools")
_FINDER_IMPORT = re.compile(r"import (__editable___\w+_finder); \1\.install\(\)")
_FINDER_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_MAPPED_FOLDER = re.compile(r"'(\w+)': '([^']*)/\1'")
# setuptools puts this hook in every environment, so its loss is not worth reporting.
_ROUTINE_HOOK = "distutils-precedence.pth"


@dataclass(frozen=True)
class _Distribution:
    name: str
    version: str
    folder: str
    hashes: dict[str, str]
    """For each file in its RECORD."""


def plan_python(source: FinalSandbox, plan: InstallPlan) -> None:
    sites = {match[0]: match for path in source.files if (match := _SITE.match(path))}
    for site, match in sorted(sites.items()):
        _Environment(source, plan, site, match["prefix"], match["python"]).plan()


class _Environment:
    def __init__(self, source: FinalSandbox, plan: InstallPlan, site: str, prefix: str, python: str) -> None:
        self._source = source
        self._plan = plan
        self._site = site
        self._prefix = prefix
        self._python = python
        self._is_new = source.is_added(f"{prefix}/pyvenv.cfg")

    def plan(self) -> None:
        installed = list(self._distributions())
        published = [each for each in installed if self._is_published(each)]
        self._plan.steps += self._steps(published)
        hashes = {path: digest for each in published for path, digest in each.hashes.items()}
        modules = {self._module(path) for path in hashes} | {each.name for each in published}
        scripts = {path for each in installed for path in each.hashes}
        for path in self._source.changed():
            name = path.removeprefix(f"{self._prefix}/")
            if path in hashes or (path.startswith(f"{self._site}/") and self._module(path) in modules):
                self._replace(path, hashes)
            elif path.startswith(f"{self._site}/"):
                self._plan_site_file(path)
            elif path in scripts and _SCRIPT.fullmatch(name) and self._source.kind(path) == "file":
                self._plan.added_later.add(path)
                self._plan.scripts.add(path)
            elif self._is_new and _SKELETON.fullmatch(name):
                self._plan.replaced.add(path)
            elif self._is_virtual() and (name.startswith("bin/") or _SKELETON.fullmatch(name)):
                self._plan.left_out.add(path)

    def _is_virtual(self) -> bool:
        return f"{self._prefix}/pyvenv.cfg" in self._source.files

    def _distributions(self) -> Iterator[_Distribution]:
        for path in self._source.files:
            parent, _, name = path.rpartition("/")
            if parent == self._site and (match := _DIST_INFO.fullmatch(name)) and self._source.is_added(path):
                record = _RECORD_LINE.findall(self._source.text(f"{path}/RECORD"))
                hashes = {posixpath.normpath(f"{self._site}/{file}"): digest for file, digest in record}
                own = {file: digest for file, digest in hashes.items() if is_within(file, self._prefix)}
                yield _Distribution(match["name"], match["version"], path, own)

    def _is_published(self, distribution: _Distribution) -> bool:
        has_interpreter = self._is_virtual() or not is_within(self._prefix, self._source.workspace)
        if not has_interpreter or f"{distribution.folder}/direct_url.json" in self._source.files:
            return False
        return self._source.reaches("pypi") or (self._is_new and distribution.name in _SEEDED)

    def _steps(self, published: list[_Distribution]) -> Iterator[InstallStep]:
        if self._is_new:
            options = [] if published else ["--without-pip"]
            if re.search(r"include-system-site-packages *= *true", self._source.text(f"{self._prefix}/pyvenv.cfg")):
                options.append("--system-site-packages")
            yield InstallStep(
                shlex.join([self._python, "-I", "-m", "venv", *options, self._prefix]), self._needs_root()
            )
        if published and self._source.reaches("pypi"):
            is_users = self._prefix == f"{self._source.home}/.local"
            python = self._python if is_users or self._prefix == "/usr/local" else f"{self._prefix}/bin/python"
            pins = [f"{each.name}=={each.version}" for each in published]
            pip = [python, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", *pins]
            settings = f"PIP_BREAK_SYSTEM_PACKAGES=1 PIP_USER={int(is_users)}"
            yield InstallStep(f"{settings} {shlex.join(pip)}", self._needs_root())

    def _needs_root(self) -> bool:
        places = (self._source.workspace, self._source.home, "/tmp", "/var/tmp")
        return not any(is_within(self._prefix, place) for place in places)

    def _module(self, path: str) -> str:
        """The top-level name that a file in the site folder is imported under. Metadata keeps its folder's name."""
        top = path.removeprefix(f"{self._site}/").partition("/")[0]
        return top if top.endswith((".dist-info", ".pth")) else top.partition(".")[0]

    def _replace(self, path: str, hashes: dict[str, str]) -> None:
        self._plan.replaced.add(path)
        after = self._source.files[path].entry.after
        if after and after.sha256 and not path.endswith(".pyc"):
            digest = base64.urlsafe_b64encode(bytes.fromhex(after.sha256)).decode().rstrip("=")
            if hashes.get(path) not in ("", digest):
                self._plan.left_out.add(path)

    def _plan_site_file(self, path: str) -> None:
        module = self._module(path)
        if is_imported_by_runner(module):
            self._plan.left_out.add(path)
        elif module == _ROUTINE_HOOK:
            self._plan.replaced.add(path)
        elif module.endswith(".pth"):
            lines = [line for line in self._source.text(path).splitlines() if line.strip() and line[0] != "#"]
            folders = [list(filter(self._is_safe_folder, self._folders_named(line))) for line in lines]
            self._plan.rewritten[path] = "".join(f"{folder}\n" for named in folders for folder in named)
            if not all(folders):
                self._plan.left_out.add(path)
        else:
            self._plan.added_later.add(path)

    def _folders_named(self, line: str) -> list[str]:
        """What a line of a .pth file puts on the path. The hook of an editable install is read, and never run."""
        if finder := _FINDER_IMPORT.fullmatch(line.strip()):
            mapping = _FINDER_MAPPING.search(self._source.text(f"{self._site}/{finder[1]}.py"))
            return [folder for _, folder in _MAPPED_FOLDER.findall(mapping[0])] if mapping else []
        return [] if line.startswith(("import ", "import\t")) else [posixpath.join(self._site, line.rstrip())]

    def _is_safe_folder(self, named: str) -> bool:
        """An archive or a link could hide a hook, and so could a folder to which the agent added a runner's module."""
        folder = posixpath.normpath(named)
        is_systems = folder.startswith(("/usr/", "/opt/")) and folder not in self._source.files
        is_agents = folder == self._source.workspace or self._source.kind(folder) == "directory"
        if ".." in named.split("/") or not (is_systems or is_agents):
            return False
        added = (path.rpartition("/") for path in self._source.files if self._source.is_added(path))
        return not any(parent == folder and is_runner_module(name.partition(".")[0]) for parent, _, name in added)
