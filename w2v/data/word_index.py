"""Numbers distinct strings, with no Python object for each and without the interpreter's lock."""

from functools import partial

import numpy as np
import pyarrow as pa

from w2v.arrays import Array, with_room
from w2v.compiling import jit_cached

_EMPTY = -1


class WordIndex:
    """A hash table over the words' bytes, which lie end to end as in Arrow."""

    def __init__(self) -> None:
        self._bytes, self._offsets = np.zeros(1, np.uint8), np.zeros(1, np.int64)
        self._slots, self._count = np.full(16, _EMPTY, np.int32), 0

    def __len__(self) -> int:
        return self._count

    @property
    def words(self) -> pa.Array:
        """In the order of their ids."""
        buffers = map(pa.py_buffer, (self._offsets, self._bytes))
        return pa.LargeStringArray.from_buffers(self._count, *buffers)

    def add(self, words: pa.Array) -> Array:
        """Their ids. New words get the next ones."""
        words = words.cast(pa.large_string())
        ids, (_, offsets, data) = np.empty(len(words), np.int32), words.buffers()
        if len(words) == 0:
            return ids
        offsets = np.frombuffer(offsets, np.int64)[words.offset :][: len(words) + 1].copy()
        self._make_room(len(words), offsets[-1] - offsets[0])
        table = self._slots, self._bytes, self._offsets, self._count
        self._count = _add(*table, _read_only(np.frombuffer(data, np.uint8)), offsets, ids)
        return ids

    def _make_room(self, words: int, size: int) -> None:
        self._bytes = with_room(self._bytes, self._offsets[self._count] + size)
        self._offsets = with_room(self._offsets, self._count + words + 1)
        if (needed := (self._count + words) * 3 // 2) >= len(self._slots):
            del self._slots  # before the larger one takes its memory
            self._slots = np.full(1 << needed.bit_length(), _EMPTY, np.int32)
            known = _read_only(self._bytes), self._offsets, np.empty(self._count, np.int32)
            _add(self._slots, self._bytes, self._offsets, 0, *known)


def _read_only(array: Array) -> Array:
    """So that one compilation serves every caller."""
    view = array.view()
    view.flags.writeable = False
    return view


@partial(jit_cached, nogil=True)
def _add(
    slots: Array, known: Array, ends: Array, count: int, data: Array, offsets: Array, ids: Array
) -> int:
    """Probes linearly from each word's FNV-1a hash. Returns the new number of words."""
    for at in range(len(ids)):
        start, size = offsets[at], offsets[at + 1] - offsets[at]
        code = np.uint64(0xCBF29CE484222325)
        for k in range(size):
            code = (code ^ np.uint64(data[start + k])) * np.uint64(0x100000001B3)
        slot = np.int64(code ^ (code >> np.uint64(29))) & (len(slots) - 1)
        while slots[slot] != _EMPTY:
            first, k = ends[slots[slot]], 0
            if ends[slots[slot] + 1] - first == size:
                while k < size and known[first + k] == data[start + k]:
                    k += 1
                if k == size:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == _EMPTY:
            for k in range(size):
                known[ends[count] + k] = data[start + k]
            slots[slot], ends[count + 1] = count, ends[count] + size
            count += 1
        ids[at] = slots[slot]
    return count
