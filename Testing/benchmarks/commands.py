"""Timing a whole command, from Python's start to the last file."""

import subprocess
import sys
import time

# The operating system's own count of a child's peak starts from its parent's.
PROGRAM = (
    "import pathlib, re, sys; from {library}.cli import main; assert not main(sys.argv[1:]);"
    r"print(re.search(r'VmHWM:\s*(\d+)', pathlib.Path('/proc/self/status').read_text())[1])"
)


def run_command(library, *arguments):
    """Seconds and peak gigabytes."""
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM.format(library=library), *arguments])
    return time.perf_counter() - started, int(printed.split()[-1]) / 1e6
