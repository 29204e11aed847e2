"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np

from w2v import defaults
from w2v.arrays import Array, row_blocks
from w2v.engines.base import Engine
from w2v.engines.choice import engine_class
from w2v.errors import UserError
from w2v.formats import load
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.plan import Plan
from w2v.training.schedule import Portion, Schedule
from w2v.training.weights import initial_weights, warm_start

HOPELESS_LOSS = 30  # for each output row; an untrained model's is about 1
LOWEST_RATE = 1 / 1000  # of the default

log = logging.getLogger(__name__)

# Told the share of the run that is done, and the finished epochs.
Progress = Callable[[float, list[dict[str, float]]], None]


class Replicas(Protocol):
    rank: int

    def start(self, engine: Engine, schedule: Schedule) -> None: ...

    def merge(self, loss: float, pairs: float) -> tuple[float, float]:
        """Bring all replicas' weights together; returns the totals of all."""


class Trained(NamedTuple):
    weights: dict[str, Array]
    history: list[dict[str, float]]
    learning_rate: float
    peak_device_bytes: int


def run_epochs(
    plan: Plan,
    ids: Array,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
    replicas: Replicas | None = None,
) -> Trained:
    """A run that diverges at the default rate, or a lower one, starts again at half its rate.

    Damping allows for how often words occur, but not for one that repeats a hundred times in a row.
    """
    default = defaults.learning_rate(plan.settings, plan.vocabulary.lexicon.of_items)
    weights = _starting_weights(plan)
    state = (checkpoint and checkpoint.restore(weights)) or State(plan.learning_rate)
    while True:
        rate = state.learning_rate
        attempt = plan.changed(learning_rate=rate)
        if trained := _attempt(attempt, ids, weights, state, progress, checkpoint, replicas):
            return trained
        if not default * LOWEST_RATE < rate <= default:
            cure = f"Lower it: the default is {default:g}." if rate > default else "Lower it."
            raise UserError(f"Training diverged at `learning_rate` {rate:g}. {cure}")
        log.warning(
            "Training diverged at `learning_rate` %g, and starts again at %g.", rate, rate / 2
        )
        weights, state = _starting_weights(plan), State(rate / 2)


def _starting_weights(plan: Plan) -> dict[str, Array]:
    weights = initial_weights(plan, engine_class(plan.settings.engine).row_multiple)
    if plan.settings.warm_start:
        warm_start(weights, plan, load(plan.settings.warm_start))
    return weights


def _attempt(
    plan: Plan,
    ids: Array,
    weights: dict[str, Array],
    state: State,
    progress: Progress,
    checkpoint: Checkpoint | None,
    replicas: Replicas | None,
) -> Trained | None:
    """Trains the rounds that are left. Gives None, in all replicas alike, if that diverges."""
    engine = engine_class(plan.settings.engine)(plan, weights)
    schedule = Schedule(plan, ids, engine.portion, engine.threads, replicas.rank if replicas else 0)
    fetch = engine.feed(schedule)
    if replicas:
        replicas.start(engine, schedule)

    def train(portion: Portion) -> tuple[float, float]:
        return engine.train(fetch(portion), portion.rates, portion.seed)

    with _mapper(engine.threads) as map_portions:
        while state.rounds_done < schedule.rounds:
            started, loss, pairs = time.perf_counter(), 0.0, 0.0
            portions = schedule.portions(state.rounds_done)
            for done, (portion_loss, portion_pairs) in enumerate(map_portions(train, portions), 1):
                loss, pairs = loss + portion_loss, pairs + portion_pairs
                if _is_hopeless(plan, loss, pairs):
                    loss = math.inf
                    break
                share = (state.rounds_done + done / len(portions)) / schedule.rounds
                progress(share, state.history)
            if replicas:
                loss, pairs = replicas.merge(loss, pairs)
            if loss == math.inf:
                return None
            _record_round(state, schedule, loss, pairs, time.perf_counter() - started)
            unfinished = state.rounds_done < schedule.rounds
            if checkpoint and checkpoint.is_due and unfinished and schedule.rank == 0:
                checkpoint.save(state, engine.host_weights())
    progress(1.0, state.history)
    weights = engine.host_weights()
    if not all(map(_is_finite, weights.values())):
        return None
    if not weights["outputs"].any():
        raise UserError(
            "Subsampling left no two words together, so nothing was trained. "
            "Raise `subsample`, or set it to 0."
        )
    return Trained(weights, state.history, plan.learning_rate, engine.peak_device_bytes())


@contextmanager
def _mapper(threads: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A lone thread is the main one, so that Ctrl-C reaches into a long portion."""
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _record_round(
    state: State, schedule: Schedule, loss: float, pairs: float, seconds: float
) -> None:
    state.rounds_done += 1
    state.loss += loss
    state.pairs += pairs
    state.seconds += seconds
    if state.rounds_done % schedule.rounds_per_epoch == 0:
        state.history.append(
            {
                "epoch": len(state.history) + 1,
                "loss": state.loss / max(1, state.pairs),
                "seconds": state.seconds,
                "words_per_second": int(schedule.plan.vocabulary.counts.sum()) / state.seconds,
            }
        )
        state.loss = state.pairs = state.seconds = 0.0


def _is_hopeless(plan: Plan, loss: float, pairs: float) -> bool:
    limit = (HOPELESS_LOSS + plan.margin) * (1 + plan.negatives if plan.negatives else 10)
    return not loss <= limit * pairs


def _is_finite(array: Array) -> bool:
    return all(np.isfinite(array[block]).all() for block in row_blocks(len(array), array[0].size))
