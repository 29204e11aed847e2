"""Given the words so far, which word comes next? For language models, beside a trigram model."""

import numpy as np

from evaluation.metrics import Metric, Score, with_baselines
from evaluation.tasks.heldout import MOST_QUESTIONS, SCORES_AT_ONCE
from evaluation.tasks.ranking import log_totals
from w2v.arrays import row_blocks
from w2v.data.corpus import Corpus, Part, encoded
from w2v.data.ids import BREAK, SEGMENT, translate
from w2v.data.questions import NO_WORD, histories, spread_sample
from w2v.data.text.ngrams import kneser_ney
from w2v.models.base import Model
from w2v.placement import on_host

LONGEST_HISTORY = 64
NGRAM_TOKENS = 20_000_000  # the baseline counts in memory, so a larger corpus is sampled
NEXT_WORD_PERPLEXITY = Metric(
    "next_word_perplexity",
    "Among how many equally likely words the model is, in effect, guessing the next one.",
    "perplexity",
    must_beat="ngram",
    short_name="perplexity",
)


def next_word_scores(model: Model, corpus: Corpus, part: Part) -> list[Score]:
    """Words that the model lacks are skipped, as they were in its training."""
    blocks = encoded(corpus.held_out(part), model.vocabulary)
    ids = spread_sample(np.concatenate([[BREAK], *blocks]), NGRAM_TOKENS)
    tokens = np.flatnonzero(ids != BREAK)
    positions = np.sort(np.random.default_rng(0).permutation(tokens)[:MOST_QUESTIONS])
    targets, groups = ids[positions], np.cumsum(ids == BREAK)[positions] + positions // SEGMENT
    contexts, losses = histories(ids, positions, LONGEST_HISTORY), np.zeros(len(positions))
    for block in row_blocks(len(positions), len(model.words), SCORES_AT_ONCE):
        logits = model.score(contexts[block])
        right = on_host(logits[np.arange(len(logits)), targets[block]])
        losses[block] = log_totals(logits) - right

    sample = spread_sample(corpus.ids, NGRAM_TOKENS)
    training = translate(sample, model.vocabulary.ids(corpus.vocabulary.words))
    training = training[(training != NO_WORD) | (sample == BREAK)]
    baseline = -np.log(kneser_ney(training, len(model.words), contexts[:, -2:], targets))
    own, ngram = ([Score(each, NEXT_WORD_PERPLEXITY, groups=groups)] for each in (losses, baseline))
    return with_baselines(own, {"ngram": ngram}, part)
