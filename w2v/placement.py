"""Arrays on the host or on a card, so that scoring and search are written once for both.

NumPy and torch share their operators and most function names. The few differences are here.
"""

import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from w2v.arrays import Array, row_blocks

Placed: TypeAlias = Any  # a NumPy array, or a torch tensor on a card

CARD_CELLS = 1 << 25
NARROW = 2048  # rows with fewer cells cost less than the call that takes them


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


def row_groups(count: int, matrix: Placed) -> Iterable[int | slice]:
    """Indices that take `count` rows like the matrix's: as many as suit a cache, or a card."""
    if functions(matrix) is not np:
        return row_blocks(count, matrix.shape[1], CARD_CELLS)
    return range(count) if matrix.shape[1] > NARROW else row_blocks(count, matrix.shape[1], 1 << 16)


def count_true(rows: Placed) -> Placed:
    """For one of `row_groups`."""
    return (
        np.count_nonzero(rows)
        if functions(rows) is np and rows.ndim == 1
        else on_host(rows.sum(-1))
    )


def largest(rows: Placed, count: int) -> tuple[Array, Array]:
    """The places and the values of each row's largest, largest first. A short row gives fewer."""
    count = min(count, rows.shape[1])
    if functions(rows) is not np:
        values, places = rows.topk(count)
        return on_host(places), on_host(values)
    places = np.argpartition(-rows, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(rows, places, 1), axis=1, kind="stable")
    places = np.take_along_axis(places, order, 1)
    return places, np.take_along_axis(rows, places, 1)
