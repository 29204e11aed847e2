"""One view of CSV, JSON Lines and Parquet files: named columns of strings."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from w2v.errors import UserError
from w2v.io.delimited import delimited_rows, file_layout, plain_name
from w2v.io.reading import Reading
from w2v.io.sources import SourceFile

SAMPLE_ROWS = 200
FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
}


def file_format(file: SourceFile, reading: Reading) -> str:
    return FORMATS.get(file.suffix, "text") if reading.format == "auto" else reading.format


class Table(ABC):
    columns: list[str]

    def __init__(self, file: SourceFile, encoding: str, wanted: Sequence[str]) -> None:
        self.file, self.encoding, self.wanted = file, encoding, wanted
        self.columns = self._read_columns()

    @abstractmethod
    def _read_columns(self) -> list[str]: ...

    @abstractmethod
    def rows(self, columns: Sequence[int]) -> Iterator[Sequence[str]]:
        """These columns of every row. A missing value is the empty string."""

    def position(self, name: str) -> int:
        if not self.columns:
            raise UserError(f"{self.file.name} is empty. Export it again, or remove it.")
        exact = [at for at, column in enumerate(self.columns) if column == name]
        loose = [at for at, c in enumerate(self.columns) if plain_name(c) == plain_name(name)]
        found = exact or loose
        if len(found) != 1:
            raise UserError(
                f"{self.file.name} has {len(found) or 'no'} columns named `{name}`. "
                f"Name one of: {', '.join(self.columns)}."
            )
        return found[0]


class DelimitedTable(Table):
    def _read_columns(self) -> list[str]:
        self.layout = file_layout(self.file, self.encoding, self.wanted)
        _, header = next(delimited_rows(self.file, self.encoding, self.layout), (0, list[str]()))
        return [name.strip() for name in header]

    def rows(self, columns: Sequence[int]) -> Iterator[Sequence[str]]:
        width = len(self.columns)
        for line, cells in islice(delimited_rows(self.file, self.encoding, self.layout), 1, None):
            if len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    raise UserError(
                        f"{self.file.name}, line {line}: {len(cells)} cells under {width} columns. "
                        "Put quotes around cells that contain the separator."
                    )
                cells += [""] * (width - len(cells))
            yield [cells[at] for at in columns]


class JsonLinesTable(Table):
    def _read_columns(self) -> list[str]:
        records = islice(self._records(), SAMPLE_ROWS)
        return list(dict.fromkeys(key for record in records for key in record))

    def _records(self) -> Iterator[dict[str, Any]]:
        # Numbers stay as they were spelt: they may be ids.
        decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
        with self.file.text(self.encoding) as text:
            for number, line in enumerate(text, 1):
                try:
                    record = decode.decode(line) if line.strip() else {}
                except json.JSONDecodeError:
                    record = None
                if not isinstance(record, dict):
                    raise UserError(
                        f"{self.file.name}, line {number}, is not a JSON object. "
                        "Save the file as JSON Lines, with one whole object a line."
                    )
                if record:
                    yield record

    def rows(self, columns: Sequence[int]) -> Iterator[Sequence[str]]:
        names = [self.columns[at] for at in columns]
        return ([_cell(record.get(name)) for name in names] for record in self._records())


class ParquetTable(Table):
    def _read_columns(self) -> list[str]:
        with self.file.binary() as stream:
            try:
                return list(pq.read_schema(stream).names)
            except pa.ArrowInvalid:
                raise UserError(f"{self.file.name} is not whole Parquet. Save it again.") from None

    def rows(self, columns: Sequence[int]) -> Iterator[Sequence[str]]:
        names = [self.columns[at] for at in columns]
        with self.file.binary() as stream:
            for batch in pq.ParquetFile(stream).iter_batches(4096, columns=list(set(names))):
                yield from zip(*(map(_cell, batch[n].to_pylist()) for n in names), strict=True)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # JSON can spell half of an emoji, which is no text.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    if isinstance(value, float) and value.is_integer():  # pandas does this to ids with gaps
        return str(int(value))
    return "" if value is None or value != value or isinstance(value, dict) else str(value)


def open_table(file: SourceFile, reading: Reading, wanted: Sequence[str] = ()) -> Table:
    kinds: dict[str, type[Table]] = {"jsonl": JsonLinesTable, "parquet": ParquetTable}
    return kinds.get(file_format(file, reading), DelimitedTable)(file, reading.encoding, wanted)
