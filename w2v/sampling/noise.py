"""The distribution that negatives are drawn from, as an alias table."""

from dataclasses import dataclass
from itertools import dropwhile
from typing import Self

import numpy as np

from w2v.arrays import Array
from w2v.data.cleaning import Cleaner
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError
from w2v.io.delimited import parse_number
from w2v.io.lists import list_rows, malformed
from w2v.io.sources import single_file

NAMED_NOISE = ("unigram", "log_uniform")
MOST_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class NoiseTable:
    """Pick a slot uniformly; keep its own word with probability `own`, or else take its alias."""

    log_probabilities: Array
    own: Array
    alias: Array

    @classmethod
    def from_log_weights(cls, log_weights: Array) -> Self:
        shifted = log_weights - log_weights.max()
        log_probabilities = shifted - np.log(np.exp(shifted).sum())
        scaled = np.exp(log_probabilities) * len(shifted)
        mass, alias = scaled.tolist(), list(range(len(scaled)))
        light, heavy = np.flatnonzero(scaled < 1).tolist(), np.flatnonzero(scaled >= 1).tolist()
        while light and heavy:
            slot, donor = light.pop(), heavy[-1]
            alias[slot] = donor
            mass[donor] -= 1 - mass[slot]
            if mass[donor] < 1:
                light.append(heavy.pop())
        return cls(log_probabilities, np.clip(mass, 0, 1), np.array(alias, np.int32))

    @property
    def probabilities(self) -> Array:
        return np.exp(self.log_probabilities)


def noise_table(vocabulary: Vocabulary, noise: str, exponent: float) -> NoiseTable:
    if noise == "unigram":
        # In logs, any exponent stays finite.
        return NoiseTable.from_log_weights(exponent * np.log(vocabulary.counts))
    if noise == "log_uniform":
        ranks = np.arange(1, len(vocabulary) + 1)
        return NoiseTable.from_log_weights(np.log(np.log1p(1 / ranks)))
    return NoiseTable.from_log_weights(np.log(_read_weights(noise, vocabulary)))


def _read_weights(path: str, vocabulary: Vocabulary) -> Array:
    """Rows of word and weight. A word that is not listed gets the smallest listed weight."""
    file = single_file(path, f"`noise` is {', '.join(NAMED_NOISE)} or a file of words and weights.")
    cleaner = Cleaner(vocabulary.lexicon.cleaning)
    weights = np.zeros(len(vocabulary))
    # Rows with no number at the top are a title or a header.
    rows = dropwhile(lambda row: parse_number(row[1][-1]) is None, list_rows(file, MOST_WEIGHTS))
    for line, cells in rows:
        weight = parse_number(cells[1]) if len(cells) == 2 else None
        if weight is None or weight <= 0:
            raise malformed(file, (line, cells), "a word and a weight above zero")
        index = vocabulary.index.get(cells[0], vocabulary.index.get(cleaner.normalise(cells[0])))
        if index is not None:
            weights[index] += weight
    if not weights.any():
        raise UserError(f"{file.name} lists no word of the vocabulary. Put words first in a row.")
    return np.where(weights > 0, weights, weights[weights > 0].min())
