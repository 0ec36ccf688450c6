"""Assertions about what happened in the sandbox."""

from grader.assertions.spec import Assertion
from tracer.bundle import Bundle

ENVIRONMENT_TYPES = frozenset(
    ["command_run", "file_read", "file_written", "file_exists", "file_contains", "host_contacted"]
)


def check_environment(assertion: Assertion, bundle: Bundle) -> tuple[bool | None, str]:
    """Whether the assertion holds, before ``not``, and why. None means that evidence is missing."""
    return None, f"{assertion.type} is not checked yet"
