"""Tasks for the tests of the worker."""

import os
import tempfile
import time

from GBMCommonLib.errors import InputError


def count_calls(calls, progress):
    print("Libraries print; that must not reach the pipe.", flush=True)
    calls.append(os.getpid())
    return calls


def run_forever(folder, progress):
    with tempfile.TemporaryDirectory(dir=folder):
        while True:
            progress(0.5, "Halfway")
            time.sleep(0.01)


def refuse(progress):
    raise InputError("The scan is upside down; turn it.")


def fail(progress):
    raise KeyError("our fault")


def crash(progress):
    os._exit(9)


def read_variable(name, progress):
    return os.environ.get(name, "unset")
