"""Whether a graph's probabilities come true on the test part."""

import numpy as np

from evaluation.tasks.ranking import log_totals
from w2v.data.corpus import Corpus
from w2v.data.triples.graph import (
    Facts,
    answerable_triples,
    filtered_logits,
    true_triples,
)
from w2v.models.base import Model
from w2v.placement import largest

FEWEST_TRIPLES, MOST_TRIPLES = 50, 2000


def link_advice(model: Model, corpus: Corpus) -> str:
    triples = answerable_triples(corpus, "test")
    if len(triples) < FEWEST_TRIPLES:
        return "Too little is held out to check the probabilities: raise `holdout`."
    facts, parts = Facts(true_triples(corpus)), []
    for logits, answers in filtered_logits(model.score, triples[:MOST_TRIPLES], facts, len(model)):
        logits *= np.float32(model.correction.sharpness)
        rows, best = largest(logits, 10)
        parts.append((np.exp(best - log_totals(logits)[:, None]), rows == answers[:, None]))
    claimed, right = map(np.concatenate, zip(*parts, strict=True))
    return (
        f"On the test part, the first answer has a mean probability of {claimed[:, 0].mean():.0%} "
        f"and is right {right[:, 0].mean():.0%} of the time. For the first ten together, those are "
        f"{claimed.sum(axis=1).mean():.0%} and {right.sum(axis=1).mean():.0%}."
    )
