"""Short lists, such as benchmark sets, weights and triples. They need have no header."""

import csv
from collections.abc import Callable
from itertools import dropwhile, islice

from w2v.errors import UserError
from w2v.io.delimited import (
    MOST_TITLE_ROWS,
    NO_DELIMITER,
    SAMPLE_LINES,
    Row,
    filled_width,
    find_layout,
    parse_number,
)
from w2v.io.sources import SourceFile


def _is_heading(line: str) -> bool:
    return line.lstrip('"').startswith(": ")


def list_rows(file: SourceFile, most_rows: int) -> list[Row]:
    """Cells may be separated by spaces alone. `# comments` go, and a `: heading` is one cell."""
    with file.text() as text:
        lines = [
            (number, line.rstrip("\n"))
            for number, line in enumerate(islice(text, most_rows + 1), 1)
            if line.strip() and not line.lstrip('"').startswith(("# ", "#\t", "#\n"))
        ]
    if lines and lines[-1][0] > most_rows:
        raise UserError(f"{file.name} has over {most_rows:,} lines. Give a shorter list.")
    if any("\0" in line for _, line in lines):
        raise file.not_text("utf-8")
    sample = [line for _, line in lines[:SAMPLE_LINES] if not _is_heading(line)]
    layout, last = find_layout(sample), sample[-1].split() if sample else []
    decimal_comma = layout.delimiter == "," and len(last) > 1 and "," not in "".join(last[:-1])
    spaced = layout.delimiter == NO_DELIMITER or (
        decimal_comma and parse_number(last[-1]) is not None
    )
    rows = []
    for number, line in lines:
        try:
            unquoted = [line.strip('"')] if _is_heading(line) else line.strip('"').split()
            cells = unquoted if spaced or _is_heading(line) else next(layout.reader([line]))
        except csv.Error as error:
            raise UserError(f"{file.name}, line {number}: {error}. Check its quotes.") from None
        if width := filled_width(cells):
            rows.append((number, [cell.strip() for cell in cells[:width]]))
    return rows


def split_header(
    rows: list[Row], is_header: Callable[[list[str]], bool]
) -> tuple[list[str], list[Row]]:
    """The header in lower case, if there is one, and the rows below it.

    Without a header, only rows of one cell are taken for titles: any other may be faulty data.
    """
    for at, (_, cells) in enumerate(rows[:MOST_TITLE_ROWS]):
        if is_header(names := [cell.casefold() for cell in cells]):
            return names, rows[at + 1 :]
    return [], list(dropwhile(lambda row: len(row[1]) == 1, rows))


def malformed(file: SourceFile, row: Row, expected: str) -> UserError:
    found = " ".join(row[1])[:80]
    return UserError(f"{file.name}, line {row[0]}: expected {expected}, not {found!r}.")
