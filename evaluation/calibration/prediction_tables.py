"""Recalibrates one column of a table of predictions. Every other character stays as it was."""

import codecs
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from w2v.errors import UserError
from w2v.io.delimited import QUOTED_CELL
from w2v.io.files import writing
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile
from w2v.io.sources import single_file
from w2v.io.tables import FORMATS, Table, Tables
from w2v.recalibration import check_rate, corrected, recalibrate

MISSING = ("", "na", "n/a", "nan", "null", "none")

Rewrite = Callable[[str, int], str]  # a cell's text and its line


def recalibrate_table(
    source: str, column: str, negative_rate: float, output: Path, encoding: str = "utf-8"
) -> None:
    check_rate(negative_rate)
    file, reading = single_file(source), Reading.parse({"encoding": encoding})
    kind = FORMATS.get(file.suffix, "csv")
    if kind == "spreadsheet":
        raise UserError(f"{file.name} would lose its formatting. Save it as CSV first.")
    if FORMATS.get(output.suffix.lower()) not in (None, kind):
        raise UserError(f"The output keeps the input's format. End its name with {file.suffix}.")

    def rewrite(cell: str, line: int) -> str:
        text = cell.strip('" \t')
        if text.lower() in MISSING:
            return cell
        number, unit = math.nan, 100 if text.endswith("%") else 1
        with suppress(ValueError):
            number = float(text.removesuffix("%").replace(",", "."))
        if not 0 <= number <= unit:
            raise UserError(
                f"{file.name}, line {line}: {text!r} in `{column}` is no probability. "
                "Give numbers from 0 to 1."
            )
        written = f"{unit * corrected(number / unit, negative_rate):.12g}" + "%" * (unit > 1)
        return cell.replace(text, written.replace(".", ",") if "," in text else written)

    for table in Tables(reading, [column]).of([file]):
        position = table.position(column)
        _require_replaceable(output, reading, column)
        for _ in table.batches({column: position}):  # refuses rows whose cells are out of place
            pass
        with writing(output) as out:
            if kind == "parquet":
                return _parquet(file, table.names[position], negative_rate, out)
            blocks = file.whole_lines(reading.encoding, raw=True)
            lines = (line for block in blocks for line in io.StringIO(block, newline=""))
            rewriter = _json_lines if kind == "jsonl" else _delimited
            out.writelines(codecs.iterencode(rewriter(lines, table, position, rewrite), encoding))


def _require_replaceable(output: Path, reading: Reading, column: str) -> None:
    """Only a table of such predictions is replaced: an earlier output, or the input itself."""
    if output.is_file() and output.stat().st_size:
        try:
            for table in Tables(reading, [column]).of([single_file(output)]):
                table.position(column)
        except UserError:
            raise UserError(
                f"{output} exists, and has no column `{column}`. Choose another name, or remove it."
            ) from None


def _delimited(
    lines: Iterator[str], table: Table, position: int, rewrite: Rewrite
) -> Iterator[str]:
    separator, quoted = re.escape(table.reader.separator), table.reader.escape
    if quoted not in ('"', ""):
        raise UserError(
            f"{table.name} escapes quotation marks with backslashes. Double them instead."
        )
    cell = (f' ?{QUOTED_CELL}(?!") *|(?! ?")' if quoted else "") + f"[^{separator}\r\n]*"
    whole = re.compile(f"(?>(?:{cell}){separator})*+(?:{cell})[\r\n]*")
    wanted, record = re.compile(f"(?>(?:{cell}){separator}){{{position}}}({cell})"), ""
    yield from islice(lines, table.reader.first_line - 1)
    for number, line in enumerate(lines, table.reader.first_line):
        if whole.fullmatch(record := record + line):
            if (found := wanted.match(record)) and found[1].strip('"') != table.names[position]:
                record = (
                    record[: found.start(1)] + rewrite(found[1], number) + record[found.end() :]
                )
            yield record
            record = ""
    if record:
        raise UserError(
            f"A quoted cell of {table.name} does not end properly. Mend its quotation marks."
        )


def _json_lines(
    lines: Iterator[str], table: Table, position: int, rewrite: Rewrite
) -> Iterator[str]:
    decode, gap, name = json.JSONDecoder().raw_decode, re.compile(r"[\s,:]*"), table.names[position]

    def rewritten(line: str, at: int, prefix: str, number: int) -> str:
        """Within the object that opens just before `at`."""
        while line[(at := gap.match(line, at).end()) : at + 1] == '"':  # type: ignore[union-attr]
            key, at = decode(line, at)
            start = gap.match(line, at).end()  # type: ignore[union-attr]
            at = decode(line, start)[1]
            if prefix + key == name:
                return line[:start] + rewrite(line[start:at], number) + line[at:]
            if name.startswith(f"{prefix}{key}.") and line[start] == "{":
                return rewritten(line, start + 1, f"{prefix}{key}.", number)
        return line

    return (rewritten(line, line.find("{") + 1, "", number) for number, line in enumerate(lines, 1))


def _parquet(file: SourceFile, name: str, negative_rate: float, out: IO[bytes]) -> None:
    with file.binary(seekable=True) as stream:
        source = pq.ParquetFile(stream)
        position = source.schema_arrow.get_field_index(name)
        if position < 0 or not pa.types.is_floating(
            (field := source.schema_arrow.field(position)).type
        ):
            raise UserError(f"`{name}` is no plain column of numbers. Name one of probabilities.")
        with pq.ParquetWriter(out, source.schema_arrow) as writer:
            for batch in source.iter_batches():
                numbers = recalibrate(batch[position].to_numpy(False), negative_rate)
                values = pa.array(numbers, from_pandas=True).cast(field.type)
                writer.write_batch(batch.set_column(position, field, values))
