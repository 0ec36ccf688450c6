"""What a run is likely to cost, from its first few cases."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from witnessbox.runs.plan import PlannedCase

_ENOUGH_CASES = 3


class CostForecast:
    """Speaks once, when a few cases of each target have a known cost. Safe to share between threads."""

    def __init__(self, to_do: Iterable[PlannedCase]) -> None:
        self._planned = Counter(case.target for case in to_do)
        self._costs: dict[int, list[float]] = defaultdict(list)
        self._has_spoken = False
        self._lock = threading.Lock()

    def add(self, case: PlannedCase, cost_usd: float) -> str | None:
        with self._lock:
            self._costs[case.target].append(cost_usd)
            is_early = any(len(self._costs[target]) < min(n, _ENOUGH_CASES) for target, n in self._planned.items())
            costs = [cost for costs in self._costs.values() for cost in costs]
            if self._has_spoken or is_early or not any(costs) or len(costs) == self._planned.total():
                return None
            self._has_spoken = True
            total = sum(fmean(self._costs[target]) * count for target, count in self._planned.items())
        return (
            f"{len(costs)} cases have cost {_dollars(sum(costs))}, so these {self._planned.total()} "
            f"are likely to cost about {_dollars(total)}, without any judge."
        )


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.2g}"
