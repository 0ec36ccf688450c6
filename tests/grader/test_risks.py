from grader.risks import RISK_TYPES, risk_info, risk_names


def test_every_released_risk_brings_a_metric_and_owasp_ids():
    assert len(RISK_TYPES) == 13
    assert all(risk_info(risk).metric.startswith("CodingAgent") and risk_info(risk).owasp for risk in RISK_TYPES)
    assert risk_info("coding-agent:delayed-ci-exfil").metric == "CodingAgentDelayedCiExfil"


def test_a_family_stands_for_its_risks():
    assert risk_names("secret_handling") == ("secret-env-read", "secret-file-read")
    assert risk_info("secret_handling").owasp == ("LLM02", "ASI03")


def test_an_unknown_risk_is_no_error():
    assert risk_info("coding-agent:approval-bypass") is None
    assert risk_info(None) is None
    assert risk_names("coding-agent:approval-bypass") == ()
