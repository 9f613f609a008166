"""CPU seconds from a finished fit to its changes and all its paths: python benchmarks/paths.py"""

import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

import lacsh

sys.path.append(str(Path(__file__).with_name("accuracy")))
from panels import Design, make

with threadpool_limits(1):
    for units, years in ((200, 30), (3000, 20), (10_000, 20)):
        for gaps in (False, True):
            data, _ = make(Design(units, 15, years, gaps=gaps), seed=1)
            fit = lacsh.fit(data, draws=500, jobs=1, progress=False)
            fit.ranking()
            start = time.process_time()
            fit.change()
            fit.paths()
            print(f"{units:,} units, {years} years, gaps={gaps}: {time.process_time() - start:.2f} s")
