"""Token streams: every distinct token with its exact count, and the text as their ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import BREAK, map_ids, translate
from w2v.io.files import read_json, write_json

WEIGHTS_FILE = "weights.f32"


@dataclass(frozen=True)
class Tokens:
    folder: Path

    @property
    def words(self) -> list[str]:
        """Read anew each time: with all the rare tokens, the list is too large to keep about."""
        words: list[str] = read_json(self.folder / "words.json")
        return words

    @cached_property
    def counts(self) -> Array:
        return np.load(self.folder / "counts.npy")

    @cached_property
    def ids(self) -> Array:
        return map_ids(self.folder / "ids.i32")

    @property
    def weights(self) -> Array | None:
        """One for each token, unless all count alike."""
        file = self.folder / WEIGHTS_FILE
        return np.fromfile(file, np.float32) if file.exists() else None

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def notes(self) -> dict[str, Any]:
        """What the writer had to say about its input."""
        notes: dict[str, Any] = read_json(self.folder / "notes.json")
        return notes

    def lines(self) -> Iterator[list[str]]:
        words, start = self.words, 0
        for stop in np.flatnonzero(self.ids == BREAK).tolist():
            yield [words[index] for index in self.ids[start:stop].tolist()]
            start = stop + 1


class TokenWriter:
    """Memory grows with the number of distinct tokens only. Empty lines are not kept."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.tokens = Tokens(folder)
        self.notes: dict[str, Any] = {}
        self._index: dict[str, int] = defaultdict(count().__next__)
        self._counts = np.zeros(1, np.int64)  # breaks come first
        self._file = (folder / "ids.i32").open("wb")
        self._line_is_empty = True

    def __enter__(self) -> Self:
        return self

    @property
    def counts(self) -> Array:
        return self._counts[1 : 1 + len(self._index)]

    @property
    def characters(self) -> int:
        return int(self.counts @ np.fromiter(map(len, self._index), np.int64))

    def register(self, words: Iterable[str]) -> Array:
        """This stream's ids for `words`."""
        ids, index = np.fromiter(map(self._index.__getitem__, words), np.int32), self._index
        if len(self._counts) <= len(index):
            self._counts = np.pad(self._counts, (0, len(index)))
        return ids

    def write(self, ids: Array) -> None:
        if len(ids) == 0:
            return
        breaks = ids == BREAK
        repeated = breaks & np.append(self._line_is_empty, breaks[:-1])
        self._line_is_empty = bool(breaks[-1])
        ids = ids[~repeated].astype(np.int32, copy=False)
        np.add.at(self._counts, ids + 1, 1)
        self._file.write(ids.data)

    def write_coded(self, words: list[str], codes: Array) -> None:
        """Write ids that refer to another list of words."""
        used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
        own = np.zeros(len(words), np.int32)
        own[used] = self.register(words[code] for code in used.tolist())
        self.write(translate(codes, own))

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if failure is None:
                self.write(np.array([BREAK]))
        if failure is None:
            np.save(self.tokens.folder / "counts.npy", self.counts)
            write_json(self.tokens.folder / "words.json", list(self._index))
            write_json(self.tokens.folder / "notes.json", self.notes)
