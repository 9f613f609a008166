"""Python runs this as it starts, if a seed shift has put this folder on PYTHONPATH. See ../seeds.py."""

import os

import seeds

seeds.install(int(os.environ[seeds.VARIABLE]))
