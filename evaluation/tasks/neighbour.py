"""Given one word, which word is its neighbour?"""

import numpy as np

from evaluation.metrics import Metric, Score
from evaluation.tasks.heldout import Block, HeldOut
from evaluation.tasks.ranking import fair_ranks, log_totals, rank_scores
from w2v.data.corpus import Corpus, Part
from w2v.data.kind import Scorer
from w2v.data.vocabulary import Vocabulary
from w2v.placement import beside, card_in_use, map_blocks, on_host

MRR = Metric(
    "heldout_mrr",
    "Given a word, the model ranks all words as its neighbour. This is the mean of 1 / the true "
    "neighbour's rank.",
    must_beat="unigram",
    short_name="mrr",
)
HITS_10 = Metric(
    "heldout_hits_10",
    "How often the neighbour is in the top ten.",
    headline=False,
    short_name="hits_10",
)
PERPLEXITY = Metric(
    "heldout_perplexity",
    "Among how many equally likely words the model is, in effect, guessing the neighbour.",
    "perplexity",
    must_beat="unigram",  # on few questions, it tells a lead that the ranks cannot
    short_name="perplexity",
)


def measure_neighbours(
    scorer: Scorer, vocabulary: Vocabulary, corpus: Corpus, part: Part
) -> list[Score]:
    """Ranking counts an unknown word as a miss. Perplexity leaves it out."""
    held_out = HeldOut.of(corpus, part, vocabulary)
    questions = held_out.questions
    ranks, losses = (np.full(len(questions.targets), value) for value in (np.inf, np.nan))

    def measure(block: Block) -> None:
        logits = scorer(block.contexts)
        logits += beside(held_out.log_keep, logits)
        rows = block.rows % len(logits)  # a baseline may give one row for all
        ranks[block.places] = fair_ranks(logits, rows, block.targets)
        right = on_host(logits[rows, block.targets])
        losses[block.places] = log_totals(logits)[rows] - right

    map_blocks(measure, held_out.blocks(questions.known), card_in_use("cuda"))
    ranking = rank_scores(ranks, {MRR: 1 / ranks, HITS_10: ranks <= 10}, questions.groups)
    return [*ranking, Score(losses, PERPLEXITY, groups=questions.groups)]
