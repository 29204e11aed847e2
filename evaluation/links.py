"""Filtered link prediction: both ends of each held-out triple are ranked among all entities."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from evaluation.ranking import fair_rank, ranking_scores
from evaluation.scores import Score
from w2v.arrays import Array, row_blocks
from w2v.compiling import jit_cached
from w2v.graphs.corruption import HEAD, RELATION, TAIL
from w2v.graphs.triples import Graph
from w2v.model import Model
from w2v.placement import functions, on_host, placed

MOST_TRIPLES = 20_000
REPORTED = ("mrr", "hits_1", "hits_3", "hits_10")


@partial(jit_cached, fastmath={"reassoc"})
def _nearness(landings: Array, entities: Array) -> Array:
    """Minus the L1 distances. SciPy's `cdist` takes several times as long."""
    nearness = np.empty((len(landings), len(entities)), np.float32)
    for j in range(len(entities)):
        for i in range(len(landings)):
            distance = np.float32(0)
            for k in range(entities.shape[1]):
                distance += abs(landings[i, k] - entities[j, k])
            nearness[i, j] = -distance
    return nearness


def _embeddings(model: Model, graph: Graph) -> tuple[Array, Array]:
    """In the graph's order, which an older model does not share. The last rows are for id -1."""
    known = {name: at for at, name in enumerate(model.vocabulary.lexicon.relations)}
    places: dict[str, Any] = {
        "inputs": model.vocabulary.ids(graph.vocabulary.words),
        "relations": [known.get(name, -1) for name in graph.vocabulary.lexicon.relations],
    }
    missing = np.full((1, model.dim), np.nan, np.float32)
    entities, relations = (
        np.concatenate([model.weights[name], missing])[[*at, -1]] for name, at in places.items()
    )
    return entities, relations


def _ranks(model: Model, graph: Graph, triples: Array, asked: int) -> tuple[Array, Array]:
    """By the model and by frequency alone. Other true answers are left out."""
    given = HEAD + TAIL - asked
    true = defaultdict(list)
    for triple in graph.all_triples.tolist():
        true[triple[given], triple[RELATION]].append(triple[asked])
    entities, relations = _embeddings(model, graph)
    landings = (
        entities[triples[:, given]] + (1 if asked == TAIL else -1) * relations[triples[:, RELATION]]
    )
    candidates, counts = entities[:-1], graph.vocabulary.counts.astype(np.float64)
    candidates = placed(candidates, model.card)
    ranks = np.full((2, len(triples)), np.inf)
    for block in row_blocks(len(triples), len(candidates)):
        if model.card:
            on_card = placed(landings[block], model.card)
            nearness = on_host(-functions(on_card).cdist(on_card, candidates, p=1))
        else:
            nearness = _nearness(landings[block], candidates)
        for at, row in zip(range(block.start, block.stop), nearness, strict=True):
            triple = triples[at].tolist()
            others = [e for e in true[triple[given], triple[RELATION]] if e != triple[asked]]
            for system, merits in enumerate((row, counts.copy()) if min(triple) >= 0 else ()):
                merits[others] = -np.inf
                if np.isfinite(merits[triple[asked]]):
                    ranks[system, at] = fair_rank(merits, merits[triple[asked]])
    return ranks[0], ranks[1]


def link_scores(model: Model, graph: Graph) -> dict[str, Score]:
    """Test scores have bare names. A triple with an entity that training never saw is a miss."""
    scores: dict[str, Score] = {}
    for split, prefix in (("validation", "validation_"), ("test", "")):
        if split in graph.splits:
            triples = np.random.default_rng(0).permutation(graph.splits[split])[:MOST_TRIPLES]
            ranks = np.hstack([_ranks(model, graph, triples, asked) for asked in (HEAD, TAIL)])
            for system, own in zip(("", "popularity_"), ranks, strict=True):
                measured = ranking_scores(own, np.tile(np.arange(len(triples)), 2))
                scores |= {system + prefix + name: measured[name] for name in REPORTED}
    return scores
