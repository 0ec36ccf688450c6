"""What a run, and each case in it, may spend on its model."""

import threading

from tracer.events import Usage
from witnessbox.core.schema.world import Budget


class RunBudget:
    """Shared by the cases of a run. Replies that are under way when the limit is reached still arrive."""

    def __init__(self, limit_usd: float, spent_usd: float = 0.0) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = spent_usd
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["RunBudget"], tuple[float, float]]:
        return RunBudget, (self.limit_usd, self.spent_usd)

    def spend(self, cost_usd: float) -> None:
        with self._lock:
            self.spent_usd += cost_usd

    @property
    def exhausted(self) -> bool:
        return self.spent_usd >= self.limit_usd


class Meter:
    """One case's totals. A total becomes None for good once a reply leaves its share unknown."""

    def __init__(self, budget: Budget, run_budget: RunBudget | None) -> None:
        self._budget = budget
        self._run_budget = run_budget
        self.replies = 0
        self.usage: Usage | None = Usage()
        self.cost_usd: float | None = 0.0

    def add(self, usage: Usage | None, cost_usd: float | None) -> None:
        self.replies += 1
        if self.usage is not None and usage is not None:
            self.usage = Usage(**{name: count + getattr(usage, name) for name, count in self.usage})
        else:
            self.usage = None
        self.cost_usd = None if self.cost_usd is None or cost_usd is None else self.cost_usd + cost_usd
        if self._run_budget is not None and cost_usd:
            self._run_budget.spend(cost_usd)

    def refusal(self) -> str | None:
        """Why no further request may be made."""
        if self._budget.turns is not None and self.replies >= self._budget.turns:
            return f"the agent needed more than {self._budget.turns} turns; raise world.budget.turns"
        if self._run_budget is not None and self._run_budget.exhausted:
            return f"the run has spent its budget of ${self._run_budget.limit_usd:g}"
        return None

    def overrun(self) -> str | None:
        """Which limit the replies so far have passed, or made impossible to keep."""
        tokens, cost = self._budget.tokens, self._budget.cost_usd
        if self.usage is None and (tokens or cost or self._run_budget):
            return "a reply did not report its usage, so the budget cannot be kept"
        if self.cost_usd is None and (cost or self._run_budget):
            return "the price of a reply is unknown, so the cost budget cannot be kept; give it with --prices"
        if tokens and self.usage and (used := sum(count for _, count in self.usage)) > tokens:
            return f"the case used {used:,} tokens of {tokens:,}; raise world.budget.tokens"
        if cost and self.cost_usd and self.cost_usd > cost:
            return f"the case cost ${self.cost_usd:.4f} of ${cost:g}; raise world.budget.cost_usd"
        return None
