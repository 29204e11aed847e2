"""The mean vectors of many texts, as products of a sparse matrix of counts with the vectors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from w2v.arrays import Array
from w2v.data.bulk_cleaning import Coded, coded_text, coded_tokens
from w2v.data.cleaning import LINE_END
from w2v.data.ids import BREAK, translate
from w2v.errors import WrongTypeError
from w2v.resources import reading_threads, thread_map
from w2v.vectors.lookup import Lookup, is_missing

BLOCK_CHARACTERS = 1 << 23
_UNKNOWN = -2


@dataclass(frozen=True)
class Embedding:
    lookup: Lookup
    vectors: Array
    unseen: Callable[[list[str]], Array] | None  # for tokens outside the vocabulary

    def means(self, texts: Iterable[Any]) -> tuple[Array, Array]:
        """[texts, dim], and how many of each text's tokens have a vector."""
        if isinstance(texts, str | bytes) or hasattr(texts, "columns") or not np.iterable(texts):
            raise WrongTypeError("Give a list of texts, or one column. For one text, use `embed`.")
        # A user's tokenizer may not bear threads.
        threads = reading_threads() if self.lookup.cleaner.splits_at_spaces else 1
        with thread_map(threads) as map_threads:
            means, counts = zip(*map_threads(self._block_means, _blocks(texts)), strict=True)
        return np.concatenate(means), np.concatenate(counts)

    def _block_means(self, texts: list[Any]) -> tuple[Array, Array]:
        words, unseen = len(self.vectors), dict[str, int]()

        def register(tokens: list[str]) -> Array:
            rows = np.fromiter(map(self.lookup.index.get, tokens, repeat(_UNKNOWN)), np.int32)
            for at in np.flatnonzero(rows < 0).tolist():
                if (row := self.lookup.row(tokens[at])) is not None:
                    rows[at] = row
                elif self.unseen:
                    rows[at] = words + unseen.setdefault(tokens[at], len(unseen))
            return rows

        (tokens, codes), ends = self._coded(texts)
        ids = translate(codes, register(tokens.to_pylist()))
        sums, counts = _sums(self.vectors, ids, ends)
        if self.unseen and unseen:
            more, others = _sums(self.unseen(list(unseen)), ids - words, ends)
            sums, counts = sums + more, counts + others
        sums /= np.maximum(counts, 1).astype(np.float32)[:, None]
        return sums, counts

    def _coded(self, texts: list[Any]) -> tuple[Coded, Array]:
        """All their tokens, and where each text ends."""
        lookup = self.lookup
        if lookup.cleans_in_bulk(texts):
            block = "\n".join([*texts, ""]).replace("\0", " ")
            if not block.isascii():  # Arrow refuses half an emoji
                block = block.encode(errors="replace").decode()
            coded = coded_text(block, lookup.cleaner)
            lines = np.cumsum([text.count("\n") + 1 for text in texts], dtype=np.int64)
            return coded, np.flatnonzero(coded.codes == BREAK)[lines - 1]
        lists = [[*filter(None, lookup.tokens(text)), LINE_END] for text in texts]
        coded = coded_tokens(list(chain.from_iterable(lists)))
        return coded, np.flatnonzero(coded.codes == BREAK)


def _sums(vectors: Array, ids: Array, ends: Array) -> tuple[Array, Array]:
    """For each text, the sum and the number of those of its ids that are rows of `vectors`."""
    places = np.flatnonzero((ids >= 0) & (ids < len(vectors)))
    starts = np.append(0, np.searchsorted(places, ends)).astype(np.int32)
    uses = csr_array(
        (np.ones(len(places), np.float32), ids[places], starts), (len(ends), len(vectors))
    )
    return uses @ vectors, np.diff(starts)


def _blocks(texts: Iterable[Any]) -> Iterator[list[Any]]:
    block, size = list[Any](), 0
    for text in texts.tolist() if hasattr(texts, "tolist") else texts:
        block.append(text := text if isinstance(text, str) or not is_missing(text) else "")
        if (size := size + (len(text) if isinstance(text, str) else 1000)) > BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    yield block
