"""Signs a run that meets a policy, and checks such a signature."""

from collections.abc import Iterable


class Refusal(Exception):
    """The reasons why a run cannot be certified or does not verify. It is no error of usage."""

    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = list(reasons)
        super().__init__("\n".join(self.reasons))


def refuse_if_any(reasons: Iterable[str]) -> None:
    if found := list(reasons):
        raise Refusal(found)
