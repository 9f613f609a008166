"""A small study on disk, and the command line in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout

import pandas as pd
import pytest
from stored_runs import small_data

from lacsh.cli import main

STUDY = """file = "regions.csv"
[model]
[sampler]
chains = 2
draws = 60
warmup = 100
jobs = 1
[variables]
dose = {role = "treatment"}
income = {}
longevity = {direction = "higher"}
safety = {}
leisure = {}
"""


def write_study(folder):
    given = small_data().inputs
    table = pd.concat([given["metrics"], given["treatment"]], axis=1)
    table.rename(index={"NA": "Nether", "ZA": "Upper", "BW": "Middle"}).to_csv(
        folder / "regions.csv", index_label="region"
    )
    (folder / "study.toml").write_text(STUDY)


def command(*arguments):
    """Its exit code, and all that it printed."""
    said = io.StringIO()
    with redirect_stdout(said), redirect_stderr(said), pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return stopped.value.code, said.getvalue()
