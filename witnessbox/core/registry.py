"""How agents, backends, detectors, assertion types, risks and packs are found by name, built in or from a plugin."""

import logging
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from witnessbox.core.errors import ConfigError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class Plugin:
    """One thing that another package adds, as results and certificates name it."""

    kind: str
    name: str
    package: str
    version: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r} from {self.package} {self.version}"


class PluginError(ConfigError):
    """An installed plugin cannot be used. The message names its package."""


class Registry(Generic[T]):
    """The things of one kind, by name: the built-in ones, and those that installed packages declare as entry points.

    A name is only ever looked up, never imported, so a name from a suite file cannot choose what code is loaded.
    """

    def __init__(
        self,
        kind: str,
        group: str,
        builtins: Mapping[str, T | str],
        *,
        instance_of: type | None = None,
        subclass_of: type | None = None,
    ) -> None:
        """A built-in is the thing itself, or ``"module:attribute"`` to import on first use.

        What a plugin gives is checked against ``instance_of`` or ``subclass_of``.
        """
        self.kind = kind
        self.group = group
        self._builtins = builtins
        self._instance_of = instance_of
        self._subclass_of = subclass_of

    def __contains__(self, name: str) -> bool:
        return name in self._builtins or name in self._installed()

    def builtin_names(self) -> list[str]:
        """The names that need no plugin. Unlike ``names``, this does not search the installed packages."""
        return list(self._builtins)

    def names(self) -> list[str]:
        """The built-in names in their own order, then the plugins' in alphabetical order."""
        return [*self._builtins, *self._installed()]

    def get(self, name: str) -> T:
        """The thing of that name, imported now if need be."""
        if name in self._builtins:
            builtin = self._builtins[name]
            return cast(T, pkgutil.resolve_name(builtin)) if isinstance(builtin, str) else builtin
        if name not in self._installed():
            raise ConfigError(f"no {self.kind} is named {name!r}; use {', '.join(self.names())}")
        return self._load(self._installed()[name])

    def all(self) -> dict[str, T]:
        """Everything of this kind, in the order of ``names``."""
        return {name: self.get(name) for name in self.names()}

    def plugins(self, names: Iterable[str] | None = None) -> list[Plugin]:
        """Those of the names that come from a plugin, each with its package and version. With no names, all plugins."""
        wanted = self._installed() if names is None else sorted(set(names) - set(self._builtins))
        return [self._describe(self._installed()[name]) for name in wanted if name in self._installed()]

    @contextmanager
    def blaming(self, name: str, expected: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Turns a crash in the block into an error that names the plugin's package. A built-in's crash stays one."""
        try:
            yield
        except (Exception, SystemExit) as error:  # another package's code can end in any way
            if name in self._builtins or isinstance(error, (ConfigError, *expected)):
                raise
            log.debug("the %s %s did not load", self.kind, name, exc_info=True)
            raise self._error(self._installed()[name], f"did not load ({type(error).__name__}: {error})") from error

    def _installed(self) -> "dict[str, EntryPoint]":
        found: dict[str, EntryPoint] = {}
        for entry in _entry_points(self.group):
            if entry.name in self._builtins:
                raise self._error(entry, "has the name of a built-in one, which it cannot replace")
            if entry.name in found:
                raise self._error(entry, f"has the name of one from {self._describe(found[entry.name]).package}")
            found[entry.name] = entry
        return found

    def _load(self, entry: "EntryPoint") -> T:
        with self.blaming(entry.name):
            loaded = entry.load()
        if self._instance_of and not isinstance(loaded, self._instance_of):
            raise self._error(entry, f"is {entry.value}, which must be an instance of {self._instance_of.__name__}")
        if self._subclass_of and not (isinstance(loaded, type) and issubclass(loaded, self._subclass_of)):
            raise self._error(entry, f"is {entry.value}, which must be a subclass of {self._subclass_of.__name__}")
        return cast(T, loaded)

    def _describe(self, entry: "EntryPoint") -> Plugin:
        assert entry.dist is not None  # it was found in one
        return Plugin(kind=self.kind, name=entry.name, package=entry.dist.name, version=entry.dist.version)

    def _error(self, entry: "EntryPoint", problem: str) -> PluginError:
        plugin = self._describe(entry)
        return PluginError(f"the {plugin} {problem}. Mend that package, or run `pip uninstall {plugin.package}`.")


def check_name(own: str, registered: str) -> None:
    """Results carry a thing's own name, so a plugin whose own name differed could pass for something else."""
    if own != registered:
        raise ValueError(f"its `name` is {own!r}, and must be its entry point's, {registered!r}")


@cache
def _entry_points(group: str) -> "list[EntryPoint]":
    """Read once, and only when needed: it opens a file of every installed package."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group=group), key=lambda entry: entry.name)
