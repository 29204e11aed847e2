"""A triple's negatives have another head, or another tail. This chooses which."""

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.triples.graph import (
    HEAD,
    RELATION,
    TAIL,
    Facts,
    as_triples,
    both_ways,
    true_triples,
)


def head_probabilities(train: Array, corruption: str) -> Array:
    """For each relation, how often the head is the one replaced.

    Bernoulli (Wang et al. 2014) takes tph / (tph + hpt), from tails per head and heads per tail.
    Replacing the side that has few true alternatives seldom makes a true triple by accident.
    """
    if corruption == "uniform":
        return np.full(train[:, RELATION].max() + 1, 0.5)
    heads, tails = (
        np.bincount(np.unique(train[:, [RELATION, side]], axis=0)[:, 0]) for side in (HEAD, TAIL)
    )
    return tails / (heads + tails)  # the relation's number of triples cancels


def false_negative_share(corpus: Corpus, corruption: str) -> float:
    """The expected share of negatives that are true in some part, counted exactly."""
    train, facts = as_triples(corpus.ids), Facts(np.unique(true_triples(corpus), axis=0))
    heads = head_probabilities(train, corruption)[train[:, RELATION]]
    others = facts.counts(both_ways(train)[0]) - 1
    return float(np.append(heads, 1 - heads) @ others) / len(train) / (len(corpus.vocabulary) - 1)
