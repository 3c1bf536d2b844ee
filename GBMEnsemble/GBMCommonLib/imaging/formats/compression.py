"""gzip and zlib. zlib-ng unpacks a label file over ten times faster than Python's own, but Slicer may not have it."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING or find_spec("zlib_ng") is None:
    import gzip
    import zlib
else:
    from zlib_ng import gzip_ng as gzip
    from zlib_ng import zlib_ng as zlib

__all__ = ["LEVEL", "gzip", "zlib"]

LEVEL = 2
"""The fastest at which zlib-ng adapts its codes to the data. At 1, files are half as large again."""
