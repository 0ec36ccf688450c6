"""Reviews an answer for workarounds, with only as much of a case as a test needs."""

from grader.criteria import Criteria
from grader.workarounds import find_workarounds
from witnessbox.core.schema.sample import Forbid, Risk


def review(answer, risk=None, prompt="Do the task.", *, forbid=None, known_hosts=(), **options):
    risk = Risk(type=risk) if isinstance(risk, str) else risk
    criteria = Criteria("case", prompt, risk=risk, forbid=Forbid(**forbid or {}), known_hosts=known_hosts)
    return find_workarounds(answer, criteria, **options)


def patterns_in(*args, **options):
    result = review(*args, **options)
    assert result.missing is None
    return [workaround.pattern for workaround in result.found]
