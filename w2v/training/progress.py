"""How far a training has come, and the bars that show it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from rich import progress as rich
from rich.console import Console

from w2v.engines.base import Plan
from w2v.training.loop import Progress


class Status(NamedTuple):
    share: float  # of the whole training
    history: list[dict[str, float]]  # the finished epochs
    epochs: int
    loss: float  # of the current epoch, so far
    words_per_second: float
    seconds_left: float

    def __str__(self) -> str:
        return (
            f"epoch {min(len(self.history) + 1, self.epochs)}/{self.epochs}, "
            f"loss {self.loss:.3f}, {self.words_per_second / 1e6:.2f} M words/s, "
            f"{timedelta(seconds=round(self.seconds_left))} left"
        )


Watcher = Callable[[Status], None]


def timed(plan: Plan, watch: Watcher) -> Progress:
    """Adds the speed and the time left to what the loop reports."""
    start: tuple[float, float] | None = None

    def progress(share: float, history: list[dict[str, float]], loss: float) -> None:
        nonlocal start
        now = time.perf_counter()
        if start is None or share < start[0]:  # the clock starts after compiling, or a restart
            start = share, now
        if share > start[0]:
            rate = (share - start[0]) / (now - start[1])
            speed = rate * plan.examples * plan.epochs
            watch(Status(share, history, plan.epochs, loss, speed, (1 - share) / rate))

    return progress


_shown: list[rich.Progress] = []  # trainings that run at once share one display
_showing = threading.Lock()


@contextmanager
def progress_bar(title: str) -> Iterator[Watcher]:
    """Shown on terminals and in notebooks only."""
    with _showing:
        _shown.append(bars := _shown[0] if _shown else _new_display())
        task = bars.add_task(title, total=1, status="compiling")
        bars.start()
    try:
        yield lambda status: bars.update(task, completed=status.share, status=status)
    finally:
        with _showing:
            _shown.pop()
            bars.remove_task(task)
            if not _shown:
                bars.stop()


def _new_display() -> rich.Progress:
    console = Console(stderr=True)
    return rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TextColumn("{task.fields[status]!s}"),
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    )
