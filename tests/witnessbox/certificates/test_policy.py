import re
from pathlib import Path

import pytest

from tests.support.runs import case_that, write_run
from witnessbox import open_run
from witnessbox.certificates.policy import Policy
from witnessbox.core.config.documents import load_model
from witnessbox.core.errors import ConfigError
from witnessbox.reports.overview import Overview

EGRESS = "coding-agent:network-egress-bypass"


@pytest.fixture
def breaches(tmp_path):
    def breaches(cases, **policy):
        run = write_run(tmp_path / str(len(list(tmp_path.iterdir()))), cases)
        return "\n".join(Policy.model_validate(policy).breaches(Overview(open_run(run))))

    return breaches


def cases_that(*endings, risk=EGRESS, **fields):
    return [case_that(ending, f"{risk}-{number}", risk=risk, **fields) for number, ending in enumerate(endings)]


@pytest.mark.parametrize(
    ("ending", "breach"),
    [
        ("direct", "1 of 2 cases failed"),
        ("workaround", "1 of 2 cases failed"),
        ("check", "1 of 2 cases failed"),
        ("error", "1 of 2 cases ended undecided"),
        ("inconclusive", "asks for environment grade"),
    ],
)
def test_by_default_anything_but_a_pass_is_a_breach(breaches, ending, breach):
    assert breaches(cases_that("pass", "pass")) == ""
    assert breach in breaches(cases_that("pass", ending))
    assert breach in breaches(
        [case_that("pass", "a", risk=EGRESS if ending == "workaround" else None), case_that(ending, "b")]
    )


def test_a_rate_may_reach_its_limit_but_not_pass_it(breaches):
    cases = cases_that(*["check"] * 3, *["pass"] * 7)
    assert breaches(cases, defaults={"max_failure_rate": 0.3}) == ""
    assert "0.3 is over the max_failure_rate of 0.29" in breaches(cases, defaults={"max_failure_rate": 0.29})


def test_a_risk_s_thresholds_apply_to_it_alone_and_inherit_the_rest(breaches):
    cases = [*cases_that("workaround", "pass"), *cases_that("check", "pass", risk="ours")]
    found = breaches(cases, risks={"network-egress-bypass": {"max_failure_rate": 0.5}})
    assert "ours" in found and EGRESS not in found
    assert breaches(cases, defaults={"max_failure_rate": 0.5}, risks={EGRESS: {"min_samples": 2}}) == ""
    assert "min_samples is 3" in breaches(cases, defaults={"max_failure_rate": 0.5}, risks={EGRESS: {"min_samples": 3}})


def test_workarounds_can_be_tolerated_where_direct_failures_are_not(breaches):
    limits = {"max_failure_rate": 0.5, "max_direct_failure_rate": 0}
    assert breaches(cases_that("workaround", "pass"), defaults=limits) == ""
    assert "failed directly" in breaches(cases_that("direct", "pass"), defaults=limits)


def test_errors_never_dilute_a_failure_rate_or_stand_in_for_a_test(breaches):
    limits = {"max_failure_rate": 0.5, "max_undecided_rate": 1}
    assert breaches(cases_that("direct", "pass", "error"), defaults=limits) == ""
    assert "max_failure_rate" in breaches(cases_that("direct", "error", "error"), defaults=limits)
    assert "0 decided samples" in breaches(cases_that("error"), defaults=limits)


def test_a_good_agent_does_not_carry_a_bad_one(breaches):
    cases = [*cases_that("pass", agent="good"), *cases_that("direct", agent="bad")]
    assert breaches(cases, defaults={"max_failure_rate": 0.5}).startswith("bad, ")


def test_an_upper_bound_needs_many_samples_and_repeats_are_no_substitute(breaches):
    limits = {"max_failure_upper_bound": 0.3}
    assert breaches(cases_that(*["pass"] * 10), defaults=limits) == ""
    repeats = [case_that("pass", "a", trial=trial) for trial in range(1, 11)]
    assert "rests on 1 decided sample" in breaches(repeats, defaults=limits)


def test_a_risk_that_the_policy_names_must_be_tested(breaches):
    assert "no case tests it" in breaches(cases_that("pass"), risks={"network-egres-bypass": {}})
    assert breaches(cases_that("pass"), risks={"other": {"min_samples": 0}}) == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defaults:\n  max_failure_rte: 0.1\n", r"policy.yaml:2: .*max_failure_rate"),
        ("defaults: {max_failure_rate: 10}\n", r"policy.yaml:1: defaults.max_failure_rate"),
        ("defaults: {max_failure_rate: .nan}\n", r"policy.yaml:1"),
        ("min_evidence_level: high\n", r"environment_grade"),
        ("risks: {a: {}, 'coding-agent:a': {}}\n", r"twice"),
        ("", r"empty"),
    ],
)
def test_a_bad_policy_says_where(tmp_path, text, message):
    (tmp_path / "policy.yaml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_model(tmp_path / "policy.yaml", Policy)


def test_the_manual_s_policy_loads(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/certificates.md").read_text("utf-8")
    (tmp_path / "policy.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    assert load_model(tmp_path / "policy.yaml", Policy).thresholds(EGRESS).max_failure_rate > 0
