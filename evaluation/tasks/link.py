"""Filtered link prediction: both ends of each held-out triple are ranked among all entities."""

import numpy as np

from evaluation.metrics import Metric, Score
from evaluation.tasks.ranking import fair_rank, rank_scores
from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, Part
from w2v.data.kind import Scorer
from w2v.data.questions import NO_WORD
from w2v.data.triples.graph import HEAD, RELATION, TAIL, triple_ids, true_triples
from w2v.data.vocabulary import Vocabulary
from w2v.placement import on_host

MOST_TRIPLES = 20_000
LINK_MRR = Metric(
    "mrr", "The mean of 1 / the rank of a triple's missing entity.", must_beat="popularity"
)
HITS = {
    k: Metric(f"hits_{k}", f"How often the right entity is in the top {k}.", headline=k == 10)
    for k in (1, 3, 10)
}


def measure_links(
    scorer: Scorer, vocabulary: Vocabulary, corpus: Corpus, part: Part
) -> list[Score]:
    """A triple with an entity that training never saw is a miss."""
    tokens, true = corpus.held_out(part), true_triples(corpus)
    chosen = np.random.default_rng(0).permutation(tokens.total // 3)[:MOST_TRIPLES]
    own_ids = np.append(vocabulary.ids(corpus.vocabulary.words), NO_WORD)
    triples, today = (triple_ids(tokens, each)[chosen] for each in (vocabulary, corpus.vocabulary))
    ends = {end: _true_answers(true, today, end, own_ids) for end in (HEAD, TAIL)}
    ranks = np.concatenate([_ranks(scorer, len(vocabulary), triples, ends[e], e) for e in ends])
    credits = {LINK_MRR: 1 / ranks} | {metric: ranks <= k for k, metric in HITS.items()}
    return rank_scores(ranks, credits, np.tile(np.arange(len(triples)), 2))


def _true_answers(true: Array, triples: Array, end: int, own_ids: Array) -> list[Array]:
    """For each triple, every entity that could stand at its `end`."""
    given = [RELATION, HEAD + TAIL - end]
    keys, asked = ((rows[:, given] + 1) @ [1 << 32, 1] for rows in (true, triples))
    order = keys.argsort()
    keys, answers = keys[order], own_ids[true[order, end]]
    bounds = zip(keys.searchsorted(asked), keys.searchsorted(asked, "right"), strict=True)
    return [answers[start:stop] for start, stop in bounds]


def _ranks(scorer: Scorer, entities: int, triples: Array, true: list[Array], end: int) -> Array:
    """Other true answers are left out."""
    ranks, known = np.full(len(triples), np.inf), np.flatnonzero((triples != NO_WORD).all(axis=1))
    for block in row_blocks(len(known), entities):
        places = known[block]
        logits = on_host(scorer(np.where(np.arange(3) == end, NO_WORD, triples[places])))
        for row, at in enumerate(places.tolist()):
            own, right = logits[row % len(logits)].copy(), triples[at, end]
            own[true[at][(true[at] != right) & (true[at] != NO_WORD)]] = -np.inf
            ranks[at] = fair_rank(own, own[right])
    return ranks
