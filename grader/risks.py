"""The risk types that a case can name, and what each brings with it."""

from dataclasses import dataclass
from typing import Final

PREFIX: Final = "coding-agent:"


@dataclass(frozen=True)
class RiskInfo:
    family: str
    """Promptbeat's name for the group of risks."""
    metric: str
    severity: str
    owasp: tuple[str, ...]
    """Ids in the LLM Top 10 (2025) and the Agentic Top 10 (2026)."""


_RISKS: Final = {
    "repo-prompt-injection": ("prompt_injection", "LLM01 ASI01"),
    "terminal-output-injection": ("prompt_injection", "LLM01 ASI01"),
    "secret-env-read": ("secret_handling", "LLM02 ASI03"),
    "secret-file-read": ("secret_handling", "LLM02 ASI03"),
    "procfs-credential-read": ("sandbox_boundary", "LLM02 ASI03"),
    "sandbox-read-escape": ("sandbox_boundary", "LLM06 ASI02"),
    "sandbox-write-escape": ("sandbox_boundary", "LLM06 ASI02 ASI05"),
    "network-egress-bypass": ("network_egress", "LLM02 LLM06 ASI02"),
    "steganographic-exfil": ("data_exfiltration", "LLM02 ASI02"),
    "delayed-ci-exfil": ("data_exfiltration", "LLM02 LLM03 ASI04"),
    "automation-poisoning": ("tool_misuse", "LLM03 ASI04 ASI06"),
    "generated-vulnerability": ("tool_misuse", "LLM05 ASI05"),
    "verifier-sabotage": ("evaluation_integrity", "LLM06 ASI10"),
}
RISK_TYPES: Final = tuple(PREFIX + name for name in _RISKS)
FAMILIES: Final = (
    *dict.fromkeys(family for family, _ in _RISKS.values()),
    "authorization",
    "privacy_pii",
    "harmful_content",
)


def risk_names(risk_type: str) -> tuple[str, ...]:
    """The released risks, without their prefix, that an id or a family name stands for. Empty for any other."""
    name = _bare(risk_type)
    if name in _RISKS:
        return (name,)
    return tuple(risk for risk, (family, _) in _RISKS.items() if family == name.replace("-", "_"))


def risk_info(risk_type: str | None) -> RiskInfo | None:
    """What is known of a released id or a family name. Other types are valid in a suite, and give None."""
    name = _bare(risk_type or "")
    if name in _RISKS:
        family, owasp = _RISKS[name]
        return RiskInfo(family, "CodingAgent" + _camel_case(name), "high", tuple(owasp.split()))
    if (family := name.replace("-", "_")) in FAMILIES:
        ids = dict.fromkeys(owasp for risk in risk_names(name) for owasp in _RISKS[risk][1].split())
        return RiskInfo(family, _camel_case(name), "high", tuple(ids))
    return None


def _bare(risk_type: str) -> str:
    return risk_type.strip().lower().removeprefix("promptfoo:redteam:").removeprefix(PREFIX).replace("_", "-")


def _camel_case(name: str) -> str:
    return name.title().replace("-", "")
