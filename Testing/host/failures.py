"""Slicer prints what goes wrong in a slot or an observer and carries on. The host collects it, to fail the test."""

import logging
import re
import sys
import traceback
from contextlib import contextmanager

import vtk

_found = []
_vtk_output = vtk.vtkStringOutputWindow()
# slicer-core ships no color files, and Slicer complains on reading any scene whose views are rotated.
_NOT_OURS = re.compile(r"ColorFiles|ColorTableNodeFile|invalid orientation preset name: Reformat")


def record(_kind, error, _traceback):
    _found.append("".join(traceback.format_exception(error)))


def record_qt_warning(_level, _context, message):
    if not re.search(r"plugin does not support|XDG_RUNTIME_DIR|[Ff]ont", message):
        _found.append(f"Qt: {message}")


class _ErrorLog(logging.Handler):
    def emit(self, entry):
        _found.append(self.format(entry))


def take():
    """What has gone wrong since the last call."""
    global _vtk_output
    messages = re.findall(r"^ERROR: .*?(?=\n\n|\Z)", _vtk_output.GetOutput(), re.DOTALL | re.MULTILINE)
    _vtk_output = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(_vtk_output)
    found = _found + [message for message in messages if not _NOT_OURS.search(message)]
    _found.clear()
    return found


@contextmanager
def forbidden():
    """Fail if the block has an exception in a slot or an observer, a VTK error or a logged error."""
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
    take()
    log, previous_hook = _ErrorLog(logging.ERROR), sys.excepthook
    logging.getLogger().addHandler(log)
    sys.excepthook = record
    try:
        yield
    finally:
        sys.excepthook = previous_hook
        logging.getLogger().removeHandler(log)
        found = take()
        assert not found, "\n".join(found)
