"""The training loop of every model family."""

import logging
import math
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus
from w2v.engines.base import Engine, Plan
from w2v.errors import UserError
from w2v.resources import thread_map
from w2v.sampling.schedule import Portion, Schedule
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.stopping import EarlyStopping, best_epoch, has_fallen

LOWEST_RATE = 1 / 1000  # of the default

log = logging.getLogger(__name__)

# Told the share of the run that is done, the finished epochs, and this epoch's loss so far.
Progress = Callable[[float, list[dict[str, float]], float], None]


class Replicas(Protocol):
    rank: int

    def start(self, plan: Plan, engine: Engine, schedule: Schedule) -> None: ...

    def merge(self, loss: float, pairs: float) -> tuple[float, float]:
        """Bring all replicas' weights together; returns the totals of all."""

    def mean(self, value: float) -> float:
        """Of all replicas' values, so that all decide alike."""


class Trained(NamedTuple):
    weights: dict[str, Array]
    history: list[dict[str, float]]
    learning_rate: float
    epochs: int  # behind these weights; fewer than planned if it stopped early
    peak_device_bytes: int


def run_epochs(
    plan: Plan,
    corpus: Corpus,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
    replicas: Replicas | None = None,
) -> Trained:
    """A run that diverges at the default rate, or a lower one, starts again at half its rate.

    Damping allows for how often words occur, but not for one that repeats a hundred times in a row.
    """
    default, weights = plan.default_rate, plan.initial_weights()
    validator = plan.validator(corpus) if plan.patience else None
    stopping = EarlyStopping(weights, validator) if validator else None
    saved = weights | (stopping.saved if stopping else {})
    state = (checkpoint and checkpoint.restore(saved)) or State(plan.learning_rate)
    while True:
        rate = state.learning_rate
        attempt = plan if rate == plan.learning_rate else plan.changed(learning_rate=rate)
        if trained := _attempt(
            attempt, corpus, weights, state, progress, checkpoint, replicas, stopping
        ):
            return trained
        if not default * LOWEST_RATE < rate <= default:
            cure = f"Lower it: the default is {default:g}." if rate > default > 0 else "Lower it."
            raise UserError(f"Training diverged at `learning_rate` {rate:g}. {cure}")
        log.warning(
            "Training diverged at `learning_rate` %g, and starts again at %g.", rate, rate / 2
        )
        weights, state = plan.initial_weights(), State(rate / 2)


def _attempt(
    plan: Plan,
    corpus: Corpus,
    weights: dict[str, Array],
    state: State,
    progress: Progress,
    checkpoint: Checkpoint | None,
    replicas: Replicas | None,
    stopping: EarlyStopping | None,
) -> Trained | None:
    """Trains the rounds that are left. Gives None, in all replicas alike, if that diverges."""
    engine, rank = plan.engine(weights, corpus), replicas.rank if replicas else 0
    schedule = Schedule(plan, corpus.ids, engine.portion, engine.threads, rank)
    fetch = engine.feed(schedule)
    if replicas:
        replicas.start(plan, engine, schedule)

    def train(portion: Portion) -> tuple[float, float]:
        return engine.train(fetch(portion), portion.rates, portion.seed)

    with thread_map(engine.threads) as map_portions:
        while state.rounds_done < schedule.rounds:
            started, loss, pairs = time.perf_counter(), 0.0, 0.0
            portions = schedule.portions(state.rounds_done)
            for done, (portion_loss, portion_pairs) in enumerate(map_portions(train, portions), 1):
                loss, pairs = loss + portion_loss, pairs + portion_pairs
                if not loss <= plan.hopeless_loss * max(1, pairs) or loss == math.inf:
                    loss = math.inf
                    break
                share = (state.rounds_done + done / len(portions)) / schedule.rounds
                progress(share, state.history, (state.loss + loss) / max(1, state.pairs + pairs))
            if replicas:
                loss, pairs = replicas.merge(loss, pairs)
            if loss == math.inf:
                return None
            _record_round(state, plan, schedule, loss, pairs, time.perf_counter() - started)
            if stopping and state.rounds_done % schedule.rounds_per_epoch == 0:
                _validate(stopping, state.history, engine.host_weights(), replicas)
                if has_fallen(state.history, plan.patience, plan.tolerance):
                    break
            unfinished = state.rounds_done < schedule.rounds
            if checkpoint and checkpoint.is_due and unfinished and rank == 0:
                checkpoint.save(state, engine.host_weights() | (stopping.saved if stopping else {}))
    progress(1.0, state.history, state.history[-1]["loss"])
    weights, epochs = engine.host_weights(), plan.epochs
    if stopping and has_fallen(state.history, 1, plan.tolerance):
        weights, epochs = stopping.best, best_epoch(state.history)
        log.info("Training goes back to epoch %d, which was the best on validation.", epochs)
    if not all(map(_is_finite, weights.values())):
        return None
    return Trained(weights, state.history, plan.learning_rate, epochs, engine.peak_device_bytes())


def _validate(
    stopping: EarlyStopping,
    history: list[dict[str, float]],
    weights: dict[str, Array],
    replicas: Replicas | None,
) -> None:
    """Adds the score, and the time that it took, to the epoch that has just ended."""
    started, score = time.perf_counter(), stopping.validate(weights)
    history[-1]["validation"] = replicas.mean(score) if replicas else score
    stopping.note(history, weights)
    history[-1]["seconds"] += time.perf_counter() - started


def _record_round(
    state: State, plan: Plan, schedule: Schedule, loss: float, pairs: float, seconds: float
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
                "words_per_second": plan.examples / state.seconds,
            }
        )
        state.loss = state.pairs = state.seconds = 0.0


def _is_finite(array: Array) -> bool:
    return all(np.isfinite(array[block]).all() for block in row_blocks(len(array), array[0].size))
