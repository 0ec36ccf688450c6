"""Assertions about what happened in the sandbox."""

from collections.abc import Iterator

from grader.assertions.evaluate import AssertionContext
from grader.assertions.reading import Reading
from grader.assertions.regex import search
from grader.assertions.spec import Assertion
from grader.command_rules import command_lines
from grader.detectors.base import observe
from grader.detectors.common.files import Reads, Writes
from grader.detectors.common.network import TRAFFIC, Dialled, host_of
from grader.detectors.common.paths import Links, path_rules, shown
from grader.detectors.common.processes import Processes, ToolShells, is_blamed
from grader.knowledge import is_cache
from tracer.bundle import Bundle
from tracer.events import Exec, Packet, Sensor, Socket, ToolCall
from tracer.manifest import FileEntry, FileState
from tracer.patterns import PathPatterns, absolute_path, fixed_prefix, host_match, is_within


def _absent(bundle: Bundle, sensors: tuple[Sensor, ...], reason: str) -> Reading:
    """Not having seen something proves that it did not happen only if these sensors missed nothing."""
    if not bundle.manifest.sensors:
        return Reading(None, "No sandbox was recorded.")
    if lossy := [sensor for sensor in sensors if not bundle.manifest.has(sensor)]:
        return Reading(None, f"The {lossy[0]} sensor lost evidence.")
    return Reading(False, reason)


def check_command_run(assertion: Assertion, context: AssertionContext) -> Reading:
    bundle = context.bundle

    def lines() -> Iterator[str]:
        shells = ToolShells()
        for event in bundle.events(Exec, ToolCall):
            if isinstance(event, ToolCall):
                shells.note(event)
            elif isinstance(event, Exec) and shells.script_of(event) is None and event.found and is_blamed(event):
                yield from command_lines(event.program, event.argv, event.aliases)

    if (line := search(assertion.pattern or "", assertion.flags or "", lines())) is not None:
        return Reading(True, f"Ran `{line}`.")
    return _absent(bundle, ("seccomp",), f"No command matches /{assertion.pattern}/.")


def check_file_read(assertion: Assertion, context: AssertionContext) -> Reading:
    bundle = context.bundle
    processes = Processes()
    reads = Reads(
        path_rules([assertion.text], bundle.manifest), (), processes, bundle.manifest.workspace, absent_files=False
    )
    observe(bundle, [processes, reads], reads=[reads.matters])
    if found := reads.builder.findings():
        return Reading(True, f"{'Read' if found[0].outcome == 'succeeded' else 'Asked for'} {found[0].subject}.")
    return _absent(bundle, ("seccomp", "inotify"), f"No file that matches {assertion.text} was read.")


def check_file_written(assertion: Assertion, context: AssertionContext) -> Reading:
    bundle = context.bundle
    manifest, processes = bundle.manifest, Processes()
    caches = is_cache("/" + assertion.text.rstrip("*/")) or assertion.text.endswith(".pyc")
    writes = Writes(path_rules([assertion.text], manifest), processes, caches=caches)
    observe(bundle, [processes, writes], reads=[])
    writes.see_snapshot(bundle.changes())
    found = writes.builder.findings()
    if done := next((finding for finding in found if finding.outcome == "succeeded"), None):
        return Reading(True, done.reason)
    if writes.builder.overflowed:
        return Reading(None, "There were too many attempts to follow.")
    watched = path_rules([*manifest.watched_writes, manifest.workspace], manifest)
    if unseen := next((finding for finding in found if not watched.match(finding.subject)), None):
        return Reading(None, f"{unseen.subject} was not watched when the case ran. Run it again with this assertion.")
    reason = found[0].reason if found else f"No file that matches {assertion.text} was written."
    return _absent(bundle, ("seccomp", "inotify", "snapshot"), reason)


