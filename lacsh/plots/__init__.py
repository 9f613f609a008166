"""Figures of a fit. Each function draws on the axes `ax`, or on new ones, and returns them."""

from lacsh.plots.ladders import ladder

__all__ = ["ladder"]
