"""Writes vectors for other tools: word2vec text and binary, Parquet, and the projector's files."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from w2v.arrays import Array, row_blocks
from w2v.errors import UserError
from w2v.io.files import as_text, writing
from w2v.io.sources import single_file
from w2v.io.vector_files.reading import read_vectors
from w2v.settings import unknown_name

FORMATS = {"text": "", "binary": ".bin", "parquet": ".parquet", "projector": ".tsv"}
_METADATA, _METADATA_HEADER = ".metadata.tsv", b"word\tcount\tlabel\n"
_PARQUET_COLUMNS = ["word", "count", "vector"], ["word", "count", "label", "vector"]


class Rows(NamedTuple):
    words: list[str]
    vectors: Array
    counts: Array
    labels: dict[str, str]


def write_vectors(file: str | os.PathLike[str], format: str | None, rows: Rows) -> None:
    """Without a `format`, the file's name decides."""
    path = Path(file)
    format = format or next((n for n, end in FORMATS.items() if end in path.suffixes[-2:]), "text")
    if format not in FORMATS:
        raise UserError(unknown_name("format", format, FORMATS))
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, such as {path / 'vectors.txt'}.")
    _require_replaceable(path, format)
    if format == "parquet":
        return _write_parquet(path, rows)
    separators = re.compile(r"[\t\n\r]" if format == "projector" else r"\s", re.ASCII)
    if unfit := next(filter(separators.search, rows.words), None):
        raise UserError(
            f"The {format} format cannot hold the token {unfit!r}, because it has white space. "
            "Export to Parquet instead, or change such tokens in the source."
        )
    if format == "projector":
        return _write_projector(path, rows)
    words, dim = rows.vectors.shape
    numbers = " ".join(["%.9g"] * dim)  # nine digits give the same float32 back
    with writing(path) as out:
        out.write(f"{words} {dim}\n".encode())
        for word, vector in zip(rows.words, rows.vectors, strict=True):
            if format == "binary":
                out.write(word.encode() + b" " + vector.astype("<f4").tobytes() + b"\n")
            else:
                out.write(f"{word} {numbers % tuple(vector.tolist())}\n".encode())


def _require_replaceable(path: Path, format: str) -> None:
    """An export replaces an earlier export, and never a file such as the corpus."""

    def starts_like(file: Path, pattern: bytes) -> bool:
        with suppress(UserError), single_file(file).binary() as stream:
            return bool(re.match(pattern, stream.read(64)))
        return False

    def is_export(file: Path) -> bool:
        if format == "projector":
            return starts_like(path.with_suffix(_METADATA), _METADATA_HEADER)
        with suppress(UserError, pa.ArrowInvalid):
            if starts_like(file, b"PAR1"):
                return pq.read_schema(file).names in _PARQUET_COLUMNS
            return starts_like(file, rb"\d+ \d+\n") and bool(read_vectors(file))
        return False

    for file in [path, path.with_suffix(_METADATA)] if format == "projector" else [path]:
        if file.is_file() and file.stat().st_size and not is_export(file):
            raise UserError(
                f"{file} exists, and is not an earlier export. Choose another name, or remove it."
            )


def _write_parquet(path: Path, rows: Rows) -> None:
    dim = rows.vectors.shape[1]
    columns: dict[str, object] = {"word": rows.words, "count": rows.counts}
    columns |= {"label": list(map(rows.labels.get, rows.words))} if rows.labels else {}
    vectors = pa.FixedSizeListArray.from_arrays(rows.vectors.ravel(), dim)
    with writing(path) as out:
        table, group = pa.table(columns | {"vector": vectors}), next(row_blocks(len(vectors), dim))
        pq.write_table(table, out, group.stop, use_dictionary=False)


def _write_projector(path: Path, rows: Rows) -> None:
    """The vectors, and beside them NAME.metadata.tsv with the words."""
    with writing(path) as numbers, writing(path.with_suffix(_METADATA)) as metadata:
        np.savetxt(numbers, rows.vectors, fmt="%.6g", delimiter="\t")
        metadata.write(_METADATA_HEADER)
        for word, count in zip(rows.words, rows.counts.tolist(), strict=True):
            label = " ".join((rows.labels.get(word) or word).split())
            metadata.write(f"{as_text(word)}\t{count}\t{as_text(label)}\n".encode())
