"""One view of delimited files, spreadsheets, JSON Lines and Parquet: columns of text.

Every row is used, or counted as left out with its reason.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from w2v.errors import UserError
from w2v.io.database import streaming_database
from w2v.io.delimited import Delimited
from w2v.io.layout import (
    MOST_TITLE_ROWS,
    SEPARATORS,
    FindHeader,
    find_layout,
    find_separator,
    first_row,
    is_comment,
    plain_name,
    usual_width,
)
from w2v.io.reading import Reading
from w2v.io.records import JsonLines, Parquet, sheets
from w2v.io.source_file import SourceFile

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "spreadsheet"),
}
TOP_CHARACTERS = 1 << 18
FEW_ROWS = 10  # may always be left out

Row = tuple[int, list[str]]  # a line number and its cells


def file_format(file: SourceFile, reading: Reading) -> str:
    return FORMATS.get(file.suffix, "text") if reading.format == "auto" else reading.format


@dataclass
class Table:
    name: str
    names: list[str]  # empty if it has no header
    sample: list[list[str]]  # roughly, its first rows
    reader: Any
    reading: Reading
    tally: Counter[str]
    titles: list[list[str]] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.names) or max(map(len, self.sample), default=1)

    def position(self, name: str) -> int:
        exact = [at for at, column in enumerate(self.names) if column == name]
        found = exact or [
            at for at, c in enumerate(self.names) if plain_name(c) == plain_name(name)
        ]
        if len(found) != 1:
            known = ", ".join(self.names or (self.sample or [["nothing"]])[0])[:500]
            cure = "Name one of" if self.names else "Give it a header that has one. It starts with"
            cure = "Rename one. It has" if found else cure
            raise UserError(
                f"{self.name} has {len(found) or 'no'} columns named `{name}`. {cure}: {known}."
            )
        return found[0]

    def batches(
        self, columns: Mapping[str, int], missing: Mapping[str, Sequence[str]] = {}
    ) -> Iterator[Any]:
        """Arrow batches of `line` and these columns, with no spaces at the ends of a cell.

        A row is left out if it has a value, in lower case, that means `missing` in its column.
        """
        tally, headings = Counter[str](), [self.names[at] for at in columns.values() if self.names]
        for raw in self.reader.cells(list(columns.values())):
            cells = map(pc.utf8_trim_whitespace, raw.columns[2:])
            batch = pa.record_batch([raw["line"], *cells], ["line", *columns])
            reasons = {"empty_rows": raw["empty"]}
            if len(headings) > 1:  # as in files that were joined
                reasons["header_rows"] = reduce(pc.and_, map(pc.equal, batch.columns[1:], headings))
            for role, values in missing.items():
                column = pc.ascii_lower(batch[role]) if any(values) else batch[role]
                reasons[f"rows_without_{role}"] = pc.is_in(column, pa.array(values))
            out = pa.repeat(False, len(batch))
            for reason, applies in reasons.items():
                tally[reason] += pc.and_not(applies, out).true_count
                out = pc.or_(out, applies)
            tally["rows_used"] += out.false_count
            yield batch.filter(pc.invert(out))
        self.tally.update(+tally)
        lacking = rows_lacking_values(tally)
        lost = sum(lacking.values())
        if lost > max(FEW_ROWS, self.reading.most_left_out * (lost + tally["rows_used"])):
            role = max(lacking, key=lacking.__getitem__).removeprefix("rows_without_")
            raise UserError(
                f"In {self.name}, {lost:,} of {lost + tally['rows_used']:,} rows have no {role}. "
                "Check that the right column is named. If it is, raise `most_left_out`."
            )

    def rows(self, most: int) -> Iterator[Row]:
        """The rows of a list, each without the empty cells at its end."""
        usual = len(self.names) or usual_width([list(filter(None, row)) for row in self.sample])
        for batch in self.batches({str(at): at for at in range(self.width)}):
            if len(batch) and batch["line"][-1].as_py() > most:
                raise UserError(f"{self.name} has over {most:,} lines. Give a shorter list.")
            for line, *cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                while cells and not cells[-1]:
                    cells.pop()
                if not cells or is_comment(cells, usual):
                    self.tally.update({"rows_used": -1, "comments" if cells else "empty_rows": 1})
                else:
                    yield line, cells

    def malformed(self, row: Row, expected: str) -> UserError:
        return UserError(
            f"{self.name}, line {row[0]}: expected {expected}, not {' '.join(row[1])[:80]!r}."
        )


@dataclass
class Tables:
    """Opens tables that are expected to have `wanted` columns, or else a header to be found."""

    reading: Reading = field(default_factory=Reading)
    wanted: Sequence[str] = ()
    find_header: FindHeader = lambda rows: None
    is_list: bool = False  # its cells may be separated by spaces alone, and it may have comments
    tally: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if names := set(map(plain_name, self.wanted)):
            self.find_header = first_row(names.issubset)

    def of(self, files: Iterable[SourceFile]) -> Iterator[Table]:
        """Each table can be read once, before the next is taken."""
        for file in (part for each in files for part in each.parts()):
            kind = file_format(file, self.reading)
            if kind == "jsonl":
                yield self._named(file, JsonLines(file, self.reading.encoding))
            elif kind == "parquet":
                with file.binary(seekable=True) as stream:
                    yield self._named(file, Parquet(file, stream))
            elif kind == "spreadsheet":
                for name, rows in self._sheets(file).items():
                    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
                    as_saved = self.reading.changed(separator=",", quoted=True)
                    yield from self._delimited(
                        f"{file.name}, sheet {name}", [text.getvalue()], as_saved
                    )
            else:
                yield from self._delimited(
                    file.name, file.whole_lines(self.reading.encoding), self.reading
                )

    def _sheets(self, file: SourceFile) -> dict[str, list[list[str]]]:
        """Those with the header. Another as wide may be the rest of the table, and is refused."""
        every = sheets(file)
        headed = {
            name: rows
            for name, rows in every.items()
            if self.find_header(rows[:MOST_TITLE_ROWS]) is not None
        } or every
        widths = {len(rows[0]) for rows in headed.values()}
        for name in every.keys() - headed:
            if len(every[name]) > FEW_ROWS and len(every[name][0]) in widths:
                raise UserError(
                    f"In {file.name}, the sheet {name} lacks the header of {min(headed)}. "
                    "Give it that header, or save the workbook without it."
                )
            self.tally["sheets_skipped"] += 1
        return headed

    def _named(self, file: SourceFile, reader: JsonLines | Parquet) -> Table:
        return Table(file.name, reader.names, reader.sample, reader, self.reading, self.tally)

    def _delimited(self, name: str, text: Iterable[str], reading: Reading) -> Iterator[Table]:
        blocks = iter(text)
        first = "".join(islice(blocks, 2))
        separator = reading.separator or find_separator(first[:TOP_CHARACTERS], self.is_list)
        if separator == " ":
            separator, first, blocks = "\t", _tabbed(first), map(_tabbed, blocks)
            reading = reading.changed(quoted=bool(reading.quoted))
        others = SEPARATORS if self.wanted and not reading.separator else ""  # the names decide
        top = first[:TOP_CHARACTERS]
        layouts = (find_layout(top, s, reading, self.find_header) for s in [separator, *others])
        layout = next((each for each in layouts if each.names), None)
        layout = layout or find_layout(top, separator, reading, self.find_header)
        self.tally["header_rows"] += len(layout.titles) + bool(layout.names)
        table = Table(name, layout.names, layout.sample, None, reading, self.tally, layout.titles)
        body = chain(first.split("\n", layout.lines_above)[layout.lines_above :], blocks)
        with streaming_database().cursor() as database, TemporaryDirectory(prefix="w2v-") as folder:
            width = table.width if self.is_list else len(table.names) or usual_width(table.sample)
            table.reader = Delimited(database, name, body, layout.separator, width, Path(folder))
            table.reader.open(reading.quoted, layout.lines_above + 1, layout.names)
            yield table


def _tabbed(text: str) -> str:
    """From cells that are separated by spaces. A comment becomes one cell."""
    text = re.sub(r"(?m)^[ \t]*(#)[ \t].*|^[ \t]+", r"\1", text)
    return re.sub(r"[ \t]+", "\t", text).replace("\t\n", "\n")


def numbers(cells: Sequence[str]) -> list[float | None]:
    """A column's numbers. Commas are decimal marks, unless they all group thousands."""
    marked = [cell for cell in cells if "," in cell]
    grouped = all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", c) for c in marked)
    found: list[float | None] = []
    for cell in cells:
        try:
            number = float(cell.replace(",", "" if grouped else "."))
        except ValueError:
            number = math.nan
        found.append(number if math.isfinite(number) else None)
    return found


def is_number(cell: str) -> bool:
    return numbers([cell]) != [None]


def rows_lacking_values(tally: Mapping[str, float]) -> dict[str, float]:
    """The counts of rows that were left out for a missing value, by their reasons."""
    return {reason: n for reason, n in tally.items() if n and reason.startswith("rows_without")}


def describe(tally: Mapping[str, float]) -> str:
    """What became of the rows, in a sentence. Headers and empty rows go without saying."""
    reasons = {
        name: n
        for name, n in tally.items()
        if name.startswith(("rows_with", "repeated_rows", "sheets"))
    }
    left_out = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in reasons.items() if n)
    used = f"{tally['rows_used']:,} rows were used" if "rows_used" in tally else ""
    return f"{used}. Left out: {left_out}." if left_out else used and f"{used}, and none left out."
