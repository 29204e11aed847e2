"""Writes a token stream, and counts its tokens exactly."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.arrays import Array, row_blocks, with_room
from w2v.compiling import jit_cached
from w2v.data.ids import BREAK
from w2v.data.tokens import WORDS_FILE, Tokens
from w2v.data.word_index import WordIndex
from w2v.io.files import write_json


class TokenWriter:
    """Memory grows with the number of distinct tokens only. Empty lines are not kept."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.tokens = Tokens(folder)
        self.notes: dict[str, Any] = {}
        self._index, self._counts = WordIndex(), np.zeros(0, np.int64)
        self._file = (folder / "ids.i32").open("wb")
        self._last = BREAK

    def __enter__(self) -> Self:
        return self

    @property
    def words(self) -> pa.Array:
        return self._index.words

    @property
    def characters(self) -> int:
        words = self.words
        blocks = row_blocks(len(words), 1)
        return sum(int(self._counts[b] @ pc.utf8_length(words[b]).to_numpy()) for b in blocks)

    def register(self, words: Iterable[str] | pa.Array) -> Array:
        """This stream's ids for `words`."""
        given = _as_arrow(words)
        ids = np.empty(len(given), np.int32)
        for block in row_blocks(len(given), 4):
            ids[block] = self._index.add(given[block])
        self._counts = with_room(self._counts, len(self._index))
        return ids

    def write(self, ids: Array, table: Array | None = None) -> None:
        """With a `table`, the ids are places in it."""
        ids = ids.astype(np.int32)
        size = _count(ids, _NO_TABLE if table is None else table, self._counts, self._last)
        self._last = int(ids[size - 1]) if size else self._last
        self._file.write(ids[:size].data)

    def write_coded(self, words: list[str] | pa.Array, codes: Array) -> None:
        """Writes ids that refer to another list of words, and registers only those in use."""
        used, places = np.unique(np.append(BREAK, codes), return_inverse=True)
        self.write(places[1:] - 1, self.register(_as_arrow(words).take(used[1:])))

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if failure is not None:
                return
            self.write(np.array([BREAK]))
        words, folder = pa.record_batch({"word": self.words}), self.tokens.folder
        with (folder / WORDS_FILE).open("wb") as file, pa.ipc.new_file(file, words.schema) as out:
            out.write(words)
        np.save(folder / "counts.npy", self._counts[: len(words)])
        write_json(folder / "notes.json", self.notes)
        del self._index, self._counts


_NO_TABLE = np.zeros(0, np.int32)


def _as_arrow(words: Iterable[str] | pa.Array) -> pa.Array:
    return words if isinstance(words, pa.Array) else pa.array(words, pa.large_string())


@partial(jit_cached, nogil=True)
def _count(ids: Array, table: Array, counts: Array, last: int) -> int:
    """Translates and counts the ids, and moves all but repeated breaks to the front."""
    size = 0
    for at in range(len(ids)):
        own = table[ids[at]] if len(table) and ids[at] != BREAK else ids[at]
        if own != BREAK:
            counts[own] += 1
        ids[size] = own
        size += own != BREAK or last != BREAK
        last = own
    return size
