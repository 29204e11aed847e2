"""Negatives for a triple: the same, with another head or another tail."""

import numpy as np

from w2v.arrays import Array
from w2v.graphs.triples import Graph

HEAD, RELATION, TAIL = range(3)


def head_probabilities(graph: Graph, corruption: str) -> Array:
    """For each relation, how often the head is the one replaced.

    Bernoulli (Wang et al. 2014) takes tph / (tph + hpt), from tails per head and heads per tail.
    Replacing the side that has few true alternatives seldom makes a true triple by accident.
    """
    relations, train = len(graph.vocabulary.lexicon.relations), graph.splits["train"]
    if corruption == "uniform":
        return np.full(relations, 0.5)
    heads, tails = (
        np.bincount(np.unique(train[:, [RELATION, side]], axis=0)[:, 0]) for side in (HEAD, TAIL)
    )
    return tails / (heads + tails)  # the relation's number of triples cancels


def corrupt(
    graph: Graph, triples: Array, count: int, head_probability: Array, random: np.random.Generator
) -> Array:
    """[triples, count, 3]. The replacement is any entity but the one replaced."""
    entities, corrupted = len(graph.vocabulary), np.repeat(triples[:, None], count, axis=1)
    heads = random.random((len(triples), count)) < head_probability[triples[:, RELATION], None]
    shifts = random.integers(1, entities, heads.shape)
    corrupted[..., HEAD] = (corrupted[..., HEAD] + shifts * heads) % entities
    corrupted[..., TAIL] = (corrupted[..., TAIL] + shifts * ~heads) % entities
    return corrupted


def false_negative_share(graph: Graph, corruption: str) -> float:
    """The expected share of negatives that are true in some split, counted exactly."""
    train, true = graph.splits["train"], np.unique(graph.all_triples, axis=0)
    heads = head_probabilities(graph, corruption)[train[:, RELATION]]
    share = 0.0
    for side, chance in ((HEAD, heads), (TAIL, 1 - heads)):
        blank = np.arange(3) != side
        questions, answers = np.unique(graph.keys(true * blank), return_counts=True)
        others = answers[np.searchsorted(questions, graph.keys(train * blank))] - 1
        share += float((chance * others).mean()) / (len(graph.vocabulary) - 1)
    return share
