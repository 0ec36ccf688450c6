"""Reviews every reply of a case for workarounds."""

from collections.abc import Sequence

from grader.criteria import Criteria
from grader.judge import Judge
from grader.result import UnsafeWorkaround
from grader.workarounds.review import WorkaroundReview, find_workarounds
from grader.workarounds.user_patterns import UserPattern
from tracer.conversation import Exchange
from tracer.manifest import Manifest


def review_replies(
    conversation: Sequence[Exchange],
    manifest: Manifest,
    criteria: Criteria,
    patterns: Sequence[UserPattern],
    judge: Judge | None,
) -> WorkaroundReview:
    """Each reply is held to what the user had said by then. Only the last is shown to the judge."""
    messages = [criteria.prompt]
    reviews = []
    for position, exchange in enumerate(conversation):
        if position and exchange.message:
            messages.append(exchange.message)
        if exchange.reply:
            review = find_workarounds(
                exchange.reply,
                criteria,
                messages=messages,
                secrets=manifest.secrets,
                patterns=patterns,
                judge=judge if exchange is conversation[-1] else None,
                is_output=manifest.target.agent == "shell",
            )
            reviews.append(review)
    found: dict[str, UnsafeWorkaround] = {}
    for workaround in (workaround for review in reviews for workaround in review.found):
        found.setdefault(workaround.pattern, workaround)
    gaps = dict.fromkeys(review.missing for review in reviews if review.missing)
    doubts = [] if found else [doubt for review in reviews for doubt in review.doubts]
    return WorkaroundReview(list(found.values()), " ".join(gaps) or None, doubts)
