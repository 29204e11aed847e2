"""Recalibrates one column of a table of predictions. Every other character stays as it was."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from w2v.downsampling import check_rate, recalibrate
from w2v.errors import UserError
from w2v.io.delimited import parse_number
from w2v.io.files import writing
from w2v.io.reading import Reading
from w2v.io.sources import SourceFile, single_file
from w2v.io.tables import FORMATS, DelimitedTable, JsonLinesTable, open_table

MISSING = ("", "na", "n/a", "nan", "null", "none")

Rewrite = Callable[[str, int], str]  # a cell's text and its line


def recalibrate_table(
    source: str, column: str, negative_rate: float, output: Path, encoding: str = "utf-8"
) -> None:
    check_rate(negative_rate)
    file = single_file(source)
    table = open_table(file, Reading.parse({"encoding": encoding}), [column])
    position = table.position(column)
    if FORMATS.get(output.suffix.lower()) not in (None, FORMATS.get(file.suffix, "csv")):
        raise UserError(f"The output keeps the input's format. End its name with {file.suffix}.")

    def rewrite(cell: str, line: int) -> str:
        text = cell.strip('" ')
        if text.lower() in MISSING:
            return cell
        number, unit = parse_number(text.removesuffix("%")), 100 if text.endswith("%") else 1
        if number is None or not 0 <= number <= unit:
            raise UserError(
                f"{file.name}, line {line}: {text!r} in `{column}` is no probability. "
                "Give numbers from 0 to 1."
            )
        corrected = f"{unit * recalibrate(number / unit, negative_rate):.12g}" + "%" * (unit > 1)
        return cell.replace(text, corrected.replace(".", ",") if "," in text else corrected)

    with writing(output) as out:
        if isinstance(table, DelimitedTable | JsonLinesTable):
            with file.binary() as stream:
                marked = stream.read(3) == codecs.BOM_UTF8
            rewriter = _delimited if isinstance(table, DelimitedTable) else _json_lines
            lines = rewriter(table, position, rewrite)  # type: ignore[arg-type]
            out.writelines(codecs.iterencode(lines, "utf-8-sig" if marked else table.encoding))
        else:
            _parquet(file, position, negative_rate, out)


def _delimited(table: DelimitedTable, position: int, rewrite: Rewrite) -> Iterator[str]:
    layout, record = table.layout, list[str]()
    delimiter = re.escape(layout.delimiter)
    cell = ('"(?:[^"]|"")*"|' if layout.quoted else "") + f"[^{delimiter}\r\n]*"
    wanted = re.compile(f"(?>(?:{cell}){delimiter}){{{position}}}({cell})")

    def remembered(text: IO[str]) -> Iterator[str]:
        for line in text:
            record.append(line)
            yield line

    for _ in table.rows([position]):  # refuses ragged rows, whose cells would be out of place
        pass
    with table.file.text(table.encoding, newline="") as text:
        reader = layout.reader(remembered(text))
        for row, _ in enumerate(reader):
            raw = "".join(record)
            record.clear()
            if row > layout.first_row and (found := wanted.match(raw)):
                raw = (
                    raw[: found.start(1)] + rewrite(found[1], reader.line_num) + raw[found.end() :]
                )
            yield raw


def _json_lines(table: JsonLinesTable, position: int, rewrite: Rewrite) -> Iterator[str]:
    decode, gap = json.JSONDecoder().raw_decode, re.compile(r"[\s,:]*")
    for _ in table.rows([position]):  # refuses lines that are no objects
        pass

    def skip(line: str, at: int) -> int:
        return gap.match(line, at).end()  # type: ignore[union-attr]

    with table.file.text(table.encoding, newline="") as text:
        for number, line in enumerate(text, 1):
            at = skip(line, line.find("{") + 1)
            while line[at : at + 1] == '"':
                key, at = decode(line, at)
                start = skip(line, at)
                end = decode(line, start)[1]
                if key == table.columns[position]:
                    line = line[:start] + rewrite(line[start:end], number) + line[end:]
                    break
                at = skip(line, end)
            yield line


def _parquet(file: SourceFile, position: int, negative_rate: float, out: IO[bytes]) -> None:
    with file.binary() as stream:
        source = pq.ParquetFile(stream)
        field = source.schema_arrow.field(position)
        if not pa.types.is_floating(field.type):
            raise UserError(f"`{field.name}` holds {field.type}. Name a column of probabilities.")
        with pq.ParquetWriter(out, source.schema_arrow) as writer:
            for batch in source.iter_batches():
                corrected = recalibrate(batch[position].to_numpy(False), negative_rate)
                values = pa.array(corrected, from_pandas=True).cast(field.type)
                writer.write_batch(batch.set_column(position, field, values))
