"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np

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
    peak_device_bytes: int


def run_epochs(
    plan: Plan,
    ids: Array,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
    replicas: Replicas | None = None,
) -> Trained:
    kind = engine_class(plan.settings.engine)
    weights = initial_weights(plan, kind.row_multiple)
    if plan.settings.warm_start:
        warm_start(weights, plan, load(plan.settings.warm_start))
    state = checkpoint.restore(weights) if checkpoint else State()
    engine = kind(plan, weights)
    schedule = Schedule(plan, ids, replicas.rank if replicas else 0)
    if replicas:
        replicas.start(engine, schedule)

    def train(portion: Portion) -> tuple[float, int]:
        return engine.train(schedule.gather(portion), portion.rates, portion.seed)

    with _mapper(engine.threads) as map_portions:
        while state.rounds_done < schedule.rounds:
            started, loss, pairs = time.perf_counter(), 0.0, 0.0
            portions = schedule.portions(state.rounds_done, engine.portion, engine.threads)
            for done, (portion_loss, portion_pairs) in enumerate(map_portions(train, portions), 1):
                loss, pairs = loss + portion_loss, pairs + portion_pairs
                _check_loss(plan, loss, pairs)
                share = (state.rounds_done + done / len(portions)) / schedule.rounds
                progress(share, state.history)
            if replicas:
                loss, pairs = replicas.merge(loss, pairs)
            _record_round(state, schedule, loss, pairs, time.perf_counter() - started)
            unfinished = state.rounds_done < schedule.rounds
            if checkpoint and checkpoint.is_due and unfinished and schedule.rank == 0:
                checkpoint.save(state, engine.host_weights())
    progress(1.0, state.history)
    weights = engine.host_weights()
    _check_result(plan, weights)
    return Trained(weights, state.history, engine.peak_device_bytes())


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


def _diverged(plan: Plan) -> UserError:
    return UserError(
        f"Training diverged at `learning_rate` {plan.learning_rate:g}. "
        f"Lower it: the default for {plan.settings.objective} is {plan.objective.learning_rate:g}."
    )


def _check_loss(plan: Plan, loss: float, pairs: float) -> None:
    limit = (HOPELESS_LOSS + plan.margin) * (1 + plan.negatives if plan.negatives else 10)
    if not math.isfinite(loss) or loss > limit * pairs:
        raise _diverged(plan)


def _check_result(plan: Plan, weights: dict[str, Array]) -> None:
    for array in weights.values():
        blocks = row_blocks(len(array), array[0].size)
        if not all(np.isfinite(array[block]).all() for block in blocks):
            raise _diverged(plan)
    if not weights["outputs"].any():
        raise UserError(
            "Subsampling left no two words together, so nothing was trained. "
            "Raise `subsample`, or set it to 0."
        )
