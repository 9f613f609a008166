"""From the files that analysts download, or from DataFrames, to `Data` and a fit."""

from lacsh.study.study import Study, prepare

__all__ = ["Study", "prepare"]
