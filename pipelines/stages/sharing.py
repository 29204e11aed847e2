"""Trains several variants at once, where the cores, the memory and the cards allow it."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from w2v.engines.base import Plan
from w2v.engines.choice import card_count
from w2v.resources import usable_cores, usable_memory

FEWEST_THREADS = 8  # for a variant on the CPU that does not set `threads`
COPIES_OF_WEIGHTS = 3  # that training and scoring hold at once

T = TypeVar("T")


class Sharing(NamedTuple):
    trainings: int = 1  # at once
    threads: int | None = None  # for each that does not set its own
    cards: bool = False  # each takes a card of its own


def share_machine(plans: Sequence[Plan]) -> Sharing:
    if len(plans) < 2 or any(plan.workers > 1 for plan in plans):
        return Sharing()
    cores, devices = usable_cores(), [plan.settings.device for plan in plans]
    cards = card_count() if set(devices) != {"cpu"} else 0
    threads = max(plan.settings.threads or (1 if cards else FEWEST_THREADS) for plan in plans)
    weights = COPIES_OF_WEIGHTS * max(plan.weight_bytes for plan in plans)
    limits = [len(plans), cores // threads, usable_memory() // weights]
    if named := [device for device in devices if device not in ("auto", "cuda", "cpu")]:
        apart = len(set(named)) == len(named) == len(devices) - devices.count("cpu")
        limits.append(len(plans) if apart else 1)
    elif cards:
        limits.append(cards)
    count = min(limits)
    return Sharing(count, cores // count, bool(cards and not named)) if count > 1 else Sharing()


def interleaved(
    jobs: Sequence[Callable[[], Iterable[T]]], sharing: Sharing, stopping: threading.Event
) -> Iterator[T]:
    """What the jobs yield, as it comes. Alone, a job has the main thread, which Ctrl-C reaches."""
    if sharing.trainings == 1:
        for job in jobs:
            yield from job()
        return
    results: queue.Queue[T | Future[None]] = queue.Queue()
    cards = iter(range(sharing.trainings))

    def take_card() -> None:
        if sharing.cards:
            import torch

            torch.cuda.set_device(next(cards))  # `cuda` then means this card, in this thread

    def run(job: Callable[[], Iterable[T]]) -> None:
        for result in job():
            results.put(result)

    pool, unfinished = ThreadPoolExecutor(sharing.trainings, initializer=take_card), len(jobs)
    try:
        for job in jobs:
            pool.submit(run, job).add_done_callback(results.put)
        while unfinished:
            if isinstance(result := results.get(), Future):
                unfinished -= 1
                result.result()
            else:
                yield result
    except BaseException:
        stopping.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
