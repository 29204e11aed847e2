"""A held-out part as questions for a model: the test that needs no labels.

The window and the subsampling rate belong to the corpus, so all models face the same questions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evaluation.metrics import Score, with_baselines
from w2v import defaults
from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, Part
from w2v.data.kind import Scorer, kind_of
from w2v.data.questions import Questions
from w2v.data.vocabulary import Vocabulary
from w2v.models.base import Model
from w2v.sampling.subsampling import keep_probabilities

WINDOW = 5
MOST_QUESTIONS = 10_000
# Each question scores every word. A budget is so many scores, with the fewest and most questions.
NEIGHBOUR_BUDGET = 2 * 10**9, 2500, MOST_QUESTIONS
NEXT_ITEM_BUDGET = 5 * 10**8, MOST_QUESTIONS, 50_000  # hits are rare, and rank the variants
SCORES_AT_ONCE = 1 << 23
FEWEST_CONTEXTS = 24  # in a block; with fewer, the product waits for memory

# Scores a scorer on a part. It answers in its own vocabulary, which an older model's differs from.
Measure = Callable[[Scorer, Vocabulary, Corpus, Part], list[Score]]


class Block(NamedTuple):
    """Some questions, and their distinct contexts."""

    places: Array  # among all the questions
    contexts: Array
    rows: Array  # each question's row of `contexts`
    targets: Array


class HeldOut(NamedTuple):
    """Questions in the ids of one vocabulary."""

    questions: Questions
    log_keep: Array  # takes each word's probability from the raw text to these questions' rate

    @classmethod
    def of(cls, corpus: Corpus, part: Part, vocabulary: Vocabulary) -> "HeldOut":
        """Text is subsampled, since raw pairs would mostly measure stop words."""
        kind, tokens, read = kind_of(vocabulary), corpus.held_out(part), corpus.record.tokens
        limit = 0.0 if kind.recommends else defaults.subsample(read) * read

        def keep(counts: Array) -> Array:
            return keep_probabilities(counts, limit / counts.sum())

        words = tokens.words
        kept = np.append(keep(corpus.vocabulary.counts), 1)[corpus.vocabulary.ids(words)]
        scores, fewest, most = NEXT_ITEM_BUDGET if kind.recommends else NEIGHBOUR_BUDGET
        count = int(np.clip(scores // len(corpus.vocabulary), fewest, most))
        questions = kind.questions(tokens.ids, kept, WINDOW, count)
        log_keep = np.log(keep(vocabulary.counts)).astype(np.float32)
        return cls(questions.translated(words, vocabulary), log_keep)

    def blocks(self, asked: Array) -> list[Block]:
        """The questions where `asked` is true, in blocks of bounded memory."""
        places, blocks = np.flatnonzero(asked), []
        contexts, rows = np.unique(self.questions.contexts[places], axis=0, return_inverse=True)
        cells = max(SCORES_AT_ONCE, FEWEST_CONTEXTS * len(self.log_keep))
        for block in row_blocks(len(contexts), len(self.log_keep), cells):
            within = (rows >= block.start) & (rows < block.stop)
            own, targets = places[within], self.questions.targets[places[within]]
            blocks.append(Block(own, contexts[block], rows[within] - block.start, targets))
        return blocks


def model_and_baselines(measure: Measure, model: Model, corpus: Corpus, part: Part) -> list[Score]:
    """A model's scores, each with those of its kind's baselines."""
    scorers = model.kind.baselines(corpus).items()
    baselines = {name: measure(each, corpus.vocabulary, corpus, part) for name, each in scorers}
    return with_baselines(measure(model.score, model.vocabulary, corpus, part), baselines, part)
