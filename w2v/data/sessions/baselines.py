"""Simple recommenders that count, to judge models by. In each, ties go by popularity."""

import numpy as np
from scipy import sparse

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus
from w2v.data.ids import BREAK
from w2v.data.kind import Scorer
from w2v.data.questions import NO_WORD
from w2v.placement import largest

RECENT_ITEMS = 20
DECAY = 0.6  # an item counts this much of the one after it
NEIGHBOURS = 100
LATEST_SESSIONS = 30_000  # that neighbours are sought among


def _with_popularity(scores: sparse.csr_array, corpus: Corpus) -> Array:
    counts = corpus.vocabulary.counts
    dense = np.empty(scores.shape, np.float32)
    dense[:] = counts / (counts.max() + 1) - 1
    cells = scores.tocoo()
    dense[cells.row, cells.col] = np.where(cells.data > 0, cells.data, dense[0, cells.col])
    return dense


def _recency(contexts: Array, items: int, decay: float) -> sparse.csr_array:
    """[contexts, items]: the last item has the weight 1, and earlier ones less."""
    latest_first = contexts[:, ::-1][:, :RECENT_ITEMS]
    rows, ages = np.nonzero(latest_first != NO_WORD)
    cells = rows, latest_first[rows, ages]
    return sparse.csr_array((np.float32(decay) ** ages, cells), (len(contexts), items), np.float32)


def recently_seen(corpus: Corpus) -> Scorer:
    """The session's own items, the latest first. Without repeats, that leaves popularity."""
    items = len(corpus.vocabulary)
    return lambda contexts: _with_popularity(_recency(contexts, items, DECAY), corpus)


def markov_chain(corpus: Corpus) -> Scorer:
    """Scores an item by how often it followed the last one."""
    size, popularity = len(corpus.vocabulary), corpus.vocabulary.counts
    counts = sparse.csr_array((size, size))
    for block in row_blocks(len(corpus.ids), 1):
        ids = corpus.ids[block.start : block.stop + 1]
        both = (ids[:-1] != BREAK) & (ids[1:] != BREAK)
        steps = (np.ones(both.sum()), (ids[:-1][both], ids[1:][both]))
        counts = counts + sparse.csr_array(steps, shape=(size, size))
    counts.data += popularity[counts.indices] / (popularity.max() + 1)
    return lambda contexts: _with_popularity(counts[contexts[:, -1]], corpus)


def session_neighbours(corpus: Corpus, ordered: bool) -> Scorer:
    """Scores the items of the sessions that share most of the context's latest items.

    This is V-SKNN (Ludewig and Jannach 2018), with popular items and long sessions counting less.
    Its constants were chosen on the validation parts of three data sets.
    """
    ends, items = np.flatnonzero(corpus.ids == BREAK), len(corpus.vocabulary)
    ids = corpus.ids[ends[-LATEST_SESSIONS - 1] + 1 if len(ends) > LATEST_SESSIONS else 0 :]
    is_item, numbers = ids != BREAK, np.cumsum(ids == BREAK)
    cells = numbers[is_item], ids[is_item]
    sessions = sparse.csr_array((is_item[is_item], cells), (numbers[-1], items)).astype(np.float32)
    uses, lengths = (np.maximum(sessions.sum(axis=axis), 1) for axis in (0, 1))
    matches = sessions * np.log1p(numbers[-1] / uses) / lengths[:, None] ** 0.35
    by_item, votes = (
        sparse.csr_array(x, dtype=np.float32) for x in (matches.T, sessions / uses**0.25)
    )

    def score_block(contexts: Array) -> sparse.csr_array:
        likeness = (_recency(contexts, items, DECAY if ordered else 1) @ by_item).toarray()
        nearest, weights = largest(likeness, NEIGHBOURS)
        rows = np.arange(len(nearest)).repeat(nearest.shape[1])
        chosen = sparse.csr_array((weights.ravel(), (rows, nearest.ravel())), likeness.shape)
        return chosen @ votes

    def score(contexts: Array) -> Array:
        blocks = [score_block(contexts[b]) for b in row_blocks(len(contexts), numbers[-1])]
        return _with_popularity(sparse.vstack(blocks), corpus)

    return score