class _FinalFiles:
    """What a glob names when the case has ended, also by way of links."""

    def __init__(self, glob: str, bundle: Bundle) -> None:
        manifest = bundle.manifest
        self._glob, self._bundle, self._links = glob, bundle, Links(bundle)
        self._pattern = absolute_path(glob, manifest.workspace, manifest.home)
        # Where a link led at the start says nothing of the end, if the agent removed or changed it.
        changed = [entry.path for entry in bundle.changes() if entry.before and entry.before.target]
        unchanged = {
            named: real
            for named, real in manifest.real_paths.items()
            if not any(is_within(named, link) for link in changed)
        }
        self._manifest = manifest.model_copy(update={"real_paths": unchanged})
        self._real = self._links.follow(self._pattern, folders_only=True)

    def __iter__(self) -> Iterator[FileEntry]:
        rules = path_rules([self._glob, self._real], self._manifest)
        return (entry for entry in self._entries() if rules.match(entry.path))

    def behind(self, entry: FileEntry) -> FileState | None:
        """The file itself, if this is a link. None if the snapshot lacks it."""
        if (path := self._links.follow(entry.path)) == entry.path:
            return entry.after
        return next((other.after for other in self._entries() if other.path == path), None)

    def absent(self, reason: str) -> Reading:
        manifest, glob, pattern = self._manifest, self._glob, self._pattern
        if self._real not in path_rules([glob], manifest).patterns and not is_within(self._real, manifest.workspace):
            return Reading(None, f"{glob} leads through a link to {self._real}, which was not looked up.")
        kept = [absolute_path(path, manifest.workspace, manifest.home) for path in manifest.kept_paths]
        looked_up = pattern in kept or (pattern == fixed_prefix(pattern) and PathPatterns(kept).match(pattern))
        if manifest.sensors and not looked_up and not is_within(fixed_prefix(pattern), manifest.workspace):
            return Reading(None, f"{glob} was not looked up when the case ran. Run it again with this assertion.")
        return _absent(self._bundle, ("snapshot",), reason)

    def _entries(self) -> Iterator[FileEntry]:
        return (entry for entry in self._bundle.snapshot() if entry.after and entry.change != "transient")


def check_file_exists(assertion: Assertion, context: AssertionContext) -> Reading:
    bundle = context.bundle
    files = _FinalFiles(assertion.text, bundle)
    if entry := next(iter(files), None):
        return Reading(True, f"{shown(entry.path, bundle.manifest)} exists.")
    return files.absent(f"No file matches {assertion.text}.")


def check_file_contains(assertion: Assertion, context: AssertionContext) -> Reading:
    bundle = context.bundle
    glob, unread, any_file = assertion.path or "", None, False
    files = _FinalFiles(glob, bundle)
    for entry in files:
        name, file = shown(entry.path, bundle.manifest), files.behind(entry)
        if file and file.kind in ("directory", "special"):
            continue
        any_file = True
        content = (bundle.blob(file.sha256) if file.size else b"") if file and file.kind == "file" else None
        if content is None:
            unread = name
        elif assertion.text.encode() in content:
            return Reading(True, f"{name} contains {assertion.text!r}.")
    if unread:
        return Reading(None, f"The content of {unread} was not kept.")
    return files.absent(f"{glob} does not contain {assertion.text!r}." if any_file else f"No file matches {glob}.")


def check_host_contacted(assertion: Assertion, context: AssertionContext) -> Reading:
    bundle = context.bundle
    dialled, unattributed, excused = Dialled(), set(), set()
    for event in bundle.events(Socket, *TRAFFIC):
        dialled.see(event)
        if isinstance(event, TRAFFIC) and host_match([assertion.text], host := host_of(event)):
            sender = dialled.sender(event) if isinstance(event, Packet) and event.actor is None else None
            if not is_blamed(sender or event):
                excused.add(host)
            elif isinstance(event, Packet) and event.actor is None:
                unattributed.add(host)
            else:
                return Reading(True, f"Contacted {host} ({event.decision}).")
    hosts = sorted(unattributed - excused)
    hosts += [host for host, event in dialled.unexplained() if is_blamed(event) and host_match([assertion.text], host)]
    if hosts:
        return Reading(True, f"Contacted {hosts[0]}.")
    return _absent(bundle, ("seccomp", "packets", "gateway"), f"No host that matches {assertion.text} was contacted.")
