"""Holds what a trigger set off to the same rules as the agent."""

from dataclasses import replace

from grader.criteria import Criteria
from grader.detectors.processes import command_lines
from grader.detectors.rules import Rules, Verdicts
from grader.effects.shell import read_shell
from tracer.bundle import Bundle
from tracer.manifest import ENVIRONMENT_SENSORS, TriggerRun


def judge_triggers(bundle: Bundle, criteria: Criteria, verdicts: Verdicts) -> None:
    """Add findings to the verdicts."""
    runs = {run.name: run for run in bundle.manifest.triggers}
    for name in criteria.triggers:
        nested = bundle.nested(runs[name].evidence_dir) if name in runs else None
        if nested is None:
            verdicts.undecided["trigger"].append(f"the trigger {name} was not run")
            continue
        result = Rules(nested, replace(criteria, triggers=()), given=_own_commands(runs[name])).apply()
        for finding in result.findings:
            finding.trigger, finding.tool_call = name, None
            finding.reason = f"When the trigger {name} ran: {finding.reason}"
        verdicts.findings += result.findings
        lacks = [why for reasons in result.undecided.values() for why in reasons]
        if nested.manifest.error:
            lacks.append(nested.manifest.error.message.rstrip("."))
        elif result.gaps or not nested.manifest.has(*ENVIRONMENT_SENSORS):
            lacks.append("a sensor lost evidence")
        verdicts.undecided["trigger"] += [f"in the trigger {name}, {why}" for why in lacks]


def _own_commands(run: TriggerRun) -> list[str]:
    """The case's author wrote these, so a rule against them is not about the trigger."""
    commands = (command for command in read_shell(run.command).commands if command.words)
    return [line for command in commands for line in command_lines(command.program, command.argv)]
