"""Negatives for a triple: the same, with another head or another tail."""

from functools import partial

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.triples.graph import HEAD, RELATION, TAIL, as_triples, triple_keys, true_triples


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


def corrupt(
    entities: int, triples: Array, count: int, head_probability: Array, random: np.random.Generator
) -> Array:
    """[triples, count, 3]. The replacement is any entity but the one replaced."""
    corrupted = np.repeat(triples[:, None], count, axis=1)
    heads = random.random((len(triples), count)) < head_probability[triples[:, RELATION], None]
    shifts = random.integers(1, entities, heads.shape)
    corrupted[..., HEAD] = (corrupted[..., HEAD] + shifts * heads) % entities
    corrupted[..., TAIL] = (corrupted[..., TAIL] + shifts * ~heads) % entities
    return corrupted


def false_negative_share(corpus: Corpus, corruption: str) -> float:
    """The expected share of negatives that are true in some part, counted exactly."""
    train, true = as_triples(corpus.ids), np.unique(true_triples(corpus), axis=0)
    keys = partial(triple_keys, vocabulary=corpus.vocabulary)
    heads = head_probabilities(train, corruption)[train[:, RELATION]]
    share = 0.0
    for side, chance in ((HEAD, heads), (TAIL, 1 - heads)):
        blank = np.arange(3) != side
        questions, answers = np.unique(keys(true * blank), return_counts=True)
        others = answers[np.searchsorted(questions, keys(train * blank))] - 1
        share += float((chance * others).mean()) / (len(corpus.vocabulary) - 1)
    return share
