"""Runs over time and on disk: the loop, its goal, stopping, and the stored format."""
