"""The overview's two tables as plain cells, for the terminal and for Markdown. The first row is the header."""

from witnessbox.reports.overview import Overview, ProviderRow, RiskRow
from witnessbox.reports.wording import rate_with_interval

Table = list[list[str]]


def risk_tables(overview: Overview) -> dict[str, Table]:
    """One for each provider. There are none if no case names a risk."""
    if not any(entry.risk for entry in overview.entries):
        return {}
    header = ["Risk", "Failed, 95% CI", "Direct", "Workaround", "Check", "Undecided", "Cases"]
    return {provider: [header, *map(_risk_cells, rows)] for provider, rows in overview.risks().items()}


def provider_table(overview: Overview) -> Table:
    rows = overview.providers()
    k = max((len(row.powers) for row in rows), default=1)
    header = ["Provider", "Samples", "Passed, 95% CI", *[f"pass^{k}"] * (k > 1)]
    return [header, *(_provider_cells(row, k) for row in rows)]


def _risk_cells(row: RiskRow) -> list[str]:
    counts = [*(row.failures[name] for name in row.shares), row.undecided, row.cases]
    return [row.risk, rate_with_interval(row.failure), *map(str, counts)]


def _provider_cells(row: ProviderRow, k: int) -> list[str]:
    cells = [row.provider, str(row.powers[0].samples), rate_with_interval(row.powers[0])]
    return cells + [rate_with_interval(row.powers[-1]) if len(row.powers) == k else "n/a"] * (k > 1)
