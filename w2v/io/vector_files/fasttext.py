"""Reads fastText's `.bin` models: their words, and the rows of their n-grams."""

import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from w2v.arrays import Array
from w2v.io.vector_files.contents import Contents, decoded

_MAGIC = (793712314).to_bytes(4, "little")
_ENTRY = re.compile(rb"([^\0]*+)\0(.{8}).", re.DOTALL)  # a word, its count and its type


def is_fasttext(start: bytes) -> bool:
    """Models from before 2017 have no mark, and start with two small numbers."""
    return start.startswith(_MAGIC) or start[2:4] == start[6:8] == b"\0\0"


class _Stream:
    def __init__(self, start: bytes, rest: Iterator[bytes]) -> None:
        self.block, self.at, self.rest = start, 0, rest

    def _read_on(self) -> None:
        if not (more := next(self.rest, b"")):
            raise ValueError("the fastText model ends early")
        self.block, self.at = self.block[self.at :] + more, 0

    def pieces(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if self.at == len(self.block):
                self._read_on()
            yield (piece := self.block[self.at : self.at + size])
            self.at, size = self.at + len(piece), size - len(piece)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, b"".join(self.pieces(struct.calcsize(layout))))

    def matrix(self, rows: int, dim: int, kept: int) -> Array:
        content = bytearray()
        for piece in self.pieces(4 * dim * rows):
            content += piece[: max(0, 4 * dim * kept - len(content))]
        return np.frombuffer(content, "<f4").reshape(-1, dim)

    def entry(self) -> tuple[bytes, bytes]:
        while not (found := _ENTRY.match(self.block, self.at)):
            self._read_on()
        self.at = found.end()
        return found[1], found[2]


def read_fasttext(
    start: bytes, rest: Iterator[bytes], limit: int | None, encoding: str
) -> Contents:
    """The output matrix is left unread."""
    stream, marked = _Stream(start, rest), start.startswith(_MAGIC)
    version = stream.numbers("<2i")[1] if marked else 0
    dim, *_, model, buckets, shortest, longest, _, _ = stream.numbers("<12id")
    if version == 11 and model == 3:  # as fastText reads its old classifiers
        longest = 0
    entries, words, _, _ = stream.numbers("<3iq")
    pruned = stream.numbers("<q")[0] if marked else -1
    found = [stream.entry() for _ in range(entries)][:words][:limit]
    if pruned >= 0 or (marked and stream.numbers("<?")[0]):
        raise ValueError("it is a compressed fastText model. Use the .bin that it was made from")
    if stream.numbers("<2q") != (words + buckets, dim) or min(dim, words, entries, buckets + 1) < 1:
        raise ValueError("its matrix does not fit its vocabulary")
    if len(found) != min(words, limit or words) or not 0 <= shortest < 100 > longest:
        raise ValueError("its settings are not those of a fastText model")
    matrix, ngrams = stream.matrix(words, dim, len(found)), stream.matrix(buckets, dim, buckets)
    return Contents(
        decoded([word for word, _ in found], encoding),
        matrix,
        np.frombuffer(b"".join(count for _, count in found), "<i8").clip(0),
        ngrams if buckets and longest > 0 else None,
        (shortest, longest),
    )
