"""Trains a stretch of ids, tile by tile."""

from numpy import float32, int32, int64, intp, uint64, uintp

from w2v.arrays import Array
from w2v.data.ids import BREAK
from w2v.engines.numba.bags import gather_bags, scatter_steps
from w2v.engines.numba.compiling import cached, inlined
from w2v.engines.numba.hot_rows import copy_hot_rows, merge_hot_rows
from w2v.engines.numba.layout import STRETCH, Setup, Tile
from w2v.engines.numba.rows import prefetch
from w2v.engines.numba.step import step
from w2v.engines.numba.windows import (
    mask_words,
    pick_means,
    pick_path,
    pick_sampled,
    pick_upcoming,
    pick_words,
)


@inlined
def _advance(state: uint64) -> tuple[uint64, uint64]:
    """Knuth's 64-bit congruential generator; only its upper half is random enough to use."""
    state = state * uint64(6364136223846793005) + uint64(1442695040888963407)
    return state, state >> uint64(32)


@inlined
def _below(limit: int, draw: uint64) -> int:
    return int(int64(draw * uint64(limit) >> uint64(32)))


@inlined
def _subsample(setup: Setup, ids: Array, kept: Array, state: uint64) -> uint64:
    count = 0
    for at in range(len(ids)):
        state, draw = _advance(state)
        kept[count] = ids[at]
        count += (ids[at] == BREAK) | (draw <= setup.keep[ids[at]])
    return state


@inlined
def _draw_noise(setup: Setup, tile: Tile, state: uint64) -> uint64:
    """By the alias method: first all the slots, which are prefetched, and then a choice in each."""
    noise, last = tile.noise, tile.drawn[1]
    for n in range(setup.negatives):
        noise[0, n] = noise[last, n]  # these have been prefetched
    for row in range(1, last + 1):
        for n in range(setup.negatives):
            state, draw = _advance(state)
            noise[uintp(row), n] = slot = _below(len(setup.alias), draw)
            prefetch(intp(setup.alias.ctypes.data) + slot * setup.alias.itemsize)
    for row in range(1, last + 1):
        for n in range(setup.negatives):
            state, draw = _advance(state)
            slot = noise[uintp(row), n]
            entry = setup.alias[uintp(slot)]  # one load, or the choice would become a branch
            noise[uintp(row), n] = slot if draw < entry >> uint64(32) else int32(entry)
    return state


@inlined
def _line_end(ids: Array, at: int) -> int:
    while ids[at] != BREAK:
        at += 1
    return at


@inlined
def _train_windows(
    setup: Setup,
    tile: Tile,
    line: Array,
    start: int,
    stop: int,
    whole_line: Array,
    rate: float32,
    state: uint64,
) -> uint64:
    """Those that are centred from `start` to before `stop`."""
    # Skip-gram's windows are neighbours, to share inputs. CBOW's have none to share, and lie far
    # apart, so that a word does not meet the same negatives twice.
    groups = -(-(stop - start) // setup.group)
    advance, stride = (1, groups) if setup.averages else (setup.group, 1)
    for first in range(start, start + groups * advance, advance):
        windows = setup.group
        while first + (windows - 1) * stride >= stop:
            windows -= 1
        state, draw = _advance(state)
        radius = 1 + _below(setup.window, draw)
        near, end = max(0, first - radius), min(len(line), first + windows + radius)
        while near < end:
            if setup.averages:
                inputs, near = pick_means(setup, tile, line, first, stride, windows, radius), end
            else:
                rest = end - near  # wide windows take several tiles, each with its own negatives
                size = min(setup.most_inputs, (rest + 1) // 2) if rest > setup.most_inputs else rest
                inputs = pick_words(setup, tile, line, near, size, first, windows, radius)
                near += size
            if tile.drawn[0] == tile.drawn[1]:
                state, tile.drawn[0] = _draw_noise(setup, tile, state), 0
            noise, next_noise = tile.noise[tile.drawn[0]], tile.noise[tile.drawn[0] + 1]
            tile.drawn[0] += 1
            if setup.negatives:
                outputs = pick_sampled(setup, tile, line, first, stride, noise)
            else:
                outputs = pick_path(setup, tile, line[first])
            if setup.masks_line:
                mask_words(setup, tile, whole_line)
            upcoming = pick_upcoming(
                setup, tile, line, first + advance, stride, next_noise, near == end
            )
            tile.totals[0] += step(setup, tile, inputs, outputs, upcoming, rate)
    return state


@inlined
def _train_line(
    setup: Setup, tile: Tile, line: Array, whole_line: Array, rate: float32, state: uint64
) -> uint64:
    staged = len(setup.bag_sizes) > 0
    for start in range(0, len(line), STRETCH):
        stop, skipped = min(len(line), start + STRETCH), max(0, start - setup.window) * staged
        words = line[skipped : stop + setup.window] if staged else line
        if staged:
            gather_bags(setup, tile, words)
        state = _train_windows(
            setup, tile, words, start - skipped, stop - skipped, whole_line, rate, state
        )
        if staged:
            scatter_steps(setup, tile, words)
    return state


@cached
def train_ids(
    setup: Setup, tile: Tile, ids: Array, kept: Array, rates: tuple[float, float], state: uint64
) -> tuple[float, int]:
    """`ids` ends with a break and `kept` has its size. Returns the summed loss and the pairs."""
    state = _subsample(setup, ids, kept, state)
    tile.drawn[1] = min(len(tile.noise) - 1, len(ids) + 1)
    state = _draw_noise(setup, tile, state)
    tile.drawn[0], tile.totals[0], tile.totals[1] = 1, 0, 0
    copy_hot_rows(setup, tile)
    start = kept_start = 0
    while start < len(ids):
        stop, kept_stop = _line_end(ids, start), _line_end(kept, kept_start)
        if kept_stop - kept_start > 1:
            rate = float32(rates[0] + (rates[1] - rates[0]) * start / len(ids))
            state = _train_line(
                setup, tile, kept[kept_start:kept_stop], ids[start:stop], rate, state
            )
        start, kept_start = stop + 1, kept_stop + 1
    merge_hot_rows(setup, tile)
    return tile.totals[0], int(tile.totals[1])
