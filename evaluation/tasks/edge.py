"""Is a held-out edge's far end nearer than nodes that are no neighbours?"""

from typing import Any

import numpy as np

from evaluation.metrics import Metric, Score, with_baselines
from w2v.arrays import Array, row_blocks
from w2v.data.corpus import HELD_OUT, Corpus, Part
from w2v.data.edges.graph import adjacency, as_edges, stored_graph
from w2v.data.questions import NO_WORD
from w2v.models.base import Model
from w2v.vectors.search import unit_rows

MOST_EDGES = 10_000
OTHERS = 20  # nodes that are drawn for each edge

LINK_AUC = Metric(
    "link_auc",
    "How often a node is nearer, by cosine, to a held-out neighbour than to a node that is none.",
    must_beat="chance",
    short_name="auc",
)


def _edges(corpus: Corpus, part: Part) -> Array:
    tokens = corpus.held_out(part)
    edges = corpus.vocabulary.ids(tokens.words)[as_edges(tokens)]
    return edges[(edges != NO_WORD).all(axis=1)]


def edge_scores(model: Model, corpus: Corpus, part: Part) -> list[Score]:
    """Only edges whose nodes both have training edges are asked. A tie counts half."""
    random, nodes = np.random.default_rng(0), len(corpus.vocabulary)
    graph = stored_graph(corpus.folder)
    graph = ((graph + graph.T) > 0).astype(np.float32)
    held_out = np.concatenate([_edges(corpus, each) for each in HELD_OUT])
    true = graph + adjacency(held_out, np.ones(len(held_out)), nodes, directed=False)
    starts, ends = random.permuted(random.permutation(_edges(corpus, part))[:MOST_EDGES], axis=1).T
    if not len(starts):
        return with_baselines(
            [nothing := Score(np.zeros(0), LINK_AUC)], {"chance": [nothing]}, part
        )
    # The true end comes first. Ids follow the walks, and the questions must not.
    by_name = np.array(sorted(range(nodes), key=corpus.vocabulary.words.__getitem__))
    ends = np.column_stack([ends, by_name[random.integers(nodes, size=(len(ends), OTHERS))]])
    starts = np.broadcast_to(starts[:, None], ends.shape)
    usable = ((true[starts.ravel(), ends.ravel()].reshape(ends.shape) == 0) & (starts != ends))[
        :, 1:
    ]

    def auc(scores: Array) -> list[Score]:
        wins = (1 + np.sign(scores[:, :1] - scores[:, 1:])) / 2
        counted = usable & np.isfinite(wins)
        with np.errstate(invalid="ignore"):
            shares = np.sum(wins, axis=1, where=counted) / counted.sum(axis=1)
        return [Score(shares, LINK_AUC)]

    rows = model.vocabulary.ids(corpus.vocabulary.words)
    baselines = {
        "chance": auc(np.zeros(ends.shape)),
        "degree": auc(graph.sum(axis=1)[ends]),
        "common_neighbours": auc(_common_neighbours(graph, starts, ends)),
    }
    return with_baselines(auc(_cosines(model.vectors, rows[starts], rows[ends])), baselines, part)


def _cosines(vectors: Array, starts: Array, ends: Array) -> Array:
    """NaN where an older model lacks a node."""
    cosines = np.zeros(ends.shape)
    for block in row_blocks(len(ends), ends.shape[1] * vectors.shape[1]):
        first, second = unit_rows(vectors[starts[block, 0]]), unit_rows(vectors[ends[block]])
        cosines[block] = np.einsum("id,ijd->ij", first, second)
    return np.where((starts == NO_WORD) | (ends == NO_WORD), np.nan, cosines)


def _common_neighbours(graph: Any, starts: Array, ends: Array) -> Array:
    counts, most = np.zeros(ends.shape), int(np.diff(graph.indptr)[starts[:, 0]].mean())
    for block in row_blocks(len(ends), ends.shape[1] * most):
        shared = graph[starts[block].ravel()] * graph[ends[block].ravel()]
        counts[block] = shared.sum(axis=1).reshape(-1, ends.shape[1])
    return counts
