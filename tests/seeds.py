"""`pytest --seed-shift N` turns every seed into another, to show up a test that passes by luck.

The library and the tests take all their randomness through `np.random.default_rng` and
`np.random.SeedSequence`, so replacing those two is enough. Equal seeds still give equal streams.
"""

import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np

VARIABLE = "LACSH_TEST_SEED_SHIFT"
_default_rng, _SeedSequence = np.random.default_rng, np.random.SeedSequence
_shift = 0


def _shifted(seed):
    """Whole numbers get the shift put before them. Generators, sequences of streams and None pass through."""
    if _shift and isinstance(seed, int | np.integer | list | tuple):
        return [_shift, *(seed if isinstance(seed, list | tuple) else [seed])]
    return seed


class SeedSequence(_SeedSequence):
    def __init__(self, entropy=None, **options):
        super().__init__(_shifted(entropy), **options)


def default_rng(seed=None):
    return _default_rng(_shifted(seed))


def install(shift):
    """Shift the seeds of this process, and through startup/sitecustomize.py of every one that it starts."""
    global _shift
    _shift, here = shift, Path(__file__).parent
    np.random.default_rng, np.random.SeedSequence = default_rng, SeedSequence
    if shift and os.environ.get(VARIABLE) != str(shift):
        paths = [str(here / "startup"), str(here), os.environ.get("PYTHONPATH")]
        os.environ.update({VARIABLE: str(shift), "PYTHONPATH": os.pathsep.join(filter(None, paths))})


@contextmanager
def shifted_by(shift):
    """Another shift for a while, in this process alone."""
    global _shift
    before, _shift = _shift, shift
    try:
        yield
    finally:
        _shift = before


def specimen():
    """For building, but never fitting, a data set whose needed property no construction guarantees."""
    return shifted_by(0)
