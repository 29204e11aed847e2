"""What may be recommended, and the forms that recommendations come in."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import ragged_positions
from w2v.data.kind import kind_named
from w2v.data.questions import context_cells
from w2v.data.vocabulary import Lexicon
from w2v.errors import WrongTypeError
from w2v.placement import Placed, beside, largest
from w2v.vectors.keys import listed
from w2v.vectors.vectors import Among, Vectors, Words

if TYPE_CHECKING:
    import pandas as pd

_FILE_NAME = r"(?i)\.(txt|csv|tsv|jsonl|parquet|xlsx?)(\.\w{2,3})?$"


class Recommendations(list[tuple[str, float]]):
    popular = False  # no item of the session was known, so these are only the most popular


class Offer(NamedTuple):
    """The rows that may be recommended."""

    among: Array | slice
    excluded: Array
    repeats: bool

    @classmethod
    def of(cls, model: Vectors, among: Among, exclude: Words, repeats: bool | None) -> Self:
        if repeats is None:
            repeats = offers_repeats(model.vocabulary.lexicon)
        elif repeats not in (True, False):
            raise WrongTypeError(f"`repeats` cannot be {repeats!r:.40}. Give True or False.")
        among, exclude = (listed_ids(model, each) for each in (among, exclude))
        return cls(
            model.rows_among(among), model.rows_of(() if exclude is None else exclude), repeats
        )

    def best(self, scores: Placed, contexts: Array, k: int) -> tuple[Array, Array]:
        """The rows and values of each context's best. Those not on offer become minus infinity."""
        scores[:, beside(self.excluded, scores)] = -np.inf
        if not self.repeats:
            scores[context_cells(contexts)] = -np.inf
        places, values = largest(scores[:, self.among], k)
        return places if isinstance(self.among, slice) else self.among[places], values


def offers_repeats(lexicon: Lexicon) -> bool:
    """The default of `repeats`: true for words, and for items if their data had many."""
    return lexicon.repeats or kind_named(lexicon.kind).offers_known


def listed_ids(model: Vectors, given: Any) -> Any:
    """A lone path stands for the ids in that file. Anything else is returned as it is."""
    is_file_name = isinstance(given, str) and given not in model and re.search(_FILE_NAME, given)
    if not (is_file_name or isinstance(given, os.PathLike)):
        return given
    return model.kind.listed(given, model.vocabulary.lexicon)


def named_sessions(model: Vectors, sessions: Any) -> Mapping[Any, Any]:
    """A list's sessions are named by their places. A table or its path holds events."""
    are_records = isinstance(sessions, list) and any(isinstance(row, dict) for row in sessions[:1])
    if are_records or isinstance(sessions, str | os.PathLike) or hasattr(sessions, "columns"):
        from w2v.data.given import as_source  # its libraries are slow to import

        return model.kind.contexts(as_source(sessions), model.vocabulary.lexicon)
    if not hasattr(sessions, "items"):
        return dict(enumerate(listed(sessions)))
    if len(named := dict(sessions.items())) < len(sessions):
        raise WrongTypeError("Two sessions have the same index. Give one list of items for each.")
    return named


def recommendation_table(
    model: Vectors, measure: str, names: Sequence[Any], answers: list[Recommendations]
) -> "pd.DataFrame":
    import pandas as pd

    sizes = np.array(list(map(len, answers)), np.int64)
    table = pd.DataFrame(list(chain.from_iterable(answers)), columns=["item", measure])
    table.insert(0, "session", pd.Series(names).repeat(sizes).to_numpy())
    table.insert(1, "rank", 1 + ragged_positions(sizes))
    if model.kind.recommends:
        table["popular"] = np.repeat([answer.popular for answer in answers], sizes).astype(bool)
    if labels := model.vocabulary.lexicon.labels:
        table["label"] = table["item"].map(labels)
    return table
