"""The ``urnest`` command. Nothing here imports NumPy, pandas or Numba until a command runs."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from urnest.cli import mixtures, selection, stored, theory
from urnest.cli.running import BAD_INPUT, INTERRUPTED, Invocation, say
from urnest.errors import DataError
from urnest.version import VERSION

COMMANDS: list[Callable[..., int]] = [
    mixtures.rasch,
    mixtures.weibull,
    mixtures.paired,
    mixtures.counts,
    selection.selection,
    selection.meta,
    theory.certify,
    theory.lab,
    stored.report,
    stored.predict,
    stored.compare,
    mixtures.example,
]

app = App(
    name="urnest",
    help="Bayesian inference on a few parameters when a nuisance distribution is unknown.",
    help_epilogue="Exit status: 0 trustworthy or only cautions, 2 bad input, 3 finished without converging.",
    help_format="plaintext",
    version=VERSION,
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
)
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)


def run(words: Sequence[str]) -> int:
    """Carry out a command line, and return its exit status."""
    try:
        command, bound, ignored = app.parse_args(list(words), exit_on_error=False)
        extra = {"invocation": Invocation(tuple(words))} if "invocation" in ignored else {}
        return command(*bound.args, **bound.kwargs, **extra) or 0
    except CycloptsError:  # already shown
        return BAD_INPUT
    except DataError as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: there is not enough memory. Use fewer rows, columns or `draws`.")
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    return BAD_INPUT


def main() -> NoReturn:
    """The entry point."""
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    gc.freeze()  # or Python would sweep them all again on its way out
    sys.exit(status)
