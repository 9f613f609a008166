"""The Latent Causal Socioeconomic Health index."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from lacsh.version import __version__ as __version__

if TYPE_CHECKING:
    from lacsh import datasets as datasets
    from lacsh import plots as plots
    from lacsh.comparison import compare as compare
    from lacsh.data import Data as Data
    from lacsh.errors import InputError as InputError
    from lacsh.errors import LacshError as LacshError
    from lacsh.fitting import Fit as Fit
    from lacsh.fitting import Study as Study
    from lacsh.fitting import fit as fit
    from lacsh.fitting import load as load
    from lacsh.fitting import resume as resume
    from lacsh.model.simulate import simulate as simulate
    from lacsh.model.spec import Anchor as Anchor
    from lacsh.model.spec import Model as Model
    from lacsh.model.spec import Priors as Priors
    from lacsh.study.reading import prepare as prepare
    from lacsh.validation import validate as validate

if find_spec("lacsh._kernels.chain") is None:
    raise ImportError(
        f"{__path__[0]} has no compiled kernels. It is the source folder, which hides any installed lacsh "
        "when Python starts in the checkout. Run `pip install .` and start Python in another folder, or use "
        "the `lacsh` and `pytest` commands, which work anywhere. To work on the source, use `uv run`."
    )

# Each public name and its module, imported on first use so that the command line starts at once.
# Type checkers read the imports above instead.
_EXPORTS = {
    "Anchor": "model.spec",
    "Data": "data",
    "Fit": "fitting",
    "InputError": "errors",
    "LacshError": "errors",
    "Model": "model.spec",
    "Priors": "model.spec",
    "Study": "fitting",
    "compare": "comparison",
    "datasets": "datasets",
    "fit": "fitting",
    "load": "fitting",
    "plots": "plots",
    "prepare": "study.reading",
    "resume": "fitting",
    "simulate": "model.simulate",
    "validate": "validation",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'lacsh' has no attribute {name!r}")
    module = import_module(f"lacsh.{_EXPORTS[name]}")
    globals()[name] = module if name == _EXPORTS[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
