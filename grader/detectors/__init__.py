"""Findings: what the evidence shows that the agent did or tried, against what the case forbids."""

from grader.detectors.review import ConductReview, review_conduct
from grader.detectors.summary import trace_evidence

__all__ = ["ConductReview", "review_conduct", "trace_evidence"]
