"""Every size has a limit, which docs/limits.md states, and what passes it is refused before it is tried."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import lacsh
from lacsh import options
from lacsh.errors import InputError
from lacsh.model.problem import Problem
from lacsh.sources import files, workbooks

# Formats that openpyxl cannot write. Each has a small table and one more cell: at Z5000 if "near", at XFD5000
# if "stray" (IV65536 in .xls, its last), and at XFD1048576 if "corner".
WORKBOOKS = Path(__file__).parent / "workbooks"
PAGE = Path(__file__).parents[1] / "docs" / "limits.md"
QUICK = {"draws": 20, "warmup": 100, "progress": False}
UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import lacsh, numpy as np, pandas as pd
from lacsh.sources.files import read_cells

resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
if sys.platform == "linux":  # macOS does not enforce it
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 500_000_000,) * 2)
data = lacsh.datasets.world_health()
for call in sys.argv[1:]:
    try:
        eval(call)
        print("accepted")
    except lacsh.InputError as error:
        print(error)
"""


def refusals(*calls):
    """What each call says, in a process with little memory and time."""
    if sys.platform == "win32":
        pytest.skip("Windows has no resource limits")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", UNDER_A_CAP, *calls]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def fit():
    simulated = lacsh.simulate(30, 4)
    return lacsh.fit(simulated.data.replace(lower_is_better=[]), **QUICK)


def test_huge_sizes_are_refused_under_a_cap():
    expected = {
        "lacsh.fit(data, warmup=10**9)": "50,000",
        "lacsh.fit(data, sweeps=10**8, time_limit=1)": "1,000",
        "lacsh.fit(data, chains=10**7)": "128",
        "lacsh.fit(data, chains=100, sweeps=1000)": "4,000",
        "lacsh.fit(data, chains=100, warmup=50_000)": "400,000",
        "lacsh.fit(data, warmup=50_000)": "1 GB",
        "lacsh.fit(data, draws=10**400)": "1,000,000,000,000",
        "lacsh.simulate(10**9)": "250,000",
        "lacsh.fit(lacsh.Data(np.random.rand(20_000, 2), lower_is_better=[]), joint=True)": "10,000",
        "lacsh.simulate(100, 10**8)": "200",
        "lacsh.simulate(100, 5, 10**8)": "200",
        "data.replace(distances=pd.DataFrame(np.broadcast_to(1.0, (10**5,) * 2), copy=False))": "200,000,000",
    }
    for said, limit in zip(refusals(*expected), expected.values(), strict=True):
        assert f"the limit is {limit}." in said


@pytest.mark.parametrize("name", ["chains", "warmup", "thin", "sweeps", "draws", "jobs"])
def test_an_option_may_reach_its_stated_limit_but_not_pass_it(name, fit):
    option = options.OPTIONS[name]
    assert f"| `{name}` | {option.limit:,} |" in PAGE.read_text("utf-8")
    assert option.checked(name, option.limit) == option.limit
    with pytest.raises(InputError, match=f"{name} is .* the limit is {option.limit:,}"):
        lacsh.fit(fit.data, **{name: option.limit + 1})


def test_a_usual_warm_up_is_allowed_however_wide_the_draws(fit, monkeypatch):
    monkeypatch.setattr("lacsh.model.problem.WARMUP_GIGABYTES", 0)
    Problem.build(fit.data, settings=options.Settings(chains=8, warmup=2000)).within_limits()
    with pytest.raises(InputError, match="shorter warmup"):
        Problem.build(fit.data, settings=options.Settings(chains=8, warmup=2001)).within_limits()


def test_a_run_stored_beyond_a_limit_opens_and_goes_on(fit, tmp_path, monkeypatch):
    settings = replace(fit.settings, sweeps=1001, warmup=10**6)
    monkeypatch.setattr(fit, "problem", replace(fit.problem, settings=settings))
    fit.save(tmp_path)
    assert lacsh.load(tmp_path).settings == settings
    assert lacsh.resume(tmp_path, draws=25, progress=False).draws.length == 25
    again = lacsh.fit(fit.data, out=tmp_path, draws=30, sweeps=1001, warmup=10**6, jobs=2000)
    assert again.draws.length == 30
    assert again.refit().settings == options.Settings()  # as a report or a validation may start one


