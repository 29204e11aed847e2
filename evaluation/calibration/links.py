"""Whether a graph's probabilities come true on the test part."""

import numpy as np

from w2v.arrays import row_blocks
from w2v.data.corpus import Corpus
from w2v.data.triples.graph import (
    Facts,
    answerable_triples,
    both_ways,
    true_triples,
    without_known,
)
from w2v.models.base import Model
from w2v.placement import largest, log_normalisers, on_host

FEWEST_TRIPLES, MOST_TRIPLES = 50, 2000


def link_advice(model: Model, corpus: Corpus) -> str:
    triples = answerable_triples(corpus, "test")
    if len(triples) < FEWEST_TRIPLES:
        return "Too little is held out to check the probabilities: raise `holdout`."
    (questions, answers), facts = both_ways(triples[:MOST_TRIPLES]), Facts(true_triples(corpus))
    claimed, right = np.zeros((2, len(answers), 10))
    for block in row_blocks(len(answers), len(model)):
        logits = on_host(model.score(questions[block])) * np.float32(model.correction.sharpness)
        logits = without_known(logits, facts.cells(questions[block]), answers[block])
        rows, best = largest(logits, 10)
        claimed[block, : rows.shape[1]] = np.exp(best - log_normalisers(logits)[:, None])
        right[block, : rows.shape[1]] = rows == answers[block, None]
    return (
        f"On the test part, the first answer has a mean probability of {claimed[:, 0].mean():.0%} "
        f"and is right {right[:, 0].mean():.0%} of the time. For the first ten together, those are "
        f"{claimed.sum(axis=1).mean():.0%} and {right.sum(axis=1).mean():.0%}."
    )
