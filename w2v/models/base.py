"""A trained model: vectors, and a score for every word after any context."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, TrainingData
from w2v.data.kind import Kind
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.io.model_folders import replacing_model, write_weights
from w2v.models.correction import CLOSED_FORM, Correction, log_softmax
from w2v.models.recommending import Offer, Recommendations, named_sessions, recommendation_table
from w2v.placement import Placed, card_in_use, log_normalisers, on_host
from w2v.settings import Training
from w2v.vectors import quantising
from w2v.vectors.keys import listed
from w2v.vectors.lookup import Text, is_missing
from w2v.vectors.vectors import Among, Vectors, Words, check_count

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class Model(Vectors):
    """Each family is a subclass. So are another tool's vectors, which have no `settings`."""

    settings: Any = None
    epochs: list[dict[str, float]] = field(default_factory=list)
    correction: Correction = CLOSED_FORM
    # Its own training data, then that of each warm start behind it. None where that is unknown.
    trained_on: list[TrainingData | None] = field(default_factory=lambda: [None])
    notes: dict[str, Any] = field(default_factory=dict)  # such as the peak memory of training

    Settings: ClassVar[type[Training]]
    tables: ClassVar[dict[str, str]] = {}  # what its plan makes, each with a description

    @staticmethod
    def plan_class() -> type[Plan]:
        """A function, so that a family can put off slow imports until it trains."""
        raise NotImplementedError

    @staticmethod
    def takes(kind: Kind) -> bool:
        return kind.holds == "sequences"

    def score(self, contexts: Array) -> Placed:
        """[contexts, words] logits, for rows of word ids that are padded in front with -1."""
        raise UserError(
            "Only a w2v model of text or sessions gives probabilities: they need its output "
            "matrix. Use its model folder, not a vectors file."
        )

    def fitted_correction(self, corpus: Corpus) -> Correction:
        return CLOSED_FORM

    @property
    def task(self) -> str:
        """What held-out data asks of it."""
        return self.kind.task

    @property
    def measure(self) -> str:
        """What `recommend` ranks by."""
        return "probability"

    @property
    def can_rotate(self) -> bool:
        """A family says yes only if its `rotated` leaves its scores as they were."""
        return self.settings is None

    def can_start_from(self, earlier: "Model") -> bool:
        """Whether a training with its settings could take `earlier` as its `warm_start`."""
        return "warm_start" in vars(self.settings) and earlier.dim == self.settings.dim

    def may_have_seen(self, corpus: Corpus) -> bool:
        """Whether it, or a warm start behind it, may have been trained on the held-out parts."""
        today = corpus.record.split
        return not all(data and data.split.excludes_held_out_of(today) for data in self.trained_on)

    def __repr__(self) -> str:
        return f"<w2v.Model: {len(self.words):,} words, {self.dim} dimensions>"

    @property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        columns = list(
            self.epochs[0] if self.epochs else ["epoch", "loss", "seconds", "words_per_second"]
        )
        return pd.DataFrame(self.epochs, columns=columns).astype({"epoch": int})

    @cached_property
    def card(self) -> str | None:
        """The card that trained it, if this process is using one. It then scores and searches."""
        return card_in_use(self.settings.device) if self.settings else None

    def context_of(self, *context: Text) -> list[str]:
        """The tokens of a context that it can use. Each part is a text, or a list of words."""
        words = [word for part in context for word in self._words_of(part) if not is_missing(word)]
        tokens = self.tokens(words)
        tokens = list(dict.fromkeys(tokens)) if self.kind.unordered else tokens
        return [t for t in tokens if t and (self.has_subwords or self.lookup.row(t) is not None)]

    def _words_of(self, part: Text) -> list[Any]:
        return self.tokens(part) if self.kind.opaque and isinstance(part, str) else listed(part)

    def logits_after(self, contexts: list[list[str]]) -> Placed:
        """`score`, for contexts of equally many tokens."""
        return self.score(np.array([list(map(self.lookup.row, tokens)) for tokens in contexts]))

    def _known_context(self, context: Sequence[Text]) -> list[str]:
        if not (tokens := self.context_of(*context)):
            raise self.unknown(next((word for part in context for word in listed(part)), ""))
        return tokens

    def predict(self, *context: Text) -> "pd.Series":
        """p(word | context) for every word. Context words that have no vector are skipped."""
        import pandas as pd

        [logits] = on_host(self.logits_after([self._known_context(context)]))
        probabilities = np.exp(log_softmax(logits.astype(np.float64)))
        return pd.Series(probabilities, index=self.words, name="probability")

    def recommend(
        self,
        *context: Any,
        k: int = 10,
        among: Among = None,
        exclude: Words = (),
        repeats: bool | None = None,
    ) -> Recommendations:
        """The likeliest next words or items, with their probabilities.

        `repeats` allows items that the session has already; by default, if its training data had
        many. A session with no known item gets the most popular, and they are marked `popular`.
        """
        match context:
            case (list() | tuple() as session, int() as count):
                context, k = (session,), count
        tokens = self.context_of(*context) if self.kind.recommends else self._known_context(context)
        return self.likeliest([tokens], k, Offer.of(self, among, exclude, repeats))[0]

    def recommend_many(
        self,
        sessions: Any,
        k: int = 10,
        *,
        among: Among = None,
        exclude: Words = (),
        repeats: bool | None = None,
    ) -> "pd.DataFrame":
        """`recommend` as a table: `session`, `rank`, `item`, `probability`, `popular` and `label`.

        Takes a list, dict or Series of sessions, or events as a DataFrame or a path.
        """
        named, offer = named_sessions(self, sessions), Offer.of(self, among, exclude, repeats)
        answers = self.likeliest(list(map(self.context_of, named.values())), k, offer)
        return recommendation_table(self, self.measure, list(named), answers)

    def likeliest(self, contexts: list[list[str]], k: int, offer: Offer) -> list[Recommendations]:
        """`recommend` for each `context_of`. Those of one length are scored together."""
        check_count(k)
        answers, by_length = [Recommendations() for _ in contexts], dict[int, list[int]]()
        for at, tokens in enumerate(contexts):
            if tokens or self.kind.recommends:
                by_length.setdefault(len(tokens), []).append(at)
        for length, group in by_length.items():
            for block in (group[part] for part in row_blocks(len(group), len(self))):
                rows, values = self.best_after([contexts[at] for at in block], k, offer)
                for at, own, measures in zip(block, rows.tolist(), values.tolist(), strict=True):
                    ranked = zip(map(self.words.__getitem__, own), measures, strict=True)
                    answers[at].extend(pair for pair in ranked if isfinite(pair[1]))
                    answers[at].popular = not length
        return answers

    def best_after(self, contexts: list[list[str]], k: int, offer: Offer) -> tuple[Array, Array]:
        """The best rows and their measures, which are not finite where too few are on offer."""
        if contexts[0]:
            logits = self.logits_after(contexts)
        else:
            logits = np.log(self.counts, dtype=np.float32)[None].repeat(len(contexts), 0)
        ids = np.array(list(map(self.vocabulary.ids, contexts)))
        totals = log_normalisers(logits)[:, None]
        rows, best = offer.best(logits, ids, k)
        return rows, np.where(np.isfinite(best), np.exp(best - totals), np.nan)

    def update(self, source: Any, **settings: Any) -> "Model":
        """A new model that has also learnt from `source`, with this one's words and space."""
        raise UserError(
            "Only w2v's own word2vec models and recommenders can be updated. Train on all the "
            "data instead, perhaps with `warm_start`."
        )

    def save(self, folder: str | os.PathLike[str], *, quantised: bool = False) -> None:
        """Write a model folder. It replaces another model's, and refuses any other files.

        A `quantised` one is about a fifth of the size, and answers nearly alike.
        """
        if quantised and Path(folder, "inputs.npy").exists():
            raise UserError(f"{folder} holds a model in full precision. Choose another folder.")
        with replacing_model(Path(folder).resolve()) as draft:
            self.write(draft, quantised)

    def write(self, folder: Path, quantised: bool = False) -> None:
        """Writes its files into a folder that exists."""
        self.vocabulary.save(folder)
        description = {
            "settings": self.settings and self.settings.model_dump(),
            "correction": self.correction.model_dump(),
            "trained_on": [data and data.model_dump() for data in self.trained_on],
            "history": self.epochs,
            "notes": self.notes,
        }
        write_weights(
            folder, quantising.quantised(self.weights) if quantised else self.weights, description
        )
