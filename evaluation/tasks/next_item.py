"""Given a session so far, which item comes next?"""

import numpy as np

from evaluation.metrics import Metric, Score
from evaluation.tasks.heldout import HeldOut
from evaluation.tasks.ranking import fair_ranks, rank_scores
from w2v.data.corpus import Corpus, Part
from w2v.data.kind import Scorer
from w2v.data.questions import NO_WORD, context_cells
from w2v.data.vocabulary import Vocabulary
from w2v.placement import largest

TOP = 10
HIT_RATE = Metric(
    "hit_rate_10", "How often the next item is in the top ten.", must_beat="popularity"
)
MRR_10 = Metric("mrr_10", "The mean of 1 / the next item's rank, or 0 below the top ten.")
NDCG_10 = Metric(
    "ndcg_10", "The mean of 1 / log2(1 + the next item's rank), or 0 below the top ten."
)
COVERAGE = Metric("catalogue_coverage", "The share of items that are ever in a top ten.")


def measure_next_items(
    scorer: Scorer, vocabulary: Vocabulary, corpus: Corpus, part: Part
) -> list[Score]:
    """Ranks the whole catalogue, but for the items so far: a user has those already.

    So a session that ends with a repeat is a miss for everyone, as is one with an unknown item.
    """
    held_out = HeldOut.of(corpus, part, vocabulary)
    contexts, targets, _ = held_out.questions
    ranks, shown = np.full(len(targets), np.inf), np.zeros(len(held_out.log_keep), bool)
    for block in held_out.blocks(contexts[:, -1] != NO_WORD):
        logits = scorer(block.contexts)
        logits = logits[np.arange(len(block.contexts)) % len(logits)]  # one row may serve for all
        logits[context_cells(block.contexts)] = -np.inf
        shown[largest(logits, TOP)[0]] = True
        ranks[block.places] = fair_ranks(logits, block.rows, block.targets)
    ranks[(targets == NO_WORD) | (contexts == targets[:, None]).any(axis=1)] = np.inf
    hits = ranks <= TOP
    credits = {HIT_RATE: hits, MRR_10: hits / ranks, NDCG_10: hits / np.log2(1 + ranks)}
    return [
        *rank_scores(ranks, credits),
        Score(1.0 * shown if shown.any() else np.zeros(0), COVERAGE),
    ]
