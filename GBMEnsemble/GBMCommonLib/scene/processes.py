"""Starting Slicer's Python as a second process."""

import subprocess
import sys
from typing import Any


def start_python(arguments: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """`subprocess.Popen` for the running Python, which in Slicer is PythonSlicer, with no console window."""
    if sys.platform == "win32":
        hidden = subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESHOWWINDOW, wShowWindow=subprocess.SW_HIDE)
        options["startupinfo"] = hidden
    return subprocess.Popen([sys.executable, *arguments], **options)
