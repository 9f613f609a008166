"""Validating a user's own fit by many refits: holdout, robustness, placebo and numerics."""

from lacsh.report.findings import Findings
from lacsh.validation.suite import sections, validate

__all__ = ["Findings", "sections", "validate"]
