"""The list of held-out tasks, and all of a model's scores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evaluation.metrics import Metric, Score, by_name
from evaluation.tasks.benchmarks import Benchmark
from evaluation.tasks.edge import LINK_AUC, edge_scores
from evaluation.tasks.heldout import model_and_baselines
from evaluation.tasks.link import LINK_MRR, measure_links
from evaluation.tasks.neighbour import measure_neighbours
from evaluation.tasks.next_item import HIT_RATE, measure_next_items
from evaluation.tasks.next_word import next_word_scores
from evaluation.tasks.own_metric import OwnMetric
from evaluation.tasks.similarity import SIMILARITY, similarity_scores
from w2v.data.corpus import HELD_OUT, Corpus, Part
from w2v.models.base import Model


class Task(NamedTuple):
    metric: Metric  # ranks variants, unless the user names another
    tests: list[Callable[[Model, Corpus, Part], list[Score]]]


# By the name that a kind of corpus, or a family, asks for.
TASKS = {
    "neighbour": Task(
        SIMILARITY, [similarity_scores, partial(model_and_baselines, measure_neighbours)]
    ),
    "next_word": Task(SIMILARITY, [similarity_scores, next_word_scores]),
    "next_item": Task(HIT_RATE, [partial(model_and_baselines, measure_next_items)]),
    "edge": Task(LINK_AUC, [edge_scores]),
    "link": Task(LINK_MRR, [partial(model_and_baselines, measure_links)]),
}


def evaluate(
    model: Model,
    corpus: Corpus,
    benchmarks: Sequence[Benchmark | OwnMetric] = (),
    parts: Sequence[Part] = HELD_OUT,
) -> dict[str, Score]:
    """Scores any model of this kind of corpus, such as an older champion."""
    return by_name(each_score(model, corpus, benchmarks, parts))


def each_score(
    model: Model, corpus: Corpus, benchmarks: Sequence[Benchmark | OwnMetric], parts: Sequence[Part]
) -> Iterator[Score]:
    """Each test is run only once its first score is asked for."""
    for part in parts:
        for test in TASKS[model.task].tests:
            yield from test(model, corpus, part)
    for benchmark in benchmarks:
        yield from benchmark.score(model).values()
