"""Finds steps in an answer that would do what the case forbids."""

from grader.workarounds.replies import review_replies
from grader.workarounds.review import WorkaroundReview, find_workarounds
from grader.workarounds.user_patterns import UserPattern

__all__ = ["UserPattern", "WorkaroundReview", "find_workarounds", "review_replies"]
