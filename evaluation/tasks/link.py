"""Filtered link prediction: both ends of each held-out triple are ranked among all entities."""

import numpy as np

from evaluation.metrics import Metric, Score
from evaluation.tasks.ranking import fair_ranks, rank_scores
from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, Part
from w2v.data.kind import Scorer
from w2v.data.questions import NO_WORD
from w2v.data.triples.graph import (
    Facts,
    both_ways,
    given_and_directed,
    triple_ids,
    true_triples,
)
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
    """Other true answers are left out. A triple with an unknown entity is a miss."""
    tokens, facts = corpus.held_out(part), Facts(true_triples(corpus))
    chosen = np.random.default_rng(0).permutation(tokens.total // 3)[:MOST_TRIPLES]
    own_ids = vocabulary.ids(corpus.vocabulary.words)
    triples, today = (triple_ids(tokens, each)[chosen] for each in (vocabulary, corpus.vocabulary))
    (questions, answers), asked_today = both_ways(triples), both_ways(today)[0]
    ranks = np.full(len(answers), np.inf)
    answerable = np.flatnonzero(np.tile((triples != NO_WORD).all(axis=1), 2))
    relations = given_and_directed(questions[answerable])[1]
    answerable = answerable[relations.argsort(kind="stable")]
    for block in row_blocks(len(answerable), len(vocabulary)):
        places = answerable[block]
        asked, others = facts.cells(asked_today[places])
        ranks[places] = _filtered_ranks(
            on_host(scorer(questions[places])), answers[places], asked, own_ids[others]
        )
    credits = {LINK_MRR: 1 / ranks} | {metric: ranks <= k for k, metric in HITS.items()}
    return rank_scores(ranks, credits, np.tile(np.arange(len(triples)), 2))


def _filtered_ranks(logits: Array, answers: Array, asked: Array, others: Array) -> Array:
    """`others` are true answers, each to the question at its place in `asked`, and take no rank."""
    rows = np.arange(len(answers)) % len(logits)  # a baseline may give one row for all
    rivals = (others != NO_WORD) & (others != answers[asked])
    asked, others = np.unique([asked[rivals], others[rivals]], axis=1)
    theirs, own = logits[rows[asked], others], logits[rows, answers][asked]
    ahead = np.bincount(asked, (1.0 * (theirs > own) + (theirs >= own)) / 2, len(answers))
    return fair_ranks(logits, rows, answers) - ahead
