"""Other tools' vector files: word2vec text and binary, GloVe, fastText `.vec`, the projector."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import chain
from pathlib import Path

import numpy as np

from w2v.arrays import Array
from w2v.errors import UserError
from w2v.io.files import writing
from w2v.settings import unknown_name

FORMATS = ("text", "binary", "projector")
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_LONGEST_LINE = 1 << 22
_METADATA, _METADATA_HEADER = ".metadata.tsv", b"word\tcount\tlabel\n"

Details = Iterable[tuple[int, str]]  # each word's count and label, for the projector
Entries = Iterator[tuple[bytes, Array]]


def read_vectors(path: str | os.PathLike[str]) -> tuple[list[str], Array]:
    """The words of a vectors file, and their matrix."""
    from w2v.io.sources import single_file  # fsspec is slow to import

    file = single_file(path)
    vectors: dict[str, Array] = {}
    with file.binary() as stream, np.errstate(over="ignore"):
        try:
            for word, vector in _entries(BufferedReader(stream)):  # type: ignore[arg-type]
                # word2vec.c cuts long words in the middle of a character.
                vectors.setdefault(word.decode(errors="replace"), vector)
            matrix = np.stack(list(vectors.values()))
            if not np.isfinite(matrix).all():
                raise ValueError("some values are not finite")
        except ValueError as error:
            raise UserError(
                f"Cannot read {file.name} as vectors: {error}. "
                "Give a whole word2vec, GloVe or .vec file in UTF-8, or a model folder."
            ) from None
    return list(vectors), matrix


def _entries(stream: BufferedReader) -> Entries:
    lines = filter(bytes.strip, iter(lambda: stream.readline(_LONGEST_LINE), b""))
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    if first.startswith(_FASTTEXT_MAGIC):
        raise ValueError("it is a fastText model, whose vectors are in the .vec file beside it")
    if not (header := re.fullmatch(rb"\s*(\d+)\s+(\d+)\s*", first)):
        if len(first.split()) < 2:
            raise ValueError("it does not start with a word and its numbers")
        yield from _text_entries(chain([first], lines), len(first.split()) - 1)
        return
    count, dim = map(int, header.groups())
    ahead = stream.peek().lstrip()[: 4 * dim + 64].split(b"\n")[0].split(None, 1)
    numbers = ahead[1] if len(ahead) == 2 else b""
    textual = re.fullmatch(rb"[-+.,\deEnaif\s]+", numbers) and len(numbers.split()) >= min(dim, 3)
    found = 0
    for entry in _text_entries(lines, dim) if textual else _binary_entries(stream, dim):
        found += 1
        yield entry
    if found != count or count == 0:
        raise ValueError(f"its first line promises {count:,} words, and {found:,} follow")


def _text_entries(lines: Iterator[bytes], dim: int) -> Entries:
    for line in lines:
        word, *numbers = line.strip().rsplit(None, dim)  # some GloVe words have spaces
        if len(numbers) != dim or re.search(rb"\s-?\d*\.\d+$", word):
            raise ValueError(f"{line[:30].decode(errors='replace')!r} has not {dim} numbers")
        yield word, np.array(numbers, np.float32)


def _binary_entries(stream: BufferedReader, dim: int) -> Entries:
    pending, size = b"", 4 * dim
    while block := stream.read(1 << 22):
        pending, at = pending + block, 0
        while 0 <= (space := pending.find(b" ", at)) < len(pending) - size:
            yield pending[at:space].lstrip(b"\n"), np.frombuffer(pending, "<f4", dim, space + 1)
            at = space + 1 + size
        pending = pending[at:]


def write_vectors(
    file: str | os.PathLike[str],
    format: str | None,
    words: list[str],
    vectors: Array,
    details: Details,
) -> None:
    """Without a `format`, the file's name decides."""
    path = Path(file)
    by_name = {".bin": "binary", ".tsv": "projector"}
    format = format or next((by_name[s] for s in path.suffixes[-2:] if s in by_name), "text")
    if format not in FORMATS:
        raise UserError(unknown_name("format", format, FORMATS))
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, such as {path / 'vectors.txt'}.")
    _require_replaceable(path, format)
    separators = re.compile(r"[\t\n\r]" if format == "projector" else r"\s", re.ASCII)
    if unfit := next(filter(separators.search, words), None):
        raise UserError(
            f"The {format} format cannot hold the token {unfit!r}, because it has white space. "
            "Save a model folder instead, or change such tokens in the source."
        )
    if format == "projector":
        _write_projector(path, words, vectors, details)
        return
    numbers = " ".join(["%.9g"] * vectors.shape[1])  # nine digits give the same float32 back
    with writing(path) as out:
        out.write(f"{len(words)} {vectors.shape[1]}\n".encode())
        for word, vector in zip(words, vectors, strict=True):
            if format == "binary":
                out.write(word.encode() + b" " + vector.astype("<f4").tobytes() + b"\n")
            else:
                out.write(f"{word} {numbers % tuple(vector.tolist())}\n".encode())


def _require_replaceable(path: Path, format: str) -> None:
    """An export replaces an earlier export, and never a file such as the corpus."""
    from w2v.io.sources import single_file

    def starts_like(file: Path, pattern: bytes) -> bool:
        with suppress(UserError), single_file(file).binary() as stream:
            return bool(re.match(pattern, stream.read(64)))
        return False

    def is_export(file: Path) -> bool:
        if format == "projector":
            return starts_like(path.with_suffix(_METADATA), _METADATA_HEADER)
        with suppress(UserError):
            return starts_like(file, rb"\d+ \d+\n") and bool(read_vectors(file))
        return False

    for file in [path, path.with_suffix(_METADATA)] if format == "projector" else [path]:
        if file.is_file() and file.stat().st_size and not is_export(file):
            raise UserError(
                f"{file} exists, and is not an earlier export. Choose another name, or remove it."
            )


def _write_projector(path: Path, words: list[str], vectors: Array, details: Details) -> None:
    """The vectors, and beside them NAME.metadata.tsv with the words."""
    with writing(path) as numbers, writing(path.with_suffix(_METADATA)) as metadata:
        np.savetxt(numbers, vectors, fmt="%.6g", delimiter="\t")
        metadata.write(_METADATA_HEADER)
        for word, (count, label) in zip(words, details, strict=True):
            cells = _as_text(word), str(count), _as_text(" ".join(label.split()))
            metadata.write(("\t".join(cells) + "\n").encode())


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, but not after an apostrophe."""
    return f"'{cell}" if re.match(r'[ "]*[=+@-](?![\d.]*$)', cell) else cell
