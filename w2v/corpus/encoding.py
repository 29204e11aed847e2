"""The last step before training: the vocabulary, and the text as its ids."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.corpus.ids import BREAK, map_ids
from w2v.corpus.tokens import Tokens
from w2v.corpus.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError

_DROPPED = -2


@dataclass(frozen=True)
class Corpus:
    """A folder with a vocabulary, and the ids of the training and the held-out text."""

    folder: Path

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.folder)

    @cached_property
    def ids(self) -> Array:
        return map_ids(self.folder / "train.i32")

    @cached_property
    def heldout_ids(self) -> Array:
        return map_ids(self.folder / "heldout.i32")


def encode(
    train: Tokens, heldout: Tokens, lexicon: Lexicon, min_count: int, folder: Path
) -> Corpus:
    words, counts = train.words, train.counts.tolist()
    # Ties go by spelling, so that ids do not depend on the order of the files.
    frequent = np.flatnonzero(train.counts >= min_count).tolist()
    frequent.sort(key=lambda index: (-counts[index], words[index]))
    if len(frequent) < 2:
        raise UserError(
            f"Training needs two distinct words, but of {train.total:,} tokens "
            f"{'only one word occurs' if frequent else 'no word occurs'} `min_count` "
            f"({min_count}) times. Lower `min_count`, or add text."
        )
    vocabulary = Vocabulary([words[i] for i in frequent], train.counts[frequent], lexicon)
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary.save(folder)
    for name, tokens, known in (("train", train, words), ("heldout", heldout, heldout.words)):
        found = vocabulary.ids(known)
        table = np.append(np.where(found < 0, _DROPPED, found), BREAK).astype(np.int32)
        with (folder / f"{name}.i32").open("wb") as file:
            for block in row_blocks(len(tokens.ids), 1):
                ids = table[tokens.ids[block]]
                file.write(ids[ids != _DROPPED].data)
    corpus = Corpus(folder)
    if not _has_neighbours(corpus.ids):
        raise UserError(
            "No line has two words of the vocabulary, so there is nothing to learn. "
            "Put words that belong together on one line, or lower `min_count`."
        )
    return corpus


def _has_neighbours(ids: Array) -> bool:
    blocks = (ids[block.start : block.stop + 1] for block in row_blocks(len(ids), 1))
    return any(((block[:-1] != BREAK) & (block[1:] != BREAK)).any() for block in blocks)
