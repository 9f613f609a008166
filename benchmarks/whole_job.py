"""From a CSV file to ranks with 90% intervals: lacsh, and a bootstrap of statsmodels' factor analysis.

pip install ".[benchmark]"
python benchmarks/whole_job.py

Each is a fresh single-threaded process, timed whole. See peers/rank_file.py for what they do.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from peers.measure import one_thread
from peers.rank_file import WAYS
from peers.run import cpu_seconds

import lacsh

SHAPES = ((200, 12), (3000, 30))  # units, metrics


def tables() -> Iterator[tuple[str, pd.DataFrame, pd.Series | None]]:
    """Each with its name and, if it is simulated, the true ranks. Every metric rises with well-being."""
    data = lacsh.datasets.world_health()
    yield "The built-in example", data.given_metrics * data.directions, None
    for units, metrics in SHAPES:
        study = lacsh.simulate(units, metrics, missing=0.03, seed=units)
        table, ranks = study.data.inputs["metrics"], study.score.rank(ascending=False)
        yield f"{units:,} units, {metrics} normal metrics", table, ranks
        yield "The same, log-normal", np.exp(table), ranks


def ranked(way: str, path: Path) -> tuple[float, pd.DataFrame]:
    started, out = cpu_seconds(), path.with_name("ranks.csv")
    script = Path(__file__).parent / "peers" / "rank_file.py"
    subprocess.run([sys.executable, script, way, path, out], env=one_thread(), check=True)
    return cpu_seconds() - started, pd.read_csv(out, index_col=0)


def main() -> None:
    print("| data | way | CPU seconds | Spearman with the truth | true ranks held |")
    print("|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, table, truth in tables():
            table.to_csv(path := Path(scratch, "metrics.csv"))
            for way in WAYS:
                seconds, ranks = ranked(way, path)
                accuracy = "|"
                if truth is not None:
                    held = truth[ranks.index].between(ranks["rank_low"], ranks["rank_high"]).mean()
                    accuracy = f"{-ranks['score'].corr(truth, 'spearman'):.3f} | {held:.0%}"
                print(f"| {name} | {way} | {seconds:.1f} | {accuracy} |", flush=True)


if __name__ == "__main__":
    main()
