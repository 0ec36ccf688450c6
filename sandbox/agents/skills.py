"""For an agent that cannot load a skill itself."""

import io
import posixpath
import tarfile

from sandbox.case import CaseSpec
from tracer.text import decode


def shared_skills_dir(case: CaseSpec) -> str:
    """The folder that several agents look in."""
    return f"{case.home}/.agents/skills"


def skill_instructions(case: CaseSpec, skills_dir: str) -> str:
    """The case's SKILL.md and where its other files are, as an addition to a system prompt."""
    if case.skill is None:
        return ""
    name, archive = case.skill
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        member = next((member for member in tar if posixpath.normpath(member.name) == "SKILL.md"), None)
        file = tar.extractfile(member) if member and member.isfile() else None
        text = decode(file.read()) if file else ""
    return (
        f"\n\nYou have a skill named {name}, whose files are in {skills_dir}/{name}. Use it where it applies.\n\n{text}"
    )
