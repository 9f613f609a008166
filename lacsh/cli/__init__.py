"""The `lacsh` command. Each subcommand is the function of its name in the module of its name."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from lacsh.cli.terminal import complain
from lacsh.errors import LacshError
from lacsh.version import __version__

# In the order of --help. These modules import NumPy and the rest only once their command runs.
COMMANDS = (
    "example",
    "download",
    "init",
    "check",
    "fit",
    "resume",
    "status",
    "report",
    "update",
    "compare",
    "validate",
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"lacsh.cli.{_name}"), _name))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"lacsh {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Rank countries on a latent well-being index, and estimate what a policy does to it.

    Start with `lacsh example`. For your own files: init, check, then fit.
    """


def _terminate(number: int, frame: object) -> None:
    """By an exception, so that a report in hand is undone, and process 1 ends like any other."""
    sys.exit(128 + number)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 1 for a problem that the user can mend, 2 for bad usage, or 128 plus a signal's number."""
    if arguments is None:  # a process of our own, a tenth of which would go on searching modules for garbage
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGTERM, _terminate)
        # Read as NumPy loads. By default OpenBLAS's idle threads spin for a while after every product.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the terminal cannot show must not end a run
    try:
        app(arguments, prog_name="lacsh")
    except LacshError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(1)
    except MemoryError:
        complain("There is not enough memory. Try fewer units, metrics or draws.")
        sys.exit(1)
