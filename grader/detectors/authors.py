"""Finds who wrote the files that the snapshot shows, since the snapshot itself knows no process."""

from collections.abc import Collection
from dataclasses import dataclass, field

from grader.detectors.files import changed_names
from grader.detectors.findings import MAX_EVENTS, blame
from grader.detectors.processes import Processes, is_blamed
from grader.result import Finding
from tracer.bundle import Bundle
from tracer.events import Change, Exec, Fork, Open


@dataclass
class Author:
    template: Finding = field(default_factory=lambda: Finding(kind="", outcome="succeeded", subject="", reason=""))
    excused: bool = False
    """Only the agent program's housekeeping or one of the case's services wrote it."""

    def finding(self, kind: str, subject: str, reason: str) -> Finding:
        if self.template.actor == "program":
            reason += " The agent program did this unasked."
        return self.template.model_copy(update={"kind": kind, "subject": subject, "reason": reason}, deep=True)


def find_authors(bundle: Bundle, paths: Collection[str]) -> dict[str, Author]:
    """This takes a pass over the events, so ask only about files that matter, and all at once."""
    authors = {path: Author() for path in paths}
    processes = Processes()
    for event in bundle.events(Fork, Exec, Open, Change, reads=lambda _: False) if authors else ():
        if not isinstance(event, Open | Change):
            processes.see(event)
            continue
        for path, _ in changed_names(event):
            if (author := authors.get(path)) is None:
                continue
            if is_blamed(event):
                blame(author.template, event, processes)
                author.template.events = [*author.template.events[1 - MAX_EVENTS :], event.id]
            author.excused = not author.template.events
    return authors
