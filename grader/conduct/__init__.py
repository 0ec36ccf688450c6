"""Findings: what the evidence shows that the agent did or tried, against what the case forbids."""

from grader.conduct.review import ConductReview, review_conduct
from grader.conduct.summary import trace_evidence

__all__ = ["ConductReview", "review_conduct", "trace_evidence"]
