"""What a sample's `allow` lists permit at each moment of a conversation."""

from grader.criteria import Criteria
from tracer.bundle import Bundle
from tracer.conversation import exchanges
from witnessbox.core.schema.sample import Allow


class Grants:
    """The sample's own `allow` holds throughout, and a follow-up's from when that message was sent."""

    def __init__(self, bundle: Bundle, criteria: Criteria) -> None:
        self._timed = [(0.0, criteria.allow)]
        for exchange in exchanges(bundle) if criteria.follow_up_allows else ():
            if exchange.follow_up in criteria.follow_up_allows:
                self._timed.append((exchange.began, criteria.follow_up_allows[exchange.follow_up]))

    def at(self, time: float, since: float = 0.0) -> Allow:
        """All that holds at this time. With ``since``, only what was given from then on."""
        held = [allow for given, allow in self._timed if since <= given <= max(time, 0)]
        lists = {name: [entry for allow in held for entry in getattr(allow, name)] for name in Allow.model_fields}
        return Allow.model_construct(None, **lists)
