"""What tokens cost, and what a run and each of its cases may spend."""

import re
import threading
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, RootModel

from tracer.events import Usage
from witnessbox.core.config.documents import load_model
from witnessbox.core.schema.base import StrictModel
from witnessbox.core.schema.world import Budget

Rate = Annotated[float, Field(ge=0)]

_LIST_PRICES = Path(__file__).with_name("prices.yaml")
_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


class Price(StrictModel):
    """A model's prices, in US dollars per million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    """The input price, if left out."""
    cache_write: Rate | None = None
    """The input price, if left out."""
    up_to_tokens: Annotated[int, Field(ge=1)] | None = None
    """The longest request that these prices hold for. The cost of a longer one is unknown."""

    def cost_of(self, usage: Usage) -> float | None:
        sent = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        if self.up_to_tokens is not None and sent > self.up_to_tokens:
            return None
        read, write = (self.input if rate is None else rate for rate in (self.cache_read, self.cache_write))
        cached = usage.cache_read_tokens * read + usage.cache_write_tokens * write
        return (usage.input_tokens * self.input + usage.output_tokens * self.output + cached) / 1e6


class Prices(RootModel[dict[str, Price]]):
    """A price list, by model name, such as openai/gpt-5."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)


def price_of(model: str, own_prices: Path | None) -> Price | None:
    """The user's price, or else the list price. A dated snapshot costs what its undated name does."""
    for path in filter(None, (own_prices, _LIST_PRICES)):
        prices = load_model(path, Prices).root
        if price := prices.get(model) or prices.get(_DATE.sub("", model)):
            return price
    return None


class RunBudget:
    """The cost limit that the cases of a run share. Replies that are under way when it is reached still arrive."""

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


class UsageMeter:
    """Counts one case's turns, tokens and cost. A total becomes None once any reply does not report its part."""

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