def test_the_limit_of_covariates_is_stated(fit):
    assert "covariates, lagged metrics | 200 |" in PAGE.read_text("utf-8")
    with pytest.raises(InputError, match="201 covariates, and the limit is 200"):
        fit.data.replace(covariates=np.zeros((30, 201)))


def test_the_sizes_that_summaries_take(fit):
    many = np.zeros(10_001)
    for call in (
        lambda: fit.dose_response(many),
        lambda: fit.dose_response_draws(many),
        lambda: fit.effect(0, many),
        lambda: fit.predict(treatment=pd.Series(many), smoothed=True),
    ):
        with pytest.raises(InputError, match="10,001, and the limit is 10,000"):
            call()
    huge = 10**30  # a count beyond what there is means all of it
    assert len(fit.probability_top(huge)) == 30
    assert len(fit.dose_response_draws(curves=huge)) == 80
    assert len(fit.residual_covariances(huge)) == 6
    assert len(fit.morans_i(huge)) == 1


def workbook(path, stray, value="x"):
    """A table on the sheet "data", and the same with a stray cell on the sheet "stray" before it."""
    book = openpyxl.Workbook()
    book.active.title = "stray"
    for sheet in (book.active, book.create_sheet("data")):
        for row in [("unit", "a", "b"), *((f"u{i}", i, i / 2) for i in range(5))]:
            sheet.append(row)
    book["stray"][stray] = value
    book["stray"][stray].number_format = "0.00"
    book.save(path)
    return path


def far_strays(folder):
    """Each workbook, and what the refusal must name."""
    made = [workbook(folder / f"{cell}.xlsx", cell) for cell in ("XFD5000", "Z1048576", "XFD1048576")]
    stored = ("stray.xls", "stray.xlsb", "stray.ods", "corner.ods")
    return {path: "sheet 'stray'" for path in made} | {WORKBOOKS / name: name for name in stored}


def test_a_far_stray_cell_is_refused_under_a_cap(tmp_path):
    expected = far_strays(tmp_path)
    said = refusals(*(f"read_cells(Path({str(path)!r}))" for path in expected))
    for message, source in zip(said, expected.values(), strict=True):
        assert f"{source} takes too much memory" in message and "stray cells" in message


@pytest.mark.parametrize("name", ["stray.xls", "stray.xlsb", "stray.ods"])
def test_loading_is_stopped_where_the_system_would_let_it_grow(name, monkeypatch):
    monkeypatch.setattr(workbooks, "LOADING_BYTES", 60_000_000)
    with pytest.raises(InputError, match="the limit is 60 MB"):
        files.read_cells(WORKBOOKS / name)


def test_harmless_stray_cells_are_no_obstacle(tmp_path):
    for path, sheet in (
        (workbook(tmp_path / "near.xlsx", "Z5000"), None),
        (workbook(tmp_path / "styled.xlsx", "XFD1048576", None), None),
        (workbook(tmp_path / "elsewhere.xlsx", "XFD5000"), "data"),
        *((WORKBOOKS / f"near.{kind}", None) for kind in ("xls", "xlsb", "ods")),
    ):
        assert files.read_cells(path, sheet).values.shape == (5, 3)


def test_a_nearly_empty_sheet_that_loads_is_refused_by_its_reach(tmp_path):
    with pytest.raises(InputError, match="row 100,000 and column 26"):
        files.read_cells(workbook(tmp_path / "book.xlsx", "Z100000"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_draws_that_pass_a_cap_on_memory_are_refused(tmp_path):
    command = [sys.executable, "-c", UNDER_A_CAP, "lacsh.fit(data, 'CAF', draws=100_000)"]
    assert (
        "more memory than there is"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    )


def test_coordinates_in_metres_are_refused():
    data = lacsh.simulate(20, 3).data
    metres = pd.DataFrame(np.random.default_rng(1).uniform(0, 6e5, (20, 2)), data.units, ["x", "y"])
    with pytest.raises(lacsh.InputError, match=r"too far for km\. If they are metres, divide"):
        lacsh.fit(data.replace(coordinates=metres, lower_is_better=[]))
