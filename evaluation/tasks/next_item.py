"""Given a session so far, which item comes next?"""

import numpy as np

from evaluation.metrics import Metric, Score
from evaluation.tasks.heldout import HeldOut
from evaluation.tasks.ranking import fair_ranks, rank_scores
from w2v.data.corpus import Corpus, Part
from w2v.data.kind import Scorer
from w2v.data.questions import NO_WORD, context_cells
from w2v.data.vocabulary import Vocabulary
from w2v.placement import largest, on_host

TOP = 10


def _metrics(k: int) -> list[Metric]:
    """The hit rate, MRR and NDCG within the top k. Only the hit rate is a headline beyond ten."""
    rest = f"the next item's rank), or 0 below the top {k}."
    return [
        Metric(
            f"hit_rate_{k}",
            f"How often the next item is in the top {k}.",
            must_beat="popularity" if k == TOP else None,
        ),
        Metric(f"mrr_{k}", f"The mean of 1 / ({rest}", headline=k == TOP),
        Metric(f"ndcg_{k}", f"The mean of 1 / log2(1 + {rest}", headline=k == TOP),
    ]


METRICS = {k: _metrics(k) for k in (TOP, 20)}
HIT_RATE = METRICS[TOP][0]
COVERAGE = Metric("catalogue_coverage", "The share of items that are ever in a top ten.")


def measure_next_items(
    scorer: Scorer, vocabulary: Vocabulary, corpus: Corpus, part: Part
) -> list[Score]:
    """Ranks the whole catalogue, less the items so far unless the corpus has `repeats`.

    A session that ends with such an item is a miss for everyone, as is one with an unknown item.
    """
    bars_repeats = not corpus.vocabulary.lexicon.repeats
    held_out = HeldOut.of(corpus, part, vocabulary)
    contexts, targets, _ = held_out.questions
    ranks, shown = np.full(len(targets), np.inf), np.zeros(len(held_out.log_keep), bool)
    for block in held_out.blocks(contexts[:, -1] != NO_WORD):
        logits = scorer(block.contexts)
        if len(logits) < len(block.contexts):  # one row serves for all
            logits = logits[np.zeros(len(block.contexts), np.int64)]
        if bars_repeats:
            logits[context_cells(block.contexts)] = -np.inf
        items, best = largest(logits, max(METRICS))
        shown[items[:, :TOP]] = True
        near = on_host(logits[block.rows, block.targets]) >= best[block.rows, -1]
        ranks[block.places] = len(shown)  # any rank that earns nothing will do for the rest
        ranks[block.places[near]] = fair_ranks(logits, block.rows[near], block.targets[near])
    ranks[(targets == NO_WORD) | (bars_repeats & (contexts == targets[:, None]).any(1))] = np.inf
    gains = 1, 1 / ranks, 1 / np.log2(1 + ranks)
    credits = {
        metric: gain * (ranks <= k)
        for k, metrics in METRICS.items()
        for metric, gain in zip(metrics, gains, strict=True)
    }
    return [
        *rank_scores(ranks, credits),
        Score(1.0 * shown if shown.any() else np.zeros(0), COVERAGE),
    ]
