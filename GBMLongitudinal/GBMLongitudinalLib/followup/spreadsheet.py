"""The rows of a CSV file or an Excel workbook, by column name."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import from_text, squeezed, tidied
from GBMLongitudinalLib.followup.limits import MAX_TABLE_MB, MAX_TABLE_ROWS

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 50
_XML_PER_CSV_BYTE = 5
_COMMENT = re.compile(r"# (?!\d+$)")

Cells = Sequence[str]


@dataclass(frozen=True)
class Columns:
    """What to look for in a header."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    synonyms: Mapping[str, str]

    def named(self, header: Cells) -> list[tuple[str, int]]:
        """The columns that a row names, with their places. A synonym yields to the column's own name."""
        own = {squeezed(name): name for name in (*self.required, *self.optional)}
        titles = [squeezed(title) for title in header]
        found = [(own[title], place) for place, title in enumerate(titles) if title in own]
        taken = {name for name, _ in found}
        others = [(self.synonyms[title], place) for place, title in enumerate(titles) if title in self.synonyms]
        return found + [(name, place) for name, place in others if name not in taken]

    def missing(self, header: Cells) -> list[str]:
        found = dict(self.named(header))
        return [name for name in self.required if name not in found]


@dataclass(frozen=True)
class Row:
    place: str
    """Such as 'row 7', counted as a spreadsheet counts."""
    path: Path
    cells: Mapping[str, str]

    @property
    def where(self) -> str:
        return f"{self.place} of {self.path}"

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def required(self, column: str) -> str:
        if not self[column]:
            raise InputError(f"The {column} is empty in {self.where}; fill it in on every row, or delete the row.")
        return self[column]


def read_rows(path: Path, columns: Columns) -> list[Row]:
    """The rows under the header, without titles, empty rows and footnotes. A workbook may hold several sheets."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path.")
    if path.stat().st_size > MAX_TABLE_MB * 1e6:
        raise _too_large(path, f"{MAX_TABLE_MB} MB")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a spreadsheet format that cannot be read; save it as .xlsx or as CSV UTF-8.")
    sheets = _workbook_sheets(path) if _is_workbook(path) else _text_sheets(path, columns)
    rows: list[Row] = []
    missing = list(columns.required)
    for sheet, lines in sheets:
        top = list(islice(lines, _TITLE_ROWS))
        start = min(range(len(top)), key=lambda index: len(columns.missing(top[index])), default=None)
        lacking = missing if start is None else columns.missing(top[start])
        missing = min(missing, lacking, key=len)
        if start is not None and not lacking:
            body = enumerate(chain(top[start + 1 :], lines), start + 2)
            rows += islice(_rows(path, sheet, top[start], body, columns), MAX_TABLE_ROWS + 1 - len(rows))
        if len(rows) > MAX_TABLE_ROWS:
            raise _too_large(path, f"{MAX_TABLE_ROWS:,} rows")
    if missing:
        needed = ",".join(columns.required)
        raise InputError(f"{path} has no column named {' or '.join(missing)}; give it a header with {needed}.")
    return rows


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is past the limit of {limit} for a table; split it by patient.")


def _rows(path: Path, sheet: str, header: Cells, body: Iterable[tuple[int, Cells]], columns: Columns) -> Iterator[Row]:
    named = columns.named(header)
    places = dict(named)
    for name, place in named:
        if places[name] != place:
            both = f"'{header[place].strip()}' and '{header[places[name]].strip()}'"
            raise InputError(f"{path} has two columns for {name}, {both}; rename or remove one.")
    titles = [tidied(title) for title in header]
    for number, line in body:
        cells = [tidied(cell) for cell in line]
        filled = [place for place, cell in enumerate(cells) if cell]
        # The header comes again where tables were joined.
        if not filled or cells == titles or _COMMENT.match(cells[filled[0]]):
            continue
        row = Row(f"row {number}{sheet}", path, {name: from_text(cells[at]) for name, at in named if at < len(cells)})
        if len(filled) == 1:
            if _is_whole_row(line[filled[0]], len(columns.required)):
                raise InputError(f"All the values in {row.where} are in one cell; separate them as the header does.")
            continue  # A heading or a footnote.
        # A sheet's cells cannot slip sideways, so there a remark beside the table is harmless.
        if filled[-1] >= len(header) and not _is_workbook(path):
            raise InputError(
                f"There are more cells in {row.where} than in the header; "
                "put quotes around any value with a comma in it, or save the table with semicolons."
            )
        yield row


def _is_whole_row(cell: str, columns: int) -> bool:
    """In prose a space follows each comma."""
    return len(re.findall(r"[,;|](?! )|\t", cell)) >= columns - 1


def _text_sheets(path: Path, columns: Columns) -> Iterator[tuple[str, Iterator[Cells]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not a table in UTF-8 text; save it as CSV UTF-8 or as .xlsx.") from error
    if text.count("\n") > MAX_TABLE_ROWS + _TITLE_ROWS:
        raise _too_large(path, f"{MAX_TABLE_ROWS:,} rows")
    top = text[:100_000].splitlines()[:_TITLE_ROWS]
    delimiter = min(
        _DELIMITERS, key=lambda mark: min((len(columns.missing(line.split(mark))) for line in top), default=0)
    )
    yield "", _parsed(path, text, delimiter)


def _parsed(path: Path, text: str, delimiter: str) -> Iterator[Cells]:
    number = 1
    try:
        for line in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
            # An open quote swallows the rows after it, which would then go missing unnoticed.
            if any("\n" in cell and _is_whole_row(cell, 4) for cell in line):
                raise csv.Error
            yield line
            number += 1
    except csv.Error as error:
        raise InputError(f"A quote in row {number} of {path} is not closed; close or remove it.") from error


def _workbook_sheets(path: Path) -> Iterator[tuple[str, Iterator[Cells]]]:
    import openpyxl  # Slicer has it only after first use.

    with _reading_workbook(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _XML_PER_CSV_BYTE * MAX_TABLE_MB * 1e6:
                raise _too_large(path, f"{_XML_PER_CSV_BYTE * MAX_TABLE_MB} MB unpacked")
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
