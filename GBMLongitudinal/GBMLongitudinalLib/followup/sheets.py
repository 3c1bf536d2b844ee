"""The cells of a CSV file or an Excel workbook, as text."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import islice
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.file_roles import image_stem
from GBMLongitudinalLib.followup.limits import MAX_TABLE_MB, MAX_TABLE_ROWS, table_too_large

TITLE_ROWS = 50
"""How far down the header may be."""
_DELIMITERS = ",;\t|"
_XML_PER_CSV_BYTE = 5

Cells = Sequence[str]
Sheet = tuple[str, Iterator[Cells]]
"""Words that name it after a row's number, if there are several, and its lines."""


def read_sheets(path: Path, missing_columns: Callable[[Cells], list[str]]) -> Iterator[Sheet]:
    """A text file is one sheet, divided by the delimiter with which some line has the fewest `missing_columns`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path.")
    if image_stem(path):
        raise InputError(f"{path} is an image, not a table; give the patient's folder that holds its visit.")
    if path.stat().st_size > MAX_TABLE_MB * 1e6:
        raise table_too_large(path, f"{MAX_TABLE_MB} MB")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a spreadsheet format that cannot be read; save it as .xlsx or as CSV UTF-8.")
    return _workbook_sheets(path) if is_workbook(path) else _text_sheets(path, missing_columns)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def is_whole_row(cell: str, columns: int) -> bool:
    """In prose a space follows each comma."""
    return len(re.findall(r"[,;|](?! )|\t", cell)) >= columns - 1


def _text_sheets(path: Path, missing_columns: Callable[[Cells], list[str]]) -> Iterator[Sheet]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not a table in UTF-8 text; save it as CSV UTF-8 or as .xlsx.") from error
    if text.count("\n") > MAX_TABLE_ROWS + TITLE_ROWS:
        raise table_too_large(path, f"{MAX_TABLE_ROWS:,} rows")
    top = text[:100_000].splitlines()[:TITLE_ROWS]
    delimiter = min(
        _DELIMITERS, key=lambda mark: min((len(missing_columns(line.split(mark))) for line in top), default=0)
    )
    yield "", _parsed(path, text, delimiter)


def _parsed(path: Path, text: str, delimiter: str) -> Iterator[Cells]:
    number = 1
    try:
        for line in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
            # An open quote swallows the rows after it, which would then go missing unnoticed.
            if any("\n" in cell and is_whole_row(cell, 4) for cell in line):
                raise csv.Error
            yield line
            number += 1
    except csv.Error as error:
        raise InputError(f"A quote in row {number} of {path} is not closed; close or remove it.") from error


def _workbook_sheets(path: Path) -> Iterator[Sheet]:
    import openpyxl  # Slicer has it only after first use.

    with _reading_workbook(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _XML_PER_CSV_BYTE * MAX_TABLE_MB * 1e6:
                raise table_too_large(path, f"{_XML_PER_CSV_BYTE * MAX_TABLE_MB} MB unpacked")
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    shown = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    for sheet in shown:
        sheet.reset_dimensions()  # Other programs state them wrongly, which would cut rows off.
        name = f" of sheet '{sheet.title}'" if len(shown) > 1 else ""
        yield name, _sheet_lines(path, sheet.iter_rows(values_only=True))


def _sheet_lines(path: Path, lines: Iterator[Sequence[object]]) -> Iterator[Cells]:
    """A sheet is parsed as it is read, so damage shows only now."""
    while True:
        with _reading_workbook(path):
            batch = list(islice(lines, 1000))
        if not batch:
            return
        yield from ([_cell_text(value) for value in line] for line in batch)


@contextmanager
def _reading_workbook(path: Path) -> Iterator[None]:
    try:
        # openpyxl warns of each feature that it would not save again, such as a drop-down list.
        with warnings.catch_warnings(action="ignore"):
            yield
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable workbook; save it again as .xlsx, without a password.") from error


def _cell_text(value: object) -> str:
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
