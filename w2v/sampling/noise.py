"""The distribution that negatives are drawn from, as an alias table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from w2v.arrays import Array
from w2v.data.cleaning import Cleaner
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError

NAMED_NOISE = ("unigram", "log_uniform")
MOST_WEIGHTS = 20_000_000
_WORDS, _WEIGHTS = {"word", "token", "item"}, {"weight", "count", "frequency", "probability"}
_NO_NUMBER = {"nan", "na", "n/a", "null", "none", "inf", "-inf", "-", "?"}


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

    def draw(self, count: int, random: np.random.Generator) -> Array:
        slots = random.integers(len(self.own), size=count)
        return np.where(random.random(count) < self.own[slots], slots, self.alias[slots])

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
    from w2v.io.layout import first_row, plain_name  # their libraries are slow to import
    from w2v.io.sources import single_file
    from w2v.io.tables import Tables, is_number, numbers

    file = single_file(path, f"`noise` is {', '.join(NAMED_NOISE)} or a file of words and weights.")
    cleaner, weights = Cleaner(vocabulary.lexicon.cleaning), np.zeros(len(vocabulary))

    def header(rows: list[list[str]]) -> int | None:
        """The last row above the first number, or the first weight that is missing."""
        first = first_row(lambda cells: any(is_number(c) or c in _NO_NUMBER for c in cells[1:]))
        named = first_row(lambda cells: _WORDS & {*cells} and _WEIGHTS & {*cells})(rows)
        above = (at for at in range(first(rows) or 0) if any(rows[at][1:]))
        return max(above, default=None) if named is None else named

    for table in Tables(find_header=header, is_list=True).of([file]):
        names, rows = list(map(plain_name, table.names)), list(table.rows(MOST_WEIGHTS))
        found = [[at for at, n in enumerate(names) if n in known] for known in (_WORDS, _WEIGHTS)]
        if all(len(columns) == 1 for columns in found):
            rows = [
                (line, [c for [at] in found for c in cells[at : at + 1]]) for line, cells in rows
            ]
        for row, weight in zip(rows, numbers(["".join(c[1:]) for _, c in rows]), strict=True):
            if len(row[1]) != 2 or weight is None or weight <= 0:
                raise table.malformed(row, "a word and then a weight above zero")
            word = row[1][0]
            index = vocabulary.index.get(word, vocabulary.index.get(cleaner.normalise(word)))
            if index is not None:
                weights[index] += weight
    if not weights.any():
        raise UserError(f"{file.name} lists no word of the vocabulary. Put words first in a row.")
    return np.where(weights > 0, weights, weights[weights > 0].min())
