"""The formats that have columns of their own, as Arrow batches of text."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from w2v.errors import UserError
from w2v.io.layout import SAMPLE_ROWS
from w2v.io.numeric_ids import id_text
from w2v.io.source_file import SourceFile

BATCH_ROWS = 4096
DEEPEST = 50


def cell_text(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):  # JSON can spell half of an emoji, which is no text
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list) and depth < DEEPEST:
        return " ".join(cell_text(each, depth + 1) for each in value)
    if isinstance(value, list | dict):
        raise ValueError("it has a list of objects, or is nested too deeply")
    return "" if value is None or value != value else id_text(value)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested keys are joined by points."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < DEEPEST:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class JsonLines:
    def __init__(self, file: SourceFile, encoding: str) -> None:
        self.file, self.encoding = file, encoding
        records = self._records()
        self.records = chain(first := list(islice(records, SAMPLE_ROWS)), records)
        self.names = list(dict.fromkeys(key for _, record in first for key in record))
        self.sample = [[_shown(record.get(name)) for name in self.names] for _, record in first]

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        # Numbers stay as they were spelt: they may be ids.
        decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
        blocks = self.file.whole_lines(self.encoding)
        for number, line in enumerate(
            (x for b in blocks for x in b.removesuffix("\n").split("\n")), 1
        ):
            try:
                record = decoder.decode(line) if line.strip() else {}
                nested = dict in map(type, record.values())
            except (ValueError, AttributeError, RecursionError):
                raise UserError(
                    f"{self.file.name}, line {number}, is not a JSON object, or is nested too "
                    "deeply. Save the file as JSON Lines, with one whole object a line."
                ) from None
            if record:
                yield number, dict(_flattened(record)) if nested else record

    def cells(self, positions: list[int]) -> Iterator[Any]:
        names, rows, size = [self.names[at] for at in positions], list[Any](), 0
        for number, record in self.records:
            try:
                if not all(map(record.__contains__, names)) and (new := record.keys() - self.names):
                    raise ValueError(f"it has the new key `{min(new)}`, and lacks an earlier one")
                rows.append((number, *(cell_text(record.get(name)) for name in names)))
            except ValueError as error:
                raise UserError(
                    f"{self.file.name}, line {number}: {error}. Make all lines alike."
                ) from None
            size += 100 + len(rows[-1][-1])
            if size > 1 << 22:
                yield _batch(*zip(*rows, strict=True))
                rows, size = [], 0
        if rows:
            yield _batch(*zip(*rows, strict=True))


def _shown(value: Any) -> str:
    return (
        cell_text(value) if isinstance(value, str) else "" if value is None else str(value)[:1000]
    )


def _batch(lines: Any, *columns: Any) -> Any:
    texts = {str(at): pa.array(column, pa.large_string()) for at, column in enumerate(columns)}
    return pa.record_batch({"line": lines, "empty": pa.repeat(False, len(lines)), **texts})


class Parquet:
    def __init__(self, file: SourceFile, stream: Any) -> None:
        try:
            self.file, self.parquet = file, pq.ParquetFile(stream)
        except pa.ArrowInvalid:
            raise UserError(f"{file.name} is not whole Parquet. Save it again.") from None
        first = [
            dict(_flattened(r))
            for b in islice(self.parquet.iter_batches(SAMPLE_ROWS), 1)
            for r in b.to_pylist()
        ]
        self.names = _flat(self.parquet.schema_arrow.empty_table()).column_names
        self.sample = [[_shown(record.get(name)) for name in self.names] for record in first]

    def cells(self, positions: list[int]) -> Iterator[Any]:
        names, line = [self.names[at] for at in positions], 1
        tops = [
            top
            for top in self.parquet.schema_arrow.names
            if any(f"{n}.".startswith(f"{top}.") for n in names)
        ]
        for batch in self.parquet.iter_batches(BATCH_ROWS, columns=tops):
            table = _flat(pa.table(batch))
            try:
                texts = [_as_text(table[name].combine_chunks()) for name in names]
            except ValueError as error:
                raise UserError(
                    f"A column of {self.file.name} is no text: {error}. Name another."
                ) from None
            yield _batch(range(line, line := line + len(batch)), *texts)


def _flat(table: Any) -> Any:
    return _flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table


def _as_text(column: Any) -> Any:
    if pa.types.is_floating(column.type) or pa.types.is_nested(column.type):
        return list(map(cell_text, column.to_pylist()))
    return pc.fill_null(column.cast(pa.large_string()), "")


def sheets(file: SourceFile) -> dict[str, list[list[str]]]:
    """The rows of each sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    with file.binary(seekable=True) as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            found = {n: book.get_sheet_by_name(n).to_python(False) for n in book.sheet_names}
        except CalamineError as error:
            raise UserError(f"Cannot read {file.name}: {error}. Save it again.") from None
    return {
        name: [list(map(cell_text, row)) for row in rows] for name, rows in found.items() if rows
    }
