"""The list of held-out tasks, and all of a model's scores."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from evaluation.metrics import Metric, Score, by_name
from evaluation.tasks.benchmarks import Benchmark
from evaluation.tasks.heldout import model_and_baselines
from evaluation.tasks.link import LINK_MRR, measure_links
from evaluation.tasks.neighbour import MRR, measure_neighbours
from evaluation.tasks.next_item import HIT_RATE, measure_next_items
from evaluation.tasks.next_word import NEXT_WORD_PERPLEXITY, next_word_scores
from evaluation.tasks.own_metric import OwnMetric
from w2v.data.corpus import HELD_OUT, Corpus, Part
from w2v.models.base import Model


class Task(NamedTuple):
    metric: Metric  # ranks variants, unless the user names another
    scores: Callable[[Model, Corpus, Part], list[Score]]


# By the name that a kind of corpus, or a family, asks for.
TASKS = {
    "neighbour": Task(MRR, partial(model_and_baselines, measure_neighbours)),
    "next_item": Task(HIT_RATE, partial(model_and_baselines, measure_next_items)),
    "next_word": Task(NEXT_WORD_PERPLEXITY, next_word_scores),
    "link": Task(LINK_MRR, partial(model_and_baselines, measure_links)),
}


def evaluate(
    model: Model,
    corpus: Corpus,
    benchmarks: Sequence[Benchmark | OwnMetric] = (),
    parts: Sequence[Part] = HELD_OUT,
) -> dict[str, Score]:
    """Scores any model of this kind of corpus, such as an older champion."""
    scores = [score for part in parts for score in TASKS[model.task].scores(model, corpus, part)]
    return by_name(
        [*scores, *(score for each in benchmarks for score in each.score(model).values())]
    )
