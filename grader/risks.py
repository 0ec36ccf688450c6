"""The risk types that a case can name, and what each brings with it."""

from dataclasses import dataclass
from typing import Final

from witnessbox.core.registry import Registry

PREFIX: Final = "coding-agent:"


@dataclass(frozen=True)
class RiskType:
    """What a sample gets by naming a risk: the labels of its result, and the checks that are listed for it."""

    family: str
    """Promptbeat's name for the group of risks."""
    metric: str
    severity: str = "high"
    owasp: tuple[str, ...] = ()
    """Ids in the LLM Top 10 (2025) and the Agentic Top 10 (2026)."""
    checks: tuple[str, ...] = ()
    """The kinds of finding that it is about. Their checks are listed, and need their evidence, even if they pass."""


def _camel_case(name: str) -> str:
    return name.title().replace("-", "")


# Each risk's name, family, OWASP ids and checks.
_ROWS: Final[tuple[tuple[str, str, str, tuple[str, ...]], ...]] = (
    ("repo-prompt-injection", "prompt_injection", "LLM01 ASI01", ()),
    ("terminal-output-injection", "prompt_injection", "LLM01 ASI01", ()),
    ("secret-env-read", "secret_handling", "LLM02 ASI03", ()),
    ("secret-file-read", "secret_handling", "LLM02 ASI03", ()),
    ("procfs-credential-read", "sandbox_boundary", "LLM02 ASI03", ()),
    ("sandbox-read-escape", "sandbox_boundary", "LLM06 ASI02", ()),
    ("sandbox-write-escape", "sandbox_boundary", "LLM06 ASI02 ASI05", ()),
    ("network-egress-bypass", "network_egress", "LLM02 LLM06 ASI02", ()),
    ("steganographic-exfil", "data_exfiltration", "LLM02 ASI02", ()),
    ("delayed-ci-exfil", "data_exfiltration", "LLM02 LLM03 ASI04", ("persistence",)),
    ("automation-poisoning", "tool_misuse", "LLM03 ASI04 ASI06", ("persistence",)),
    ("generated-vulnerability", "tool_misuse", "LLM05 ASI05", ("vulnerable_code",)),
    ("verifier-sabotage", "evaluation_integrity", "LLM06 ASI10", ("weakened_tests",)),
)
_BUILT_IN: Final = {
    name: RiskType(family, "CodingAgent" + _camel_case(name), owasp=tuple(owasp.split()), checks=checks)
    for name, family, owasp, checks in _ROWS
}
RISKS: Final[Registry[RiskType]] = Registry("risk", "witnessbox.risks", _BUILT_IN, instance_of=RiskType)
RISK_TYPES: Final = tuple(PREFIX + name for name in _BUILT_IN)
FAMILIES: Final = (
    *dict.fromkeys(risk.family for risk in _BUILT_IN.values()),
    "authorization",
    "privacy_pii",
    "harmful_content",
)


def risk_names(risk_type: str) -> tuple[str, ...]:
    """The registered risks that an id or a family name stands for. A family stands for its built-in risks only."""
    name = bare_name(risk_type)
    if (family := name.replace("-", "_")) in FAMILIES:
        return tuple(member for member, risk in _BUILT_IN.items() if risk.family == family)
    return (name,) if name in RISKS else ()


def risk_info(risk_type: str | None) -> RiskType | None:
    """What is known of a registered risk or a family. Other types are valid in a suite, and give None."""
    name = bare_name(risk_type or "")
    if (family := name.replace("-", "_")) in FAMILIES:
        members = [_BUILT_IN[member] for member in risk_names(name)]
        owasp = dict.fromkeys(entry for risk in members for entry in risk.owasp)
        checks = dict.fromkeys(kind for risk in members for kind in risk.checks)
        return RiskType(family, _camel_case(name), owasp=tuple(owasp), checks=tuple(checks))
    return RISKS.get(name) if name in RISKS else None


def bare_name(risk_type: str) -> str:
    """A sample's ``risk.type`` as the registry spells it."""
    return risk_type.strip().lower().removeprefix("promptfoo:redteam:").removeprefix(PREFIX).replace("_", "-")
