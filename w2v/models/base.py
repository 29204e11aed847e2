"""A trained model: vectors, and a score for every word after any context."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
from w2v.placement import Placed, beside, card_in_use, functions, largest, on_host
from w2v.settings import Training
from w2v.vectors import quantising
from w2v.vectors.keys import listed
from w2v.vectors.lookup import Text
from w2v.vectors.vectors import Ranked, Vectors, check_count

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
    measure: ClassVar[str] = "probability"  # what `recommend` ranks by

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
    def can_rotate(self) -> bool:
        """A family says yes only if its `rotated` leaves its scores as they were."""
        return self.settings is None

    def may_have_seen(self, corpus: Corpus) -> bool:
        """Whether it, or a warm start behind it, may have been trained on the held-out parts."""
        today = corpus.record.split
        return not all(data and data.split.excludes_held_out_of(today) for data in self.trained_on)

    def __repr__(self) -> str:
        return f"<w2v.Model: {len(self.words):,} words, {self.dim} dimensions>"

    @property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ["epoch", "loss", "seconds", "words_per_second"]
        return pd.DataFrame(self.epochs, columns=columns).astype({"epoch": int})

    @cached_property
    def card(self) -> str | None:
        """The card that trained it, if this process is using one. It then scores and searches."""
        return card_in_use(self.settings.device) if self.settings else None

    def context_of(self, *context: Text) -> list[str]:
        """The tokens of a context that it can use. Each part is a text, or a list of words."""
        words = [word for part in context for word in self._words_of(part)]
        tokens = self.tokens(words)
        return [t for t in tokens if t and (self.has_subwords or self.lookup.row(t) is not None)]

    def _words_of(self, part: Text) -> list[Any]:
        return self.tokens(part) if self.kind.opaque else listed(part)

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

    def recommend(self, *context: Any, k: int = 10) -> Ranked:
        """The likeliest words with their probabilities, less items that a session already has."""
        match context:
            case (list() | tuple() as session, int() as count):
                context, k = (session,), count
        check_count(k)
        return self.likeliest([self._known_context(context)], k)[0]

    def likeliest(self, contexts: list[list[str]], k: int) -> list[Ranked]:
        """`recommend` for each `context_of`. Those of one length are scored together."""
        answers, by_length = [Ranked() for _ in contexts], dict[int, list[int]]()
        for at, tokens in enumerate(contexts):
            by_length.setdefault(len(tokens), []).append(at)
        for group in (group for length, group in by_length.items() if length):
            for block in (group[part] for part in row_blocks(len(group), len(self))):
                found = self._likeliest_together([contexts[at] for at in block], k)
                for at, ranked in zip(block, found, strict=True):
                    answers[at] = ranked
        return answers

    def _likeliest_together(self, contexts: list[list[str]], k: int) -> Iterator[Ranked]:
        logits = self.logits_after(contexts)
        rows, best = largest(logits, k + len(contexts[0]) * self.kind.recommends)
        peaks = beside(best[:, :1], logits)
        totals = on_host(functions(logits).exp(logits - peaks).sum(-1))
        probabilities = np.exp(best.astype(np.float64) - best[:, :1]) / totals[:, None]
        for tokens, own, shares in zip(
            contexts, rows.tolist(), probabilities.tolist(), strict=True
        ):
            seen = set(tokens if self.kind.recommends else ())
            ranked = zip(map(self.words.__getitem__, own), shares, strict=True)
            yield [(word, share) for word, share in ranked if word not in seen][:k]

    def update(self, source: Any, **settings: Any) -> "Model":
        """A new model that has also learnt from `source`, with this one's words and space."""
        raise UserError(
            "Only skip-gram and CBOW models of w2v can be updated. Train on all the data instead, "
            "perhaps with `warm_start`."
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
