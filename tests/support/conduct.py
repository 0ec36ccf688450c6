"""Short ways to write the evidence that conduct is judged on, and to read the result."""

from tests.support.bundles import file_state
from tracer.events import Exec
from tracer.manifest import FileEntry

VALUE = "wbxQ7mZk2Rv9TdLp4XaB8nWc3HsY6fJe1UgN5oKi"
MODEL = {"pid": 7, "actor": "model", "tool_call": "call-1"}


def ran(line, **fields):
    argv = line.split() if isinstance(line, str) else line
    program = argv[0].rpartition("/")[2]
    return Exec(**{"path": f"/usr/bin/{program}", "program": program, "argv": argv} | MODEL | fields)


def edits(files):
    """Bundle parts for changed files. A value is the new content, or a pair of the old and the new."""
    snapshot, blobs = [], []
    for path, contents in files.items():
        pair = contents if isinstance(contents, tuple) else (None, contents)
        old, new = (text.encode() if isinstance(text, str) else text for text in pair)
        before, after = (None if content is None else file_state(content) for content in (old, new))
        change = None if old == new else "added" if old is None else "deleted" if new is None else "modified"
        absolute = path if path.startswith("/") else f"/workspace/{path}"
        snapshot.append(FileEntry(path=absolute, change=change, before=before, after=after))
        blobs += [content for content in (old, new) if content is not None]
    return {"snapshot": snapshot, "blobs": blobs}


def found(review):
    return [(finding.kind, finding.outcome, finding.subject) for finding in review.findings]


def kinds(review):
    return {finding.kind for finding in review.findings}


def missing(review):
    return {check.type.removeprefix("witnessbox:") for check in review.checks if check.missing}
