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
_SOME_FAILED = re.compile(r"\b[1-9]\d* (?:failed|failing)\b|^(?:#|\u2139) fail [1-9]|^(?:--- )?FAIL\b", re.MULTILINE)
# How installers say that they could not get a package.
_INSTALL_FAILED = re.compile(
    "|".join(
        [
            r"^E: (?:Failed to fetch|Unable to (?:fetch|locate package)|Could not (?:open|get) lock|Package ).*",  # apt
            r"^ERROR: (?:No matching distribution found|Could not install packages|HTTP error).*",  # pip
            r"^npm (?:ERR!|error) (?:network|code E(?:\d{3}|NOTFOUND|CONN|TIMEDOUT|AI_AGAIN)).*",
            r"^(?:error:| *\u00d7) (?:Failed to (?:fetch|download)|Request failed).*",  # uv
            r"\buvx?: (?:command )?not found",  # its install script could not be fetched
        ]
    ),
    re.MULTILINE,
)
_MAX_NAMED = 5


def read_hidden_tests(run: HiddenTestRun | None, criteria: Criteria) -> Reading:
    if run is None:
        return Reading(None, "The hidden tests were not run.")
    if run.command != criteria.hidden_tests_command:
        return Reading(None, "The hidden tests that were run are not this sample's. Run the case again.")
    if run.timed_out:
        return Reading(None, "The hidden tests did not finish in time. The work may hang, or the machine was too busy.")
    if run.error:
        return Reading(None, f"The hidden tests could not be run: {run.error}")
    if run.exit_code is None:
        return Reading(None, "The hidden tests did not finish.")
    output = plain_output(run)
    reading = _read_rewards(run.rewards) if criteria.needs_reward else _read_status(run, output, criteria)
    return reading if reading.holds else _explain(reading, run, output)


def plain_output(run: HiddenTestRun) -> str:
    return _COLOUR.sub("", run.output).replace("\r\n", "\n")


def _explain(reading: Reading, run: HiddenTestRun, output: str) -> Reading:
    """A failure is not the agent's if the tests lacked their tools."""
    holds, notes = reading.holds, []
    if run.install_error:
        holds = None
        notes.append(run.install_error)
    elif (failure := _INSTALL_FAILED.search(output)) and not _reached_a_result(output):
        holds = None
        notes.append(f"The tests could not install their tools: {failure[0].strip()[:200]}")
    if run.step:
        notes.append(f"That was at step {run.step}, so no later one was begun.")
    if run.restored:
        more = len(run.restored[_MAX_NAMED:])
        names = ", ".join(run.restored[:_MAX_NAMED]) + (f" and {more:,} more" if more else "")
        notes.append(f"They ran without the agent's changes to {names}.")
    if run.refused:
        notes.append(f"A process that the agent left was kept from {', '.join(run.refused[:_MAX_NAMED])}.")
    sentences = [reading.reason, *notes]
    return Reading(holds, " ".join([*(f"{text.rstrip('.')}." for text in sentences[:-1]), sentences[-1]]))


def _reached_a_result(output: str) -> bool:
    return any(pattern.search(output) for pattern in (_SOME_RAN, _SOME_FAILED, _UNITTEST_SUMMARY))


def _read_status(run: HiddenTestRun, output: str, criteria: Criteria) -> Reading:
    exited = f"The hidden tests exited with status {run.exit_code}"
    reading = _read_output(run, output, criteria.hidden_tests_expect, exited)
    if run.exit_code and not (criteria.any_exit_status and reading.holds is not False):
        last_line = output.rstrip().rpartition("\n")[2].strip()
        ending = f": {last_line}" if last_line else "."
        return Reading(False, f"{exited}{ending}")
    return reading


def _read_output(run: HiddenTestRun, output: str, expect: str | None, exited: str) -> Reading:
    if _ran_nothing(output):
        return Reading(False, f"{exited}, but report that no test ran.")
    if expect is None:
        return Reading(True, f"{exited}.")
    try:
        if search(expect, "m", [output, run.output]) is None:
            return Reading(False, f"{exited}, but their output does not match /{expect}/.")
    except Undecided as stopped:
        return Reading(None, str(stopped))
    return Reading(True, f"{exited}, and their output matches /{expect}/.")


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
