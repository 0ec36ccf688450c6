"""Follows planted secrets through encodings, and masks them in reports."""

from grader.secrets.masking import masker

__all__ = ["masker"]
