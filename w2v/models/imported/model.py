"""Another tool's vectors as a model. With fastText's n-grams, it has a vector for any word."""

import logging
import os
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from w2v.arrays import Array
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.vectors.lookup import ForeignLookup, Lookup

log = logging.getLogger(__name__)


class Imported(Model):
    _part_of: Path | None = None  # the file, if only its first words were read

    @classmethod
    def read(cls, path: str | os.PathLike[str], limit: int | None, encoding: str) -> Self:
        from w2v.io.vector_files.reading import read_vectors  # its libraries are slow to import

        words, matrix, counts, ngrams, lengths = read_vectors(path, limit, encoding)
        vocabulary = Vocabulary(words, np.zeros(len(words), np.int64) if counts is None else counts)
        if repeats := len(words) - len(vocabulary.index):
            log.warning("%d keys come again in the file. Each keeps its first vector.", repeats)
            first = sorted({word: at for at, word in reversed(list(enumerate(words)))}.values())
            vocabulary = Vocabulary([words[at] for at in first], vocabulary.counts[first])
            matrix = matrix[first]
        model = cls(vocabulary, {"inputs": matrix})
        model._part_of = Path(path).resolve() if limit == len(words) else None
        if ngrams is not None:
            model.weights["ngrams"], model.notes["ngram_lengths"] = ngrams, list(lengths)
            sizes = model._add_ngrams(model.words, matrix)
            matrix /= sizes[:, None] + 1
        return model

    def export(self, file: str | os.PathLike[str], format: str | None = None) -> None:
        if Path(file).resolve() == self._part_of:
            raise UserError(f"{file} would lose its words beyond `limit`. Choose another name.")
        super().export(file, format)

    @cached_property
    def lookup(self) -> Lookup:
        return ForeignLookup(self.vocabulary, self.tokenizer)

    def unseen_vectors(self, tokens: list[str]) -> Array:
        sums = np.zeros((len(tokens), self.dim), np.float32)
        sizes = self._add_ngrams(tokens, sums)
        return sums / np.maximum(sizes, 1)[:, None]

    def _add_ngrams(self, words: list[str], sums: Array) -> Array:
        from w2v.models.imported.ngrams import add_ngrams  # loads Numba

        shortest, longest = self.notes["ngram_lengths"]
        return add_ngrams(words, self.weights["ngrams"], shortest, longest, sums)
