"""How ``certify`` and ``verify`` say no."""

from collections.abc import Iterable


class Refusal(Exception):
    """The command was used correctly, and the run does not hold up."""

    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = list(reasons)
        super().__init__("\n".join(self.reasons))


def refuse_if_any(reasons: Iterable[str]) -> None:
    if found := list(reasons):
        raise Refusal(found)
