"""Keys with a vector each, and the queries that need nothing more."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.cleaning import Cleaner, Tokenizer
from w2v.data.kind import Kind, kind_of
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UnknownWordError, UserError
from w2v.io.vector_files import write_vectors
from w2v.vectors.search import Index, unit_rows

if TYPE_CHECKING:
    import torch


def check_count(k: int) -> None:
    if k < 1:
        raise UserError(f"`k` cannot be {k}. Ask for one word or more.")


@dataclass(eq=False, repr=False)
class Vectors:
    vocabulary: Vocabulary
    weights: dict[str, Array]  # `inputs` has a row for each word
    tokenizer: Tokenizer | None = field(default=None, kw_only=True)

    @property
    def can_rotate(self) -> bool:
        return True

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @property
    def counts(self) -> Array:
        return self.vocabulary.counts

    @property
    def dim(self) -> int:
        return int(self.weights["inputs"].shape[1])

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.vocabulary)

    @cached_property
    def vectors(self) -> Array:
        return np.ascontiguousarray(self.weights["inputs"])

    @cached_property
    def card(self) -> str | None:
        """The card to score and search on, if any."""
        return None

    @cached_property
    def index(self) -> Index:
        return Index(self.vectors, self.card)

    @cached_property
    def _cleaner(self) -> Cleaner:
        return Cleaner(self.vocabulary.lexicon.cleaning, self.tokenizer)

    def label(self, word: str) -> str | None:
        return self.vocabulary.lexicon.labels.get(word)

    def tokens(self, text: str) -> list[str]:
        """`text`, cleaned as the corpus was."""
        if self.kind.opaque and text in self.vocabulary.index:
            return [text]  # an id may have spaces
        with_phrases = self.vocabulary.lexicon.with_phrases
        lines = text.split("\n")
        return [token for line in lines for token in with_phrases(self._cleaner.tokens(line))]

    def spelling(self, word: str) -> str:
        """`word` as the vocabulary has it, or would have it."""
        if word in self.vocabulary.index:
            return word
        plain = self._cleaner.normalise(word)
        if plain in self.vocabulary.index or self.vocabulary.lexicon.cleaning.tokenizer:
            return plain
        tokens = self.tokens(word)
        return tokens[0] if len(tokens) == 1 else plain

    def find(self, word: str) -> int | None:
        return self.vocabulary.index.get(self.spelling(word))

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, word: str) -> Array:
        index = self.find(word)
        return self.unseen_vector(word) if index is None else np.array(self.vectors[index])

    def unseen_vector(self, word: str) -> Array:
        """The vector of a word outside the vocabulary, which most models cannot give."""
        raise self.unknown(word)

    def unknown(self, word: str) -> UnknownWordError:
        def cure() -> str:
            close = difflib.get_close_matches(self.spelling(word), self.words[:50_000], 3, 0.75)
            if close:
                return f"Did you mean {' or '.join(map(repr, close))}?"
            return "Try another, or train with a lower `min_count`."

        return UnknownWordError(word, cure)

    def get(self, word: str) -> Array | None:
        """The word's vector, or None if it has none."""
        try:
            return self[word]
        except UnknownWordError:
            return None

    def embed(self, text: str) -> Array | None:
        """The mean vector of a text's tokens, or None if none has a vector."""
        vectors = [v for token in self.tokens(text) if (v := self.get(token)) is not None]
        return np.mean(vectors, axis=0) if vectors else None

    def similarity(self, first: str, second: str) -> float:
        return float(unit_rows(self[first]) @ unit_rows(self[second]))

    def similar(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        return self.nearest(self[word], k, exclude=[word])

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> list[tuple[str, float]]:
        """a is to b as c is to the result."""
        query = unit_rows(self[b]) - unit_rows(self[a]) + unit_rows(self[c])
        return self.nearest(query, k, exclude=[a, b, c])

    def nearest(
        self, vector: Array, k: int = 10, exclude: Sequence[str] = ()
    ) -> list[tuple[str, float]]:
        check_count(k)
        excluded = {self.find(word) for word in exclude}
        [rows], [cosines] = self.index.search(np.asarray(vector)[None], k + len(excluded))
        found = zip(rows.tolist(), cosines.tolist(), strict=True)
        return [(self.words[i], cosine) for i, cosine in found if i not in excluded][:k]

    def rotated(self, rotation: Array) -> Self:
        """A copy whose vectors are multiplied by an orthogonal matrix, with the same scores."""
        return replace(self, weights=self.weights | {"inputs": self.weights["inputs"] @ rotation})

    def export(self, file: str | os.PathLike[str], format: str | None = None) -> None:
        """Write word2vec `text` or `binary`, or `projector` files; by default the name decides."""
        labels = (self.label(word) or word for word in self.words)
        details = zip(self.counts.tolist(), labels, strict=True)
        write_vectors(file, format, self.words, self.vectors, details)

    def to_torch(self, freeze: bool = True) -> "torch.nn.Embedding":
        """Row i is the vector of `words[i]`."""
        import torch

        embedding: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(
            torch.tensor(self.vectors), freeze=freeze
        )
        return embedding
