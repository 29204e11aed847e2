"""Arrays on the host or on a card, so that scoring and search are written once for both.

NumPy and torch share their operators and most function names. The few differences are here.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from w2v.arrays import CACHED_CELLS, Array, row_blocks
from w2v.resources import thread_map, usable_cores

Placed: TypeAlias = Any  # a NumPy array, or a torch tensor on a card

CARD_CELLS = 1 << 25
MOST_BLOCKS = 16  # at once, since each may take 200 MB
NARROW = 2048  # rows with fewer cells cost less than the call that takes them

T = TypeVar("T")
_all_cores = threading.Lock()  # the number of BLAS's threads belongs to the whole process


def card_in_use(device: str) -> str | None:
    """`device`, if it is a card and this process has started CUDA, which takes seconds."""
    torch = sys.modules.get("torch")
    if not (device.startswith("cuda") and torch and torch.cuda.is_initialized()):
        return None
    return device if (torch.device(device).index or 0) < torch.cuda.device_count() else None


def functions(array: Placed) -> ModuleType:
    """`numpy` or `torch`, whichever the array belongs to."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def placed(array: Array, card: str | None) -> Placed:
    return sys.modules["torch"].tensor(array, device=card) if card else array


def beside(array: Array, other: Placed) -> Placed:
    """`array`, placed where `other` is."""
    return placed(array, None if functions(other) is np else other.device)


def on_host(array: Placed) -> Array:
    return array if functions(array) is np else array.cpu().numpy()


def transposed(matrix: Placed) -> Placed:
    """A transposed copy, whose rows are contiguous."""
    return np.ascontiguousarray(matrix.T) if functions(matrix) is np else matrix.T.contiguous()


def map_blocks(function: Callable[[Any], T], blocks: list[Any], card: str | None = None) -> list[T]:
    """Blocks get a core each, since BLAS would share out only their products."""
    if card or len(blocks) < 2:
        return list(map(function, blocks))
    from threadpoolctl import threadpool_limits

    threads = min(usable_cores(), MOST_BLOCKS)
    with _all_cores, threadpool_limits(1, "blas"), thread_map(threads) as map_threads:
        return list(map_threads(function, blocks))


def row_groups(count: int, matrix: Placed) -> Iterable[int | slice]:
    """Indices that take `count` rows like the matrix's: as many as suit a cache, or a card."""
    if functions(matrix) is not np:
        return row_blocks(count, matrix.shape[1], CARD_CELLS)
    return (
        range(count)
        if matrix.shape[1] > NARROW
        else row_blocks(count, matrix.shape[1], CACHED_CELLS)
    )


def log_normalisers(logits: Placed) -> Array:
    """The log-sum-exp of each row."""
    peaks = functions(logits).amax(logits, 1)
    totals = functions(logits).zeros_like(peaks)
    for group in row_groups(len(logits), logits):
        shifted = logits[group] - peaks[group, None]
        totals[group] = functions(logits).exp(shifted, out=shifted).sum(-1)
    return on_host(peaks) + np.log(on_host(totals), dtype=np.float64)


def largest(rows: Placed, count: int) -> tuple[Array, Array]:
    """The places and the values of each row's largest, largest first. A short row gives fewer."""
    count = min(count, rows.shape[1])
    if functions(rows) is not np:
        values, places = rows.topk(count)
        return on_host(places), on_host(values)
    each, candidates = np.arange(len(rows))[:, None], _candidates(rows, count)
    values = rows if candidates is None else rows[each, candidates]
    places = np.argpartition(values, -count, axis=1)[:, -count:]
    places = places[each, np.argsort(-values[each, places], axis=1, kind="stable")]
    return places if candidates is None else candidates[each, places], values[each, places]


def _candidates(rows: Array, count: int) -> Array | None:
    """A few places in each row that include its largest, unless the row is too short to gain.

    The cells are dealt into groups. The largest lie in the groups with the largest maxima, and
    taking maxima is many times faster than selecting.
    """
    width = rows.shape[1]
    if rows.size < 1 << 14 or (size := math.isqrt(width // count // 3)) < 4:
        return None
    groups = width // size
    maxima = rows[:, : size * groups].reshape(len(rows), size, groups).max(axis=1)
    best = np.argpartition(maxima, -count, axis=1)[:, -count:]
    members = (best[:, :, None] + groups * np.arange(size)).reshape(len(rows), count * size)
    rest = np.arange(size * groups, width)
    return np.concatenate([members, rest[None].repeat(len(rows), 0)], axis=1)
