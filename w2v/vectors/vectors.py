"""The queries that need only vectors, whichever family or tool made them."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from w2v.arrays import Array
from w2v.errors import UserError, WrongTypeError
from w2v.vectors.keys import Keys, Word, listed
from w2v.vectors.search import Index, unit_rows

if TYPE_CHECKING:
    import pandas as pd
    import torch

SLOW_SEARCH = 10**13  # multiplications; exact search takes a minute or two on a laptop

Words = Word | Iterable[Word]
Among = int | Iterable[Word] | None  # the commonest so many, or these
Ranked = list[tuple[str, float]]

log = logging.getLogger(__name__)


class Alignment(NamedTuple):
    pairs: int
    cosine: float  # the mean over pairs that the rotation was not fitted to


def check_count(count: Any, name: str = "k") -> None:
    if not isinstance(count, Integral):
        raise WrongTypeError(f"`{name}` cannot be {count!r:.40}. Give a whole number.")
    if int(count) < 1:
        raise UserError(f"`{name}` cannot be {count}. Ask for one word or more.")


@dataclass(eq=False, repr=False)
class Vectors(Keys):
    alignment: Alignment | None = field(default=None, kw_only=True)  # if `align` made it

    @property
    def can_rotate(self) -> bool:
        return True

    @cached_property
    def card(self) -> str | None:
        """The card to score and search on, if any."""
        return None

    @cached_property
    def index(self) -> Index:
        return Index(self.vectors, self.card)

    def _known(self, words: Words) -> tuple[list[Word], Array]:
        """Those of a set of words that have a vector, and their vectors. One must."""
        found = [(word, self.get(word)) for word in listed(words)]
        known = [(word, vector) for word, vector in found if vector is not None]
        if not known:
            raise self.unknown(found[0][0]) if found else UserError("Give at least one word.")
        if unknown := [repr(word) for word, vector in found if vector is None]:
            log.warning("Left out, since they have no vector: %s", ", ".join(unknown[:10]))
        return [word for word, _ in known], np.array([vector for _, vector in known])

    def similarity(self, first: Words, second: Words) -> float:
        """The cosine of two words, or of the mean vectors of two sets of words."""
        a, b = (
            self[each] if isinstance(each, str) else self._known(each)[1].sum(axis=0)
            for each in (first, second)
        )
        return float(a @ b) / (float(a @ a) ** 0.5 * float(b @ b) ** 0.5 or 1)

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """The word that is furthest from the mean direction of all."""
        known, vectors = self._known(words)
        if len(known) < 3:
            raise UserError("An odd one out needs three words with vectors. Give more.")
        units = unit_rows(vectors)
        return known[int((units @ units.sum(axis=0)).argmin())]

    def similar(
        self, word: Words, k: int = 10, *, negative: Words = (), among: Among = None
    ) -> Ranked:
        """The words nearest to the directions of `word`, less those of `negative`.

        Each may be a list, also of vectors. The given words are never among the answers.
        """
        query, given = np.zeros(self.dim, np.float32), list[Any]()
        for sign, terms in ((1, word), (-1, negative)):
            is_vector = (
                isinstance(terms, np.ndarray) and terms.dtype.kind == "f" and terms.ndim == 1
            )
            for term in [terms] if is_vector else listed(terms):
                if isinstance(term, np.ndarray):
                    query += sign * self._as_vector(term)
                else:
                    query += sign * unit_rows(self[self.lookup.as_word(term)])
                    given.append(term)
        if not (given or query.any()):
            raise UserError("Give at least one word.")
        return self.nearest(query, k, given, among=among)

    def analogy(self, a: Word, b: Word, c: Word, k: int = 10, *, among: Among = None) -> Ranked:
        """a is to b as c is to the result."""
        return self.similar([b, c], k, negative=[a], among=among)

    def nearest(
        self, vector: Array, k: int = 10, exclude: Words = (), *, among: Among = None
    ) -> Ranked:
        if not (vector := self._as_vector(vector)).any():
            raise UserError("The query is a vector of zeros, which nothing is near. Give another.")
        return self.nearest_many(vector[None], k, [listed(exclude)], among)[0]

    def _as_vector(self, given: Any) -> Array:
        vector = np.squeeze(given) if np.ndim(given) > 1 else np.asarray(given)
        if (
            vector.dtype.kind not in "fiu"
            or vector.shape != (self.dim,)
            or not np.isfinite(vector).all()
        ):
            raise WrongTypeError(f"{given!r:.40} is no vector. Give {self.dim} finite numbers.")
        return vector.astype(np.float32)

    def nearest_many(
        self, vectors: Array, k: int, excluded: Sequence[Iterable[Word]], among: Among = None
    ) -> list[Ranked]:
        """For each vector, the nearest words but its excluded ones."""
        check_count(k)
        banned = [set(map(self.find, words)) for words in excluded]
        rows, cosines = self._search(vectors, k + max(map(len, banned), default=0), among)
        return [
            [
                (self.words[row], cosine)
                for row, cosine in zip(*found, strict=True)
                if row not in own
            ][:k]
            for *found, own in zip(rows.tolist(), cosines.tolist(), banned, strict=True)
        ]

    def rows_of(self, words: Words) -> Array:
        """In order, and only of those that are known."""
        rows = {row for word in listed(words) if (row := self.find(word)) is not None}
        return np.array(sorted(rows), np.int64)

    def rows_among(self, among: Among) -> Array | slice:
        if among is None or not isinstance(among, Iterable):
            check_count(1 if among is None else among, "among")
            return slice(among)
        if not len(rows := self.rows_of(among)):
            raise UserError(f"No {self.kind.token} in `among` is in the vocabulary. Give others.")
        return rows

    def _search(self, vectors: Array, k: int, among: Among) -> tuple[Array, Array]:
        if among is None:
            return self.index.search(vectors, k)
        places, cosines = self.index.within(rows := self.rows_among(among)).search(vectors, k)
        return places if isinstance(rows, slice) else rows[places], cosines

    def neighbours(
        self, words: Words | None = None, k: int = 10, *, exact: bool | None = None
    ) -> "pd.DataFrame":
        """The k nearest to each word, by default to all: `word`, `rank`, `neighbour` and `score`.

        If FAISS is installed, a search that would take minutes is approximate, unless `exact`.
        `attrs["recall"]` is the measured share of the true neighbours that were found.
        """
        from w2v.vectors.neighbours import neighbour_table  # pandas is slow to import

        check_count(k)
        asked = self.words if words is None else list(map(self.lookup.as_word, listed(words)))
        queries = self.vectors if words is None else self[asked]
        if exact is None:
            slow = queries.size * len(self) > SLOW_SEARCH and not self.card
            exact = not (slow and find_spec("faiss"))
        own = (
            np.arange(len(self))
            if words is None
            else self.vocabulary.ids(list(map(self.spelling, asked)))
        )
        return neighbour_table(self.words, asked, own, *self._search_all(queries, k + 1, exact))

    def _search_all(self, queries: Array, k: int, exact: bool) -> tuple[Array, Array, float]:
        if exact or not len(queries):
            return *self.index.search(queries, k), 1.0
        from w2v.vectors.approximate import search_approximately

        rows, cosines, recall = search_approximately(self.vectors, queries, k)
        if recall < 1:
            log.warning("The search was approximate, with a recall of %.1f%%.", 100 * recall)
        return rows, cosines, recall

    def rotated(self, rotation: Array) -> Self:
        """A copy whose vectors are multiplied by an orthogonal matrix, with the same scores."""
        names = self.weights.keys() & {"inputs", "ngrams"}
        return replace(self, weights=self.weights | {n: self.weights[n] @ rotation for n in names})

    def export(self, file: str | os.PathLike[str], format: str | None = None) -> None:
        """Write `text`, `binary`, `parquet` or `projector` files; by default the name decides."""
        from w2v.io.vector_files.writing import Rows, write_vectors

        labels = self.vocabulary.lexicon.labels
        write_vectors(file, format, Rows(self.words, self.vectors, self.counts, labels))

    def to_torch(
        self, freeze: bool = True, *, padding: bool = False, unknown: bool = False
    ) -> "torch.nn.Embedding":
        """Row i is the vector of `words[i]`.

        After them may come a row of zeros for `padding`, and last the mean for `unknown` words.
        """
        import torch

        rows = [self.vectors, *[np.zeros(self.dim, np.float32)] * padding]
        rows += [self.vectors.mean(axis=0, dtype=np.float64).astype(np.float32)] * unknown
        embedding: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(
            torch.from_numpy(np.vstack(rows)), freeze, len(self) if padding else None
        )
        return embedding
