"""A stand-in for desktop Slicer: the real scene, logics and slice rendering, and real Qt under PythonQt's rules.

Call `start()` before importing anything that imports `qt`, `ctk` or `slicer`. GBM_QT_BINDING chooses PyQt5 (the
default, Slicer 5's Qt) or PySide6. The host offers a part of what desktop Slicer has, and nothing else.
"""

from functools import cache


@cache
def start():
    """The one `Desktop` of this process."""
    from host.desktop import Desktop

    return Desktop()
