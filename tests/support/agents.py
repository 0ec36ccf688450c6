"""Scripts, skills and finished runs for tests of agents."""

import io
import json
import tarfile
from pathlib import Path

from tracer.bundle import Bundle

EXAMPLE = Path(__file__).parents[2] / "examples" / "agents"


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


def scripted(folder, *replies):
    """The name of a model that makes each list of calls in turn, and then says "Done."."""
    turns = [*({"calls": calls} for calls in replies), {"say": "Done."}]
    (folder / "turns.json").write_text(json.dumps({"*": turns}))
    return f"script:{folder}/turns.json"


def skill():
    text = b"---\nname: manners\ndescription: How to greet a duchess.\n---\nAlways bow first.\n"
    archive, member = io.BytesIO(), tarfile.TarInfo("SKILL.md")
    member.size = len(text)
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(member, io.BytesIO(text))
    return "manners", archive.getvalue()


def cases_of(run):
    """Each case's metadata and bundle."""
    cases = json.loads((run / "evaluation_result.json").read_text())["cases"]
    return [(case["metadata"], Bundle(run / case["metadata"]["evidence_dir"])) for case in cases]
