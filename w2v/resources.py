"""What this process may use of the machine, within a container's limits."""

import math
import os
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from w2v.errors import TemporaryError

MOST_READING_THREADS = 8  # more would wait for the part that holds the interpreter's lock
CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIPS = Path("/proc/self/cgroup")


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the named files, for each enclosing control group that sets a limit there."""
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # version 2 names none
            continue
        mount, group = CGROUPS / (controllers and controller), Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            files = [mount / folder / name for name in names]
            values = [v for f in files if os.access(f, os.R_OK) for v in f.read_text().split()]
            if values and all(map(str.isdigit, values)):  # `max` and -1 mean no limit
                yield [int(value) for value in values]


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quotas = _cgroup_limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def reading_threads() -> int:
    return min(usable_cores(), MOST_READING_THREADS)


def usable_memory() -> int:
    import psutil  # a served model does not have it

    limits = _cgroup_limits("memory", "memory.max", "memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *(limit for [limit] in limits)])


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def require_memory(needed: float, free: float, place: str) -> None:
    if needed > free:
        raise TemporaryError(
            f"Training needs {needed / 1e9:,.1f} GB of memory, but {place} has "
            f"{free / 1e9:,.1f} GB free. Lower `dim`, or raise `min_count`."
        )


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Sets torch's number of threads, and afterwards gives the user's own back."""
    torch = sys.modules["torch"]
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def thread_map(threads: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """`map` on threads. A lone one is the main thread, so that Ctrl-C reaches into a long call.

    An iterator is read only a little ahead of the results, so that memory stays bounded.
    """
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)

    def in_order(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        ahead = len(items) if isinstance(items, list) else threads + 1
        started = deque[Future[Any]]()
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > ahead:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    try:
        yield in_order
    finally:
        pool.shutdown(cancel_futures=True)
