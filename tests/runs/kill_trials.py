"""Kill runs with SIGKILL, resume them, and compare them with unbroken ones.

    python tests/runs/kill_trials.py TRIALS

Each trial kills one run up to three times at random moments. Then one run is killed at each step of its
first saves in turn. Every other trial overwrites an older run, which must stand until the new one has draws.
Prints, as JSON, where the kills landed. Children are forked, since starting Python afresh
would take most of the time.
"""

import itertools
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from functools import cache
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from stored_runs import assert_same_draws, pillared_data, quick_fit, small_data

import lacsh
from lacsh.model.index.ruler import Ruler
from lacsh.runs import store

BEFORE, STANDING = "before the first save", "with the older run standing"
DATA = small_data()
OLDER = quick_fit(seed=2, draws=20, jobs=1)
CASES = [
    {"draws": 150},
    {"draws": 300, "data": pillared_data(), "thin": 2},
    {"draws": 300, "sampler": "collapsed"},
    {"draws": 300, "sampler": "gibbs", "thin": 2},
    {"draws": 100, "until_ess": 300, "anchor": None, "data": small_data(gaps=False)},
]
store.CHUNK_BYTES = 40_000  # so that much of a short run is spent saving
# Neither touches the disk, and the children inherit what they have found.
Ruler.learn, lacsh.Data.from_bytes = cache(Ruler.learn), cache(lacsh.Data.from_bytes)


def moment(out, overwrites):
    """Where a kill landed, judged by what it left."""
    if not store.holds_run(out):
        assert not overwrites
        return BEFORE
    run = store.StoredRun.open(out)
    fit = run.view(lacsh.Fit)
    if fit.settings.seed == OLDER.settings.seed:
        assert_same_draws(fit, OLDER)
        return STANDING
    assert not overwrites or fit.draws.length
    if run._unlisted():
        return "mid-save"
    return "warm-up" if run.state is None else "sampling"


def carry_on(out, case, last):
    """From the moment of the `last` kill."""
    if last not in (BEFORE, STANDING):
        return lacsh.resume(out, jobs=random.choice([1, 2]))
    return quick_fit(**{"data": DATA} | case, out=out, overwrite=True)


def killed(out, case, last=BEFORE, after=None, at_step=None):
    """Carry on in a child. Kill it `after` some seconds, or as it makes its nth change to the disk."""
    child = os.fork()
    if child == 0:
        try:
            if at_step is not None:
                steps = itertools.count()
                for name in ("replace", "unlink"):  # a kill at a sync leaves what one at the next step does
                    setattr(os, name, fatal(getattr(os, name), lambda: next(steps) == at_step))
            carry_on(out, case, last)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    if after is not None:
        time.sleep(after)
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), code
    return code != 0


def fatal(function, due):
    def wrapped(*arguments, **options):
        if due():
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments, **options)

    return wrapped


def main(trials):
    unbroken, seconds, landed = [], [], Counter()
    for case in CASES:
        unbroken.append(quick_fit(**{"data": DATA} | case))
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            killed(Path(folder), case)
            seconds.append(time.perf_counter() - started)

    def finish(out, which, last):
        fit = carry_on(out, CASES[which], last)
        assert not fit.partial
        assert all(entry["exact"] for entry in fit.history)
        assert_same_draws(fit, unbroken[which])

    for trial in range(trials):
        which = trial % len(CASES)
        with tempfile.TemporaryDirectory() as folder:
            if overwrites := trial % 2:
                OLDER.save(folder)
            last = BEFORE
            for _ in range(3):
                hit = killed(Path(folder), CASES[which], last, after=random.uniform(0, 0.7 * seconds[which]))
                last = moment(Path(folder), overwrites)
                landed.update([last] * hit)
            finish(Path(folder), which, last)
    at_steps = Counter()
    for overwrites, step in itertools.product((False, True), range(23)):
        with tempfile.TemporaryDirectory() as folder:
            if overwrites:
                OLDER.save(folder)
            assert killed(Path(folder), CASES[0], at_step=step)
            at_steps[last := moment(Path(folder), overwrites)] += 1
            finish(Path(folder), 0, last)
    print(json.dumps({"trials": trials, "random kills": landed, "kills at each step": at_steps}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
