"""Token streams: every distinct token with its exact count, and the text as their ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import BREAK, map_ids
from w2v.io.files import read_json

if TYPE_CHECKING:
    import pyarrow as pa

WORDS_FILE, WEIGHTS_FILE = "words.arrow", "weights.f32"


@dataclass(frozen=True)
class Tokens:
    """It keeps none of its files open, since a corpus may have thousands of streams."""

    folder: Path

    @property
    def spellings(self) -> "pa.Array":
        """The words, mapped from disk: with all the rare ones, there may be very many."""
        import pyarrow as pa  # a query never needs it

        return pa.ipc.open_file(pa.memory_map(str(self.folder / WORDS_FILE))).get_batch(0)[0]

    @property
    def words(self) -> list[str]:
        words: list[str] = self.spellings.to_pylist()
        return words

    def places_in(self, words: list[str]) -> Array:
        """Where each of its own words is among these, or -1."""
        import pyarrow as pa
        import pyarrow.compute as pc

        places = pc.index_in(self.spellings, pa.array(words, pa.large_string()))
        return places.fill_null(-1).to_numpy()

    @property
    def counts(self) -> Array:
        return np.asarray(np.load(self.folder / "counts.npy", mmap_mode="r"))

    @property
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
        words, ids, start = self.words, self.ids, 0
        for stop in np.flatnonzero(ids == BREAK).tolist():
            yield [words[index] for index in ids[start:stop].tolist()]
            start = stop + 1
