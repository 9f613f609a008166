"""Functions from draws to labelled tables."""
