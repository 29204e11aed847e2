"""The kinds of corpus that are items in sessions, with or without an order."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from w2v import defaults
from w2v.arrays import Array
from w2v.data.corpus import Corpus, Prepared
from w2v.data.ids import BREAK
from w2v.data.kind import Kind, Scorer, Source, by_frequency
from w2v.data.questions import Questions, histories
from w2v.data.sessions.settings import SessionSettings
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError

LONGEST_CONTEXT = 1000


class Sessions(Kind):
    Settings = SessionSettings
    setting, token, tokens, task = "sessions", "item", "items", "next_item"
    examples = "events"
    holdout, recency = 0.1, 0.3
    opaque = recommends = refits = forwards = True
    offers_known = False
    architecture = "gru4rec"

    def given(self, settings: SessionSettings) -> Kind:
        return self if settings.sessions.time else Baskets()

    def read(self, source: Source, settings: SessionSettings, folder: Path) -> Prepared:
        from w2v.data.sessions.reading import prepare_sessions  # its libraries are slow to import

        if source.rows is not None:
            raise UserError(
                "`sessions` has no effect on token lists. Remove it, or pass a DataFrame."
            )
        return prepare_sessions(source.files, settings, self.share_held_out(settings), folder)

    def contexts(self, source: Source, lexicon: Lexicon) -> Mapping[str, list[str]]:
        from w2v.data.sessions.reading import read_sessions

        if not lexicon.reading:
            raise UserError("This model does not record the columns of its events. Train it again.")
        return read_sessions(source.files, SessionSettings.parse(lexicon.reading))

    def listed(self, path: Any, lexicon: Lexicon) -> list[str]:
        from w2v.data.sessions.catalogue import read_ids

        return read_ids(path, lexicon.reading.get("sessions", {}).get("item", "item"))

    def min_count(self, prepared: Prepared, settings: SessionSettings) -> int:
        return settings.min_count or (2 if self.unordered else 1)

    def variant(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if values.keys() & {"architecture", "objective"}:
            return {"architecture": "skipgram", **values}
        return {"architecture": self.architecture, "objective": "sampled_softmax", **values}

    def tuned(self, settings: Any, vocabulary: Vocabulary) -> dict[str, Any]:
        """The next item depends on the last few, and popular items are the ones to get right."""
        tokens = int(vocabulary.counts.sum())
        tuned = {"window": 2, "negatives": 29, "subsample": 0.0}
        tuned["epochs"] = (
            -(-defaults.epochs(tokens) // 2)
            if self.forwards
            else round(4 / 3 * defaults.epochs(tokens))
        )
        if (settings.architecture, vars(settings).get("objective")) == ("cbow", "sampled_softmax"):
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
        from w2v.data.sessions import baselines  # SciPy is slow to import

        return {
            "popularity": by_frequency(corpus),
            **({} if self.unordered else {"recently_seen": baselines.recently_seen(corpus)}),
            "markov": baselines.markov_chain(corpus),
            "session_neighbours": baselines.session_neighbours(corpus, not self.unordered),
        }


class Baskets(Sessions):
    """Sessions with no time."""

    unordered, recency = True, 1.0
    refits = forwards = False
    architecture = "cbow"
