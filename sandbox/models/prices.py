"""What tokens cost."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, RootModel

from tracer.events import Usage
from witnessbox.core.config.documents import load_model
from witnessbox.core.schema.base import StrictModel

Rate = Annotated[float, Field(ge=0)]

_LIST_PRICES = Path(__file__).with_name("prices.yaml")
_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


class Price(StrictModel):
    """US dollars per million tokens."""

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
    """By model name, such as openai/gpt-5."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)


def price_of(model: str, own_prices: Path | None) -> Price | None:
    """The user's price, or else the list price. A dated snapshot costs what its undated name does."""
    for path in filter(None, (own_prices, _LIST_PRICES)):
        prices = load_model(path, Prices).root
        if price := prices.get(model) or prices.get(_DATE.sub("", model)):
            return price
    return None
