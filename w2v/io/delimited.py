"""Delimited tables as people save them. Every cell stays the string that it was."""

import csv
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from w2v.errors import UserError
from w2v.io.sources import SourceFile

DELIMITERS = "\t;|,"  # on a tie the comma loses, since it is also a decimal mark
SAMPLE_LINES = 300
MOST_TITLE_ROWS = 20
LONGEST_CELL = 1 << 26
NO_DELIMITER = "\x1f"

Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Layout:
    delimiter: str
    quoted: bool
    first_row: int  # titles come before it

    def reader(self, lines: Iterable[str]) -> Any:
        csv.field_size_limit(LONGEST_CELL)
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=True)


def plain_name(name: str) -> str:
    """Column names match whatever their case and spacing."""
    return "".join(name.replace("_", " ").split()).casefold()


def parse_number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def filled_width(cells: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def _sample(lines: list[str], layout: Layout) -> list[list[str]] | None:
    """None if the lines break the layout's rules of quoting."""
    rows: list[list[str]] = []
    try:
        rows.extend(layout.reader(lines))
    except csv.Error as error:
        if "end of data" not in str(error) or len(lines) < SAMPLE_LINES:
            return None
    return rows


def _fit(lines: list[str], delimiter: str, wanted: set[str]) -> tuple[float, Layout]:
    """The layout with this delimiter, and the share of rows that agree with it."""
    rows = _sample(lines, Layout(delimiter, True, 0))
    # Tab-separated files seldom quote, and their text may well start with a quotation mark.
    quoted = rows is not None and (delimiter != "\t" or any('"' in line for line in lines))
    rows = rows or _sample(lines, Layout(delimiter, False, 0)) or []
    widths = Counter(len(row) for row in rows if filled_width(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    filled = max((filled_width(row) for row in rows if len(row) == width), default=0)
    top = list(enumerate(rows[:MOST_TITLE_ROWS]))
    named = [at for at, row in top if wanted and wanted <= {plain_name(cell) for cell in row}]
    full = [at for at, row in top if len(row) >= filled and filled_width(row) >= filled]
    first = (named or full or [0])[0]
    below = [len(row) for row in rows[first:] if filled_width(row)]
    prose = first > 0 and not named and all(cell[:1] == " " for cell in rows[first][1:])
    agreement = 0.0 if width < 2 or prose else below.count(width) / len(below)
    # Of two consistent readings, the one that skips less and keeps to the quoting wins.
    doubt = 0.001 * first + 0.01 * (not quoted and delimiter != "\t")
    return agreement - doubt, Layout(delimiter, quoted or delimiter != "\t", first)


def find_layout(lines: list[str], wanted: Sequence[str] = ()) -> Layout:
    """`wanted` are columns known to be in the header, which helps to tell it from a title."""
    names = {plain_name(name) for name in wanted}
    fits = [_fit(lines, delimiter, names) for delimiter in DELIMITERS]
    agreement, layout = max(fits, key=lambda fit: fit[0])
    if agreement > 0.6:
        return layout
    single = _fit(lines, NO_DELIMITER, names)[1]
    quoted = _sample(lines, single) is not None
    return Layout(NO_DELIMITER, quoted, single.first_row)


def file_layout(file: SourceFile, encoding: str, wanted: Sequence[str] = ()) -> Layout:
    with file.text(encoding, newline="") as text:
        lines = list(islice(iter(lambda: text.readline(LONGEST_CELL), ""), SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise file.not_text(encoding)
    return find_layout(lines, wanted)


def delimited_rows(file: SourceFile, encoding: str, layout: Layout) -> Iterator[Row]:
    """The rows from the header on, without empty ones."""
    with file.text(encoding, newline="") as text:
        reader = layout.reader(text)
        try:
            for cells in islice(reader, layout.first_row, None):
                if any(map(str.strip, cells)):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise UserError(
                f"{file.name}, line {reader.line_num}: {error}. Check the quotation marks there."
            ) from None
