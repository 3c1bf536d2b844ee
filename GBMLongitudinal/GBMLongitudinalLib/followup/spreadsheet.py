"""The rows of a table as people lay it out, by column name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import from_text, squeezed, tidied
from GBMLongitudinalLib.followup.limits import MAX_TABLE_ROWS, table_too_large
from GBMLongitudinalLib.followup.sheets import TITLE_ROWS, Cells, is_whole_row, is_workbook, read_sheets

_COMMENT = re.compile(r"# (?!\d+$)")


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
    rows: list[Row] = []
    missing = list(columns.required)
    for sheet, lines in read_sheets(path, columns.missing):
        top = list(islice(lines, TITLE_ROWS))
        start = min(range(len(top)), key=lambda index: len(columns.missing(top[index])), default=None)
        lacking = missing if start is None else columns.missing(top[start])
        missing = min(missing, lacking, key=len)
        if start is not None and not lacking:
            body = enumerate(chain(top[start + 1 :], lines), start + 2)
            rows += islice(_rows(path, sheet, top[start], body, columns), MAX_TABLE_ROWS + 1 - len(rows))
        if len(rows) > MAX_TABLE_ROWS:
            raise table_too_large(path, f"{MAX_TABLE_ROWS:,} rows")
    if missing:
        needed = ",".join(columns.required)
        raise InputError(f"{path} has no column named {' or '.join(missing)}; give it a header with {needed}.")
    return rows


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
            if is_whole_row(line[filled[0]], len(columns.required)):
                raise InputError(f"All the values in {row.where} are in one cell; separate them as the header does.")
            continue  # A heading or a footnote.
        # A sheet's cells cannot slip sideways, so there a remark beside the table is harmless.
        if filled[-1] >= len(header) and not is_workbook(path):
            raise InputError(
                f"There are more cells in {row.where} than in the header; "
                "put quotes around any value with a comma in it, or save the table with semicolons."
            )
        yield row
