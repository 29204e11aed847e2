"""The words that get vectors, and what it takes to find them in a user's text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from w2v.arrays import Array
from w2v.data.cleaning import Cleaning
from w2v.io.files import read_json, write_json

PHRASE_JOINER = "_"
MOST_SCANS = 8


class Lexicon(BaseModel):
    """What kind of thing the words are, and how they were made from the source."""

    kind: str = "text"  # its name in `KINDS`
    cleaning: Cleaning = Cleaning(tokenized=True, fold_case=False)
    holdout: float = 0
    phrases: list[tuple[str, str]] = []
    labels: dict[str, str] = {}
    relations: list[str] = []
    repeats: bool = False  # by default, an item that a session has may be recommended again
    weighted: bool = False  # some tokens count more than others
    reading: dict[str, Any] = {}  # the settings with which more of such data is read

    @cached_property
    def _phrase_set(self) -> set[tuple[str, str]]:
        return set(self.phrases)

    def with_phrases(self, tokens: list[str]) -> list[str]:
        joined, at = [], 0
        while at < len(tokens):
            size = 2 if tuple(tokens[at : at + 2]) in self._phrase_set else 1
            joined.append(PHRASE_JOINER.join(tokens[at : at + size]))
            at += size
        return joined


@dataclass(frozen=True)
class Vocabulary:
    """Most frequent first; a word's place is its id."""

    words: list[str]
    counts: Array
    lexicon: Lexicon = field(default_factory=Lexicon)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def find(self, word: str) -> int | None:
        """A command asks for a word or two, and a scan finds those sooner than `index` is built."""
        if "index" in vars(self) or next(self._scans, None) is None:
            return self.index.get(word)
        try:
            return self.words.index(word)
        except ValueError:
            return None

    @cached_property
    def _scans(self) -> Iterator[int]:
        return iter(range(MOST_SCANS))

    def ids(self, words: list[str]) -> Array:
        """-1 for a word that is not here."""
        return np.fromiter(map(self.index.get, words, repeat(-1)), np.int64, len(words))

    def save(self, folder: Path) -> None:
        write_json(folder / "words.json", self.words)
        write_json(folder / "lexicon.json", self.lexicon.model_dump())
        np.save(folder / "counts.npy", self.counts.astype(np.min_scalar_type(self.counts.max())))

    @classmethod
    def load(cls, folder: Path) -> Self:
        lexicon = Lexicon.model_validate(read_json(folder / "lexicon.json"))
        counts = np.load(folder / "counts.npy").astype(np.int64)
        return cls(read_json(folder / "words.json"), counts, lexicon)
