"""A trained model: vectors, and a score for every word after any context."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus, TrainingData
from w2v.data.kind import Kind
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.io.model_folders import replacing_model, write_weights
from w2v.models.correction import CLOSED_FORM, Correction, log_softmax
from w2v.placement import Placed, card_in_use, on_host
from w2v.settings import Training
from w2v.vectors.vectors import Vectors, check_count

if TYPE_CHECKING:
    import pandas as pd


def flat_words(context: Iterable[str | Sequence[str]]) -> list[str]:
    return [word for part in context for word in ([part] if isinstance(part, str) else part)]


@dataclass(eq=False, repr=False)
class Model(Vectors):
    """Each family is a subclass. Vectors from another tool are a plain one, with no `settings`."""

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

    def _context_tokens(self, words: Sequence[str]) -> list[str]:
        if self.vocabulary.lexicon.phrases:  # a phrase may span two of them
            return self.tokens(" ".join(words))
        return [t for word in words for t in ([word] if word in self else self.tokens(word))]

    def logits_after(self, tokens: list[str]) -> Placed | None:
        """One row of `score`, or None if it knows none of the tokens."""
        ids = [index for token in tokens if (index := self.find(token)) is not None]
        return self.score(np.array([ids]))[0] if ids else None

    def predict(self, *context: str | Sequence[str]) -> "pd.Series":
        """p(word | context) for every word. Context words that have no vector are skipped."""
        import pandas as pd

        words = flat_words(context)
        if (logits := self.logits_after(self._context_tokens(words))) is None:
            raise self.unknown(words[0] if words else "")
        probabilities = np.exp(log_softmax(on_host(logits).astype(np.float64)))
        return pd.Series(probabilities, index=self.words, name="probability")

    def recommend(self, *context: str | Sequence[str], k: int = 10) -> list[tuple[str, float]]:
        """The likeliest words with their probabilities, less items that a session already has."""
        check_count(k)
        probabilities = self.predict(*context)
        if self.kind.recommends:
            seen = self._context_tokens(flat_words(context))
            probabilities = probabilities.drop(seen, errors="ignore")
        return [(str(word), float(p)) for word, p in probabilities.nlargest(k).items()]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder. It replaces another model's, and refuses any other files."""
        with replacing_model(Path(folder).resolve()) as draft:
            self.write(draft)

    def write(self, folder: Path) -> None:
        """Writes its files into a folder that exists."""
        self.vocabulary.save(folder)
        description = {
            "settings": self.settings and self.settings.model_dump(),
            "correction": self.correction.model_dump(),
            "trained_on": [data and data.model_dump() for data in self.trained_on],
            "history": self.epochs,
            "notes": self.notes,
        }
        write_weights(folder, self.weights, description)
