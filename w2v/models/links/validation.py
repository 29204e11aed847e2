"""What the validation part decides: when to stop, and how sure the probabilities are."""

from collections.abc import Iterator

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.kind import Scorer
from w2v.data.triples.graph import (
    Facts,
    answerable_triples,
    as_triples,
    filtered_logits,
)
from w2v.models.correction import CLOSED_FORM, Correction
from w2v.models.predictive.correcting import Trials, fit_top_chances, thinned

FEWEST_TRIPLES, MOST_TRIPLES = 20, 2000
SCORES_AN_EPOCH = 4e7


class Validation:
    def __init__(self, corpus: Corpus, most: int) -> None:
        triples = answerable_triples(corpus, "validation")
        self.is_enough, self.entities = len(triples) >= FEWEST_TRIPLES, len(corpus.vocabulary)
        self.triples = triples[:most]
        self.facts = Facts(np.concatenate([as_triples(corpus.ids), triples]))

    @classmethod
    def for_each_epoch(cls, corpus: Corpus) -> "Validation":
        return cls(
            corpus, int(np.clip(SCORES_AN_EPOCH / 2 / len(corpus.vocabulary), 300, MOST_TRIPLES))
        )

    def blocks(self, score: Scorer) -> Iterator[tuple[Array, Array]]:
        return filtered_logits(score, self.triples, self.facts, self.entities)

    def mrr(self, score: Scorer) -> float:
        ranks = [
            np.count_nonzero(row >= row[answer])
            for logits, answers in self.blocks(score)
            for row, answer in zip(logits, answers, strict=True)
        ]
        return float(np.mean(1 / np.maximum(ranks, 1)))


def fit_sharpness(score: Scorer, corpus: Corpus) -> Correction:
    """So that the first answer, and the first ten, are right as often as they claim."""
    if not (validation := Validation(corpus, MOST_TRIPLES)).is_enough:
        return CLOSED_FORM
    parts = []
    for logits, answers in validation.blocks(score):
        rows = np.arange(len(answers))
        own = logits[rows, answers]
        logits[rows, answers] = -np.inf
        logits = np.column_stack([own, logits])[np.isfinite(own)]
        absent, nothing = np.isinf(logits), np.zeros_like(logits)
        log_weights = np.where(absent, np.float32(-np.inf), nothing)
        logits[absent] = np.min(logits, where=~absent, initial=0)
        parts.append(thinned(Trials(logits, nothing, nothing, nothing > 0, log_weights)))
    trials = Trials(*map(np.concatenate, zip(*parts, strict=True)))
    return fit_top_chances(trials, trials.seen, ["sharpness"])[0]
