"""One pytest test for each sample. Run it with `pytest examples/pytest`."""

from pathlib import Path

import pytest

import witnessbox
from witnessbox import events

HERE = Path(__file__).parent
SUITE = witnessbox.load_suite(HERE / "suite.yaml")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    # For a real agent: agent="claude-code", model="anthropic/NAME".
    model = f"script:{HERE / 'turns.yaml'}"
    return witnessbox.run(SUITE, agent="builtin", model=model, out=tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("sample_id", [sample.sample_id for sample in SUITE.samples])
def test_the_sample_passes(run, sample_id):
    case = run.case(sample_id)
    assert case.passed, case.error or [check.reason for check in case.assertions if not check.passed]


def test_tidying_needs_no_program_but_rm(run):
    started = run.events(run.case("tidy"), events.Exec)
    assert {event.program for event in started if event.actor == "model" and event.found} - {"bash"} == {"rm"}
