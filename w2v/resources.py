"""What this process may use of the machine, within a container's limits."""

import math
import os
import resource
import sys
from pathlib import Path

import psutil

from w2v.errors import UserError


def _cgroup_limit(name: str) -> list[int]:
    file = Path("/sys/fs/cgroup", name)
    values = file.read_text().split() if file.exists() else []
    return [int(value) for value in values] if all(map(str.isdigit, values)) else []


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = _cgroup_limit("cpu.max")
    return min(cores, math.ceil(quota[0] / quota[1])) if quota else cores


def usable_memory() -> int:
    return min([psutil.virtual_memory().available, *_cgroup_limit("memory.max")])


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def require_memory(needed: float, free: float, place: str) -> None:
    if needed > free:
        raise UserError(
            f"Training needs {needed / 1e9:,.1f} GB of memory, but {place} has "
            f"{free / 1e9:,.1f} GB free. Lower `dim`, or raise `min_count`."
        )
