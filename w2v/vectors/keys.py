"""Keys with a vector each: finding them, and the mean vectors of texts."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from w2v.arrays import Array
from w2v.data.cleaning import Tokenizer
from w2v.data.kind import Kind, kind_of
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UnknownWordError, WrongTypeError
from w2v.vectors.lookup import IdLookup, Lookup, Text, is_missing

Word = str | int  # an id may be a whole number


def listed(words: Any) -> list[Any]:
    """One word, or several."""
    if hasattr(words, "columns"):
        raise WrongTypeError("A DataFrame is no list. Give one of its columns.")
    several = isinstance(words, Iterable) and not isinstance(words, str | bytes)
    return list(words) if several else [words]


@dataclass(eq=False, repr=False)
class Keys:
    vocabulary: Vocabulary
    weights: dict[str, Array]  # `inputs` has a row for each word
    tokenizer: Tokenizer | None = field(default=None, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which may be large or on a card."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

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
    def lookup(self) -> Lookup:
        return (IdLookup if self.kind.opaque else Lookup)(self.vocabulary, self.tokenizer)

    @property
    def has_subwords(self) -> bool:
        return "ngrams" in self.weights

    def unseen_vectors(self, tokens: list[str]) -> Array:
        """The vectors of tokens outside the vocabulary, if it `has_subwords`."""
        raise NotImplementedError

    def label(self, word: Word) -> str | None:
        labels = self.vocabulary.lexicon.labels
        return labels.get(self.spelling(word)) if labels else None

    def tokens(self, text: Text) -> list[str]:
        """`text`, cleaned as the corpus was."""
        return self.lookup.tokens(text)

    def spelling(self, word: Word) -> str:
        """`word` as the vocabulary has it, or would have it."""
        return self.lookup.spelling(word)

    def find(self, word: Word) -> int | None:
        if isinstance(word, str) and (row := self.vocabulary.find(word)) is not None:
            return row
        return self.vocabulary.find(self.spelling(word))

    def __contains__(self, word: Word) -> bool:
        return not is_missing(word) and self.find(word) is not None

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __getitem__(self, words: Word | Iterable[Word]) -> Array:
        """A word's vector, or for a list of words a matrix."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            if (vector := self.get(words)) is None:
                raise self.unknown(words)
            return vector
        rows = list(map(self.find, words := list(words)))
        if None in rows:
            return np.array([self[word] for word in words])
        return self.vectors[np.array(rows, np.int64)]

    def get(self, word: Word) -> Array | None:
        """The word's vector, or None if it has none."""
        if (row := self.find(word)) is not None:
            return np.array(self.vectors[row])
        if not (self.has_subwords and (spelling := self.spelling(word)).strip()):
            return None
        [vector] = self.unseen_vectors([spelling])
        return vector if vector.any() else None

    def unknown(self, word: Word) -> UnknownWordError:
        def cure() -> str:
            close = difflib.get_close_matches(self.spelling(word), self.words[:50_000], 3, 0.75)
            if close:
                return f"Did you mean {' or '.join(map(repr, close))}?"
            return "Try another, or train with a lower `min_count`."

        return UnknownWordError(self.lookup.as_word(word), cure)

    def embed(self, text: Text | None) -> Array | None:
        """The mean vector of a text's tokens, or None if none has a vector."""
        tokens = [] if text is None or is_missing(text) else self.tokens(text)
        rows = list(map(self.lookup.row, tokens))
        found = self.vectors[[row for row in rows if row is not None]]
        if self.has_subwords and None in rows:
            unseen = [token for token, row in zip(tokens, rows, strict=True) if row is None]
            found = np.vstack([found, self.unseen_vectors(unseen)])
        return found.mean(axis=0) if len(found) else None

    def embed_many(self, texts: Iterable[Text | None]) -> Array:
        """[texts, dim]: what `embed` gives for each, with zeros where nothing is known."""
        return self.embed_and_count(texts)[0]

    def embed_and_count(self, texts: Iterable[Text | None]) -> tuple[Array, Array]:
        """As `embed_many`, and how many of each text's tokens have a vector."""
        from w2v.vectors.embedding import Embedding  # its libraries are slow to import

        unseen = self.unseen_vectors if self.has_subwords else None
        return Embedding(self.lookup, self.vectors, unseen).means(texts)
