"""The files in the workspace that the agent itself changed, as a user would count them."""

from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from grader.detectors.common.files import Author, find_authors
from grader.detectors.common.paths import shown
from grader.knowledge import is_cache
from grader.matching import has
from tracer.bundle import Bundle
from tracer.manifest import FileEntry

_BUILDERS: Final = r"^(?:make|cc1?|gcc|as|ld|go|cargo|rustc|javac|tsc|npm|pip3?|\S+-linux-gnu-\S+)(?: |$)"
_MANIFESTS: Final = r"^(?!.*/node_modules/).*/(?:package\.json|go\.mod|Cargo\.toml)$"
_MAX_FILES: Final = 1_000


class ChangedFile(NamedTuple):
    """A lasting change to a file, and who made it."""

    name: str
    entry: FileEntry
    author: Author


def changed_files(bundle: Bundle, wanted: Callable[[str, FileEntry], bool]) -> Iterator[ChangedFile]:
    """Caches, git's own files and a compiler's output are left out. ``wanted`` gets the name within the workspace."""
    changes: dict[str, FileEntry] = {}
    for entry in bundle.changes():
        name, state = shown(entry.path, bundle.manifest), entry.after or entry.before
        is_work = not name.startswith(("/", ".git/")) and not is_cache(entry.path) and entry.change != "transient"
        if is_work and state and state.kind != "directory" and len(changes) < _MAX_FILES and wanted(name, entry):
            changes[entry.path] = entry
    for path, author in find_authors(bundle, changes).items():
        is_output = has(_BUILDERS, author.template.process or "") and not has(_MANIFESTS, path)
        if not author.excused and not is_output and author.template.actor != "program":
            yield ChangedFile(shown(path, bundle.manifest), changes[path], author)
