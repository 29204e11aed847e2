"""The kinds of corpus that are items in sessions, with or without an order."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from w2v import defaults
from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, Prepared
from w2v.data.ids import BREAK
from w2v.data.kind import Kind, Scorer, Source, by_frequency
from w2v.data.questions import Questions, histories
from w2v.data.sessions.settings import SessionSettings
from w2v.errors import UserError
from w2v.settings import Training

TUNED_VARIANT = {"architecture": "cbow", "objective": "sampled_softmax"}
LONGEST_CONTEXT = 1000


class Sessions(Kind):
    Settings = SessionSettings
    setting, token, tokens, task = "sessions", "item", "items", "next_item"
    examples = "events"
    holdout, recency = 0.1, 0.3
    opaque = recommends = refits = True

    def read(self, source: Source, settings: SessionSettings, folder: Path) -> Prepared:
        from w2v.data.sessions.reading import prepare_sessions  # its libraries are slow to import

        if source.rows is not None:
            raise UserError(
                "`sessions` has no effect on token lists. Remove it, or pass a DataFrame."
            )
        return prepare_sessions(source.files, settings, self.share_held_out(settings), folder)

    def min_count(self, prepared: Prepared, settings: SessionSettings) -> int:
        return settings.min_count or 2

    def variant(self, values: Mapping[str, Any]) -> dict[str, Any]:
        named = values.keys() & TUNED_VARIANT.keys()
        return super().variant(values) if named else TUNED_VARIANT | dict(values)

    def tuned(self, settings: Training, tokens: int) -> dict[str, Any]:
        """The next item depends on the last few, and popular items are the ones to get right."""
        tuned = {"window": 2, "negatives": 29, "subsample": 0.0, "vectors": "input"}
        tuned["epochs"] = round(4 / 3 * defaults.epochs(tokens))
        if TUNED_VARIANT.items() <= vars(settings).items():
            tuned["learning_rate"] = 0.1
        return tuned

    def questions(self, ids: Array, keep: Array, window: int, count: int) -> Questions:
        """The last item of evenly spaced sessions, given those before it."""
        ends = np.flatnonzero(ids == BREAK)
        lengths = np.diff(ends, prepend=-1) - 1
        asked = np.flatnonzero(lengths > 1)
        asked = asked[:: max(1, -(-len(asked) // count))]
        lasts, longest = ends[asked] - 1, min(LONGEST_CONTEXT, lengths[asked].max(initial=2) - 1)
        return Questions(histories(ids, lasts, longest), ids[lasts], asked)

    def baselines(self, corpus: Corpus) -> dict[str, Scorer]:
        return {"popularity": by_frequency(corpus), "markov": _markov_chain(corpus)}


class Baskets(Sessions):
    """Sessions with no time."""

    unordered, refits, recency = True, False, 1.0


def _markov_chain(corpus: Corpus) -> Scorer:
    """Scores an item by how often it followed the last one. Ties go by popularity."""
    from scipy import sparse  # slow to import

    size, popularity = len(corpus.vocabulary), corpus.vocabulary.counts
    counts = sparse.csr_array((size, size))
    for block in row_blocks(len(corpus.ids), 1):
        ids = corpus.ids[block.start : block.stop + 1]
        both = (ids[:-1] != BREAK) & (ids[1:] != BREAK)
        steps = (np.ones(both.sum()), (ids[:-1][both], ids[1:][both]))
        counts = counts + sparse.csr_array(steps, shape=(size, size))
    return lambda contexts: counts[contexts[:, -1]].toarray() + popularity / (popularity.max() + 1)
