"""DICOM in and out. Importing this package alone does not load pydicom."""

import argparse
from pathlib import Path

DICOM_FILES = ("segmentation.dcm", "measurements.dcm")
"""The results for a scan that came from DICOM."""

# A file saved without its preamble begins with a low-numbered element of group 2 or 8.
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")


def is_dicom(path: Path) -> bool:
    """Whether a path is a folder or a DICOM file. A PACS often writes no suffix."""
    if path.is_dir():
        return True
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or (start[:2] in _FIRST_GROUPS and start[3:4] == b"\0")


def add_identity_option(parser: argparse.ArgumentParser, into: str = "the DICOM results") -> None:
    """Add the option whose value is `write_dicom_results`'s `identified`."""
    parser.add_argument(
        "--dicom-identified",
        action="store_true",
        help=f"copy the patient's name and birth date into {into}, as a PACS may require",
    )
