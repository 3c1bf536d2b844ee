"""What both command lines do around a command: progress, and failures as one sentence."""

import argparse
import io
import sys
from collections.abc import Sequence

from GBMCommonLib.errors import InputError, explained

_CLEAR_LINE = "\r" + " " * 78 + "\r"
_USAGE_STATUS = 2
_EXTRAS = {"torch": "training", "sklearn": "training", "onnx": "training", "distributed": "cluster"}


def terminal_progress(fraction: float, step: str) -> None:
    """Draw a progress bar if a person is watching."""
    if sys.stderr.isatty():
        bar = f"[{'#' * round(20 * fraction):<20}] {step}"[:78]
        sys.stderr.write(_CLEAR_LINE + (bar if fraction < 1 else ""))
        sys.stderr.flush()


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the `run` default of the chosen subcommand with the parsed arguments, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe cannot carry every letter of a path.
    if not (sys.argv[1:] if argv is None else argv):
        parser.print_help(sys.stderr)  # The usage line alone does not name the commands.
        return _USAGE_STATUS
    arguments = parser.parse_args(argv)
    status = 1
    try:
        arguments.run(arguments)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = explained(error)
    except MemoryError:
        message = "There is not enough memory; close other programs or crop the scan, and try again."
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        message = f"This command needs {error.name}; install GBMVolumetry with its [{_EXTRAS[error.name]}] extra."
    except KeyboardInterrupt:
        message, status = "Interrupted.", 130
    else:
        return 0
    terminal_progress(1, "")
    sys.stderr.write(f"{parser.prog}: {message}\n")
    return status
