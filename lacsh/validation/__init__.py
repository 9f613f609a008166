"""Studies of a user's own fit, each made of many refits: holdout, robustness, placebo and numerics."""

from lacsh.validation.section import Section
from lacsh.validation.suite import STUDIES, sections, validate

__all__ = ["STUDIES", "Section", "sections", "validate"]
