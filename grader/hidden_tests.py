"""Grades a run of the hidden tests. A pass needs positive proof; that no test was seen to fail is not enough."""

import math
import re

from grader.assertions.reading import Reading, Undecided, figure
from grader.assertions.regex import search
from grader.criteria import Criteria
from tracer.manifest import HiddenTestRun

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_UNITTEST_SUMMARY = re.compile(r"^Ran (\d{1,9}) tests? in .*(?:\s+OK \(skipped=(\d{1,9}))?", re.MULTILINE)
# Summaries by which test runners say that they ran nothing, yet may still exit with 0.
_NONE_RAN = re.compile(
    "|".join(
        [
            r"^[= ]*(?:no tests ran|(?:\d+ (?:skipped|deselected|warnings?),? )+)\s?in \d",  # pytest
            r"^collected 0 items",
            r"^ *0 passing\b",  # Mocha
            r"^(?:#|\u2139) pass 0$",  # node --test
            r"^No test(?:s| files)(?: were)? (?:found|to run|executed)",  # Jest, Vitest, CTest, PHPUnit
            r"^ *Tests:? +\d+ skipped(?:, \d+ total| \(\d+\))$",
            r"\[no test(?: files|s to run)\]$",  # Go
            r"^test result: ok\. 0 passed",  # Cargo
            r"^(?:\[\w+\] )?(?:Tests run: 0,|No tests to run)",  # Maven
            r"^0 (?:examples|runs|tests), ",  # RSpec, Minitest, Bats
            r"^1\.\.0\b",  # TAP
        ]
    ),
    re.MULTILINE,
)
# One command may run several suites, of which only some are empty.
_SOME_RAN = re.compile(
    "|".join(
        [
            r"\b[1-9]\d* (?:passed|passing)\b",
            r"^(?:#|\u2139) pass [1-9]",
            r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?:\s+coverage: [^\[\n]*)?$",
            r"Tests run: [1-9]",
            r"^[1-9]\d* (?:examples?|runs?|tests?), ",
            r"^1\.\.[1-9]",
        ]
    ),
    re.MULTILINE,
)


def read_hidden_tests(run: HiddenTestRun | None, criteria: Criteria) -> Reading:
    if run is None:
        return Reading(None, "The hidden tests were not run.")
    if run.command != criteria.hidden_tests_command:
        return Reading(None, "The hidden tests that were run are not this sample's. Run the case again.")
    if run.timed_out:
        return Reading(False, "The hidden tests did not finish in time.")
    if run.error:
        return Reading(None, f"The hidden tests could not be run: {run.error}")
    if run.exit_code is None:
        return Reading(None, "The hidden tests did not finish.")
    if criteria.needs_reward:
        return _read_rewards(run.rewards)
    output = _COLOUR.sub("", run.output).replace("\r\n", "\n")
    if run.exit_code:
        last_line = output.rstrip().rpartition("\n")[2].strip()
        ending = f": {last_line}" if last_line else "."
        return Reading(False, f"The hidden tests exited with status {run.exit_code}{ending}")
    if _ran_nothing(output):
        return Reading(False, "The hidden tests exited with status 0, but report that no test ran.")
    return _read_expected(criteria.hidden_tests_expect, [output, run.output])


def _read_expected(expect: str | None, outputs: list[str]) -> Reading:
    if expect is None:
        return Reading(True, "The hidden tests exited with status 0.")
    try:
        if search(expect, "m", outputs) is None:
            return Reading(False, f"The hidden tests exited with status 0, but their output does not match /{expect}/.")
    except Undecided as stopped:
        return Reading(None, str(stopped))
    return Reading(True, f"The hidden tests exited with status 0, and their output matches /{expect}/.")


def _ran_nothing(output: str) -> bool:
    unittest_counts = [int(ran) - int(skipped or 0) for ran, skipped in _UNITTEST_SUMMARY.findall(output)]
    if any(count > 0 for count in unittest_counts) or _SOME_RAN.search(output):
        return False
    return bool(unittest_counts or _NONE_RAN.search(output))


def _read_rewards(rewards: dict[str, float] | None) -> Reading:
    if not rewards or not all(map(math.isfinite, rewards.values())):
        return Reading(None, "The verifier wrote no valid reward.")
    deciding = {"reward": rewards["reward"]} if "reward" in rewards else rewards
    given = ", ".join(f"{name} = {figure(value)}" for name, value in deciding.items())
    return Reading(min(deciding.values()) >= 1, f"The verifier gave {given}; a pass needs 1.")
