"""A corpus on disk: first as three parts of tokens, and then with a vocabulary and its ids."""

import shutil
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from w2v.arrays import Array, row_blocks
from w2v.data.ids import BREAK, map_ids, translate
from w2v.data.tokens import WEIGHTS_FILE, Tokens
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError
from w2v.io.files import read_json, write_json
from w2v.resources import reading_threads, thread_map

Part = Literal["train", "validation", "test"]
PARTS: tuple[Part, ...] = ("train", "validation", "test")
HELD_OUT = PARTS[1:]

_DROPPED = -2


class Split(BaseModel):
    """A rule puts examples in an order, and those up to a boundary are trained on.

    The order is by a hash of the example, or by time. So it holds as a corpus grows.
    """

    rule: str = ""  # a digest of all that decides the order; empty if that is not known
    boundary: list[int | float]  # compared like words in a dictionary

    def excludes_held_out_of(self, later: "Split") -> bool:
        return bool(self.rule) and self.rule == later.rule and self.boundary <= later.boundary


@dataclass(frozen=True)
class Prepared:
    """A folder with the three parts, and how they were made."""

    folder: Path

    def part(self, name: Part) -> Tokens:
        return Tokens(self.folder / name)

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon.model_validate(read_json(self.folder / "lexicon.json"))

    @property
    def statistics(self) -> dict[str, float]:
        statistics: dict[str, float] = read_json(self.folder / "statistics.json")
        return statistics

    @property
    def split(self) -> Split:
        return Split.model_validate(read_json(self.folder / "split.json"))

    @property
    def whole(self) -> "Prepared":
        """The same source with nothing held out. A kind that `refits` writes it."""
        return Prepared(self.folder / "whole")

    @property
    def lacks_some(self) -> bool:
        """Whether the training part is less than `whole`."""
        return self.part("train").total < self.whole.part("train").total

    def counts_of(self, words: list[str]) -> Array:
        """How often each word occurs in the whole source."""
        if self.whole.folder.exists():  # the parts may overlap
            return self.whole.counts_of(words)
        counts = np.zeros(len(words) + 1, np.int64)  # the last collects all other words
        for part in map(self.part, PARTS):
            np.add.at(counts, part.places_in(words), part.counts)
        return counts[:-1]

    def describe(
        self, lexicon: Lexicon, boundary: list[float] | None = None, /, **statistics: float
    ) -> Self:
        """`boundary` is that of its `Split`, unless a hash chooses what is held out."""
        held_out = sum(self.part(name).total for name in HELD_OUT)
        totals = {"training_tokens": self.part("train").total, "heldout_tokens": held_out}
        write_json(self.folder / "lexicon.json", lexicon.model_dump())
        write_json(self.folder / "statistics.json", totals | statistics)
        write_json(self.folder / "split.json", {"boundary": boundary or [1 - lexicon.holdout]})
        return self


class TrainingData(BaseModel):
    """What a model records of the data that it was trained on."""

    checksum: str  # of the training part, as ids and words
    tokens: int  # in that part, rare ones included
    holdout: float  # the share of the source that it did not see
    split: Split


@dataclass(frozen=True)
class Corpus:
    """A folder with a vocabulary, the training part as its ids, and the held-out parts."""

    folder: Path

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.folder)

    @cached_property
    def ids(self) -> Array:
        return map_ids(self.folder / "train.i32")

    @cached_property
    def weights(self) -> Array | None:
        """One for each of `ids`, unless all count alike."""
        file = self.folder / WEIGHTS_FILE
        return np.memmap(file, np.float32, "r") if file.exists() else None

    @cached_property
    def record(self) -> TrainingData:
        return TrainingData.model_validate(read_json(self.folder / "record.json"))

    def held_out(self, part: Part) -> Tokens:
        return Tokens(self.folder / part)

    @classmethod
    def write(
        cls, folder: Path, prepared: Prepared, vocabulary: Vocabulary, blocks: Iterable[Array]
    ) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        vocabulary.save(folder)
        checksum = zlib.crc32((folder / "words.json").read_bytes())
        with (folder / "train.i32").open("wb") as file:
            for ids in blocks:
                file.write(ids.data)
                checksum = zlib.crc32(ids.data, checksum)
        if (weights := (train := prepared.part("train")).weights) is not None:
            is_token = train.ids != BREAK
            kept = ~is_token | (translate(train.ids, train.places_in(vocabulary.words)) >= 0)
            weights[is_token.cumsum() - 1][kept].tofile(folder / WEIGHTS_FILE)
        for part in HELD_OUT:
            shutil.copytree(prepared.part(part).folder, folder / part)
        tokens, holdout = prepared.part("train").total, vocabulary.lexicon.holdout
        record = TrainingData(
            checksum=f"{checksum:08x}", tokens=tokens, holdout=holdout, split=prepared.split
        )
        write_json(folder / "record.json", record.model_dump())
        return cls(folder)


def frequent_words(
    words: list[str], counts: Array, min_count: int | Array, lexicon: Lexicon
) -> Vocabulary:
    """Ties go by spelling, so that ids do not depend on the order of the files."""
    frequent = np.array(
        sorted(np.flatnonzero(counts >= min_count).tolist(), key=words.__getitem__), int
    )
    frequent = frequent[np.argsort(-counts[frequent], kind="stable")]
    return Vocabulary([words[i] for i in frequent.tolist()], counts[frequent], lexicon)


def encoded(tokens: Tokens, vocabulary: Vocabulary) -> Iterator[Array]:
    """Blocks of the vocabulary's ids, without the words that it lacks."""
    found, own_ids = tokens.places_in(vocabulary.words), tokens.ids
    table = np.append(np.where(found < 0, _DROPPED, found), np.int32(BREAK))

    def encode(block: slice) -> Array:
        ids = table.take(own_ids[block])
        return ids[ids != _DROPPED]

    with thread_map(reading_threads()) as map_threads:
        yield from map_threads(encode, row_blocks(len(own_ids), 4))


def encode_sequences(
    prepared: Prepared, min_count: int, folder: Path, earlier: Vocabulary | None = None
) -> Corpus:
    """The words of an `earlier` vocabulary are spared `min_count`, unless they have grown rarer."""
    train = prepared.part("train")
    wanted = train.counts >= min_count
    if earlier:
        as_common = prepared.counts_of(earlier.words) >= earlier.counts
        wanted |= np.append(as_common, False)[train.places_in(earlier.words)]
    words = train.spellings.filter(wanted).to_pylist()
    vocabulary = frequent_words(words, train.counts[wanted], 1, prepared.lexicon)
    if len(vocabulary) < 2:
        cure = "Lower `min_count`, or add text." if len(wanted) > 1 else "Add text."
        raise UserError(
            f"Training needs two distinct words, but of {train.total:,} tokens "
            f"{'only one word occurs' if vocabulary else 'no word occurs'} `min_count` "
            f"({min_count}) times. {cure}"
        )
    corpus = Corpus.write(folder, prepared, vocabulary, encoded(train, vocabulary))
    if not _has_neighbours(corpus.ids):
        raise UserError(
            "No line has two words of the vocabulary, so there is nothing to learn. "
            "Put words that belong together on one line, or lower `min_count`."
        )
    return corpus


def _has_neighbours(ids: Array) -> bool:
    blocks = (ids[block.start : block.stop + 1] for block in row_blocks(len(ids), 1))
    return any(((block[:-1] != BREAK) & (block[1:] != BREAK)).any() for block in blocks)
