"""The contenders, each with the best settings that a search over form, metric, depth and acceptance found."""

from importlib.util import find_spec

from peers.run import Tuning

CONTENDERS = {
    "lacsh": Tuning("lacsh", warmup=0),
    "numpyro": Tuning("numpyro", metric="dense", accept=0.65, depth=3),
    "nutpie": Tuning("nutpie", metric="low_rank", warmup=300, accept=0.7, depth=3),
    "stan": Tuning("stan", metric="dense_e", depth=4),
    "stan-direct": Tuning("stan", "direct", "diag_e", warmup=40, chains=1, cap=65),  # a second per draw
    "paper-gibbs": Tuning("lacsh", "gibbs", warmup=0, draws=2500, cap=30),
    "numpyro-laplace": Tuning("numpyro", metric="laplace", warmup=10, accept=0.7, depth=2, draws=220),
    "numpyro-expert": Tuning("numpyro", "expert", "diag"),
    "nutpie-expert": Tuning("nutpie", "expert", "diag"),
    "stan-expert": Tuning("stan", "expert", "diag_e"),
}
MANY_UNITS = 500  # from here an ordinary warm-up takes longer than the whole of numpyro-laplace


def usual_contenders(units: int) -> list[str]:
    """Each library at its best, the printed model and the paper's algorithm; with many units, one peer."""
    if units >= MANY_UNITS:
        return ["lacsh", "numpyro-laplace"]
    return ["lacsh", "numpyro", "nutpie", "stan", "stan-direct", "paper-gibbs"]


def stan_version() -> str | None:
    if not find_spec("cmdstanpy"):
        return None
    import cmdstanpy

    return ".".join(map(str, cmdstanpy.cmdstan_version() or ())) or None


def installed(library: str) -> bool:
    return bool(stan_version() if library == "stan" else find_spec(library))
