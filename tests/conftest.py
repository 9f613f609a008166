import gc
import os
import signal
from functools import cache

import pytest

# Test processes already fill the cores, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs in parallel. Tests that are named on the command line start at once, unshared."""
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else min(os.cpu_count() or 1, 4)


def pytest_addoption(parser):
    parser.addoption("--seed-shift", type=int, default=0, metavar="N", help="turn every seed into another")


@pytest.hookimpl(tryfirst=True)  # before hypothesis reads its seed
def pytest_configure(config):
    import seeds  # it loads NumPy, which must wait for the limit on threads

    if (shift := config.option.seed_shift) < 0:
        raise pytest.UsageError("--seed-shift must be zero or more.")
    seeds.install(shift)
    if config.getoption("hypothesis_seed", None) is None:
        config.option.hypothesis_seed = shift


def pytest_collection_finish():
    """Or a twentieth of the time goes on searching the imported modules for garbage."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_report_header(config):
    return f"seed shift: {config.option.seed_shift}"


@pytest.fixture
def no_caveats(monkeypatch):
    """For tests of many short fits. The diagnostics behind a table's caveats cost as much as such a fit."""
    monkeypatch.setattr("lacsh.Fit.caveats", ())


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests of a report's files, not of what they show. Rendering is half of a small report's cost."""
    monkeypatch.setattr("lacsh.plots.style.svg", lambda figure: "<svg></svg>")


@pytest.fixture
def unwritten_reports(monkeypatch):
    """For tests of commands. It lists the draws and the folder of each report that they ask for."""
    asked = []
    monkeypatch.setattr("lacsh.report._chapters", lambda fit: [])
    monkeypatch.setattr(
        "lacsh.cli.results.publish", lambda page, out: asked.append((page.fit.draws.length, out))
    )
    return asked


@pytest.fixture(scope="module")
def shared_rulers():
    """For tests of runs, which fit the same `Data` many times. Its ruler costs as much as a short fit."""
    from lacsh.model.index.ruler import Ruler

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ruler, "learn", cache(Ruler.learn))
        yield


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell starts background jobs with it ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `lacsh` in an empty folder. Returns what it printed, or its error if a `code` is expected."""
    from lacsh.cli import main

    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stopped.value.code == code, printed.err
        return printed.err if code else printed.out

    return command
