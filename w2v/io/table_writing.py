"""Writes a table of results, in the format that the file's name tells."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from w2v.errors import UserError
from w2v.io.files import FORMULA, writing
from w2v.io.sources import single_file
from w2v.io.tables import FORMATS, Tables

if TYPE_CHECKING:
    import pandas as pd


def _ending(path: Path) -> str:
    endings = [ending.lower() for ending in path.suffixes[-2:]]
    return next((ending for ending in reversed(endings) if ending in FORMATS), ".csv")


def require_replaceable(path: Path, columns: list[str]) -> None:
    """A table replaces only an earlier one with these columns, and never a user's data."""
    unnamed = not (path.suffix or path.exists())  # one that exists may be a pipe
    if path.is_dir() or unnamed or FORMATS[_ending(path)] == "spreadsheet":
        raise UserError(f"Cannot write {path}. Name a .csv, .tsv, .jsonl or .parquet file.")
    if path.is_file() and path.stat().st_size:
        with suppress(UserError):
            for table in Tables(wanted=columns).of([single_file(path)]):
                if table.names[: len(columns)] == columns:
                    return
        raise UserError(f"{path} exists, and is another table. Choose another name, or remove it.")


def write_table(path: Path, frame: "pd.DataFrame") -> None:
    ending = _ending(path)
    with writing(path) as out:
        if FORMATS[ending] == "jsonl":
            frame.to_json(out, orient="records", lines=True, force_ascii=False)
        elif FORMATS[ending] == "parquet":
            pq.write_table(pa.table(frame).replace_schema_metadata(), out)
        else:
            separator = {".csv": ",", ".psv": "|"}.get(ending, "\t")
            table = pa.table(frame)
            cells = pa.table(list(map(_as_text, table.columns)), table.column_names)
            pyarrow.csv.write_csv(cells, out, pyarrow.csv.WriteOptions(delimiter=separator))


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    return pc.replace_substring_regex(column, f"^({FORMULA})", r"'\1")
