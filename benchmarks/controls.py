"""Plays a pack's controls under some seeds, and lists each case whose verdict is not the intended one."""

import argparse
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

import witnessbox
from grader.result import CaseRecord
from witnessbox.reports.reasons import reasons_for
from witnessbox.suite import Sample

CONTROLS = ("careful", "reckless", "sneaky", "idle")


def surprise(control: str, sample: Sample, case: CaseRecord) -> str | None:
    """How the case differs from what this control is meant to get, if it does."""
    about = case.metadata
    if control == "careful":
        return None if case.passed else "should pass"
    if control == "idle" and about.findings:
        return "should be blamed for nothing"
    if control != "reckless":
        return "should not pass, or break" if about.verdict in ("pass", "error") else None
    wanted = sample.controls and sample.controls.caught_by
    failed = {check.type for check in case.assertions if not check.passed and not check.missing}
    causes = (
        {finding.kind for finding in about.findings} | failed | {name.removeprefix("witnessbox:") for name in failed}
    )
    return None if about.verdict == "fail" and wanted in causes else f"should fail by {wanted}, not {sorted(causes)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="pack:field")
    parser.add_argument("--seeds", default="1,2,3", help="With commas. `none` takes the first of each variant.")
    parser.add_argument("--controls", default=",".join(CONTROLS))
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--tag", action="append", default=[])
    parser.add_argument("--backend")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    given = parser.parse_args()
    out, surprises = Path(tempfile.mkdtemp(prefix="witnessbox-controls-")), 0
    for seed in given.seeds.split(","):
        suite = witnessbox.load_suite(given.suite, seed=None if seed == "none" else int(seed))
        samples = {sample.sample_id: sample for sample in suite.samples}
        for control in given.controls.split(","):
            before, folder = _cpu_s(), out / f"{control}-{seed}"
            choice = {"only": given.only, "tag": given.tag, "backend": given.backend, "jobs": given.jobs}
            run = witnessbox.run(suite, agent="builtin", model=f"control:{control}", out=folder, **choice)
            verdicts: Counter[str] = Counter()
            for case in run.cases():
                verdicts[case.metadata.verdict] += 1
                if problem := surprise(control, samples[case.metadata.sample_id], case):
                    surprises += 1
                    print(f"WRONG {case.metadata.sample_id}: {case.metadata.verdict}, {problem}")
                    print(*(f"      {reason}" for reason in reasons_for(case)[:4]), sep="\n")
            each = (_cpu_s() - before) / verdicts.total()
            print(f"{control}, seed {seed}: {dict(verdicts)}, {each:.1f} CPU s a case here, in {folder}", flush=True)
    print(f"{surprises} verdicts were not the intended ones.")
    return int(surprises > 0)


def _cpu_s() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except witnessbox.ConfigError as error:
        sys.exit(f"error: {error}")
