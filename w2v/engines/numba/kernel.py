"""Trains a stretch of ids, tile by tile."""

from numpy import float32, int64, uint64

from w2v.arrays import Array
from w2v.data.ids import BREAK
from w2v.engines.numba.bags import gather_bags, scatter_steps
from w2v.engines.numba.compiling import cached, inlined
from w2v.engines.numba.gradients import fill_steps
from w2v.engines.numba.lanes import LANES, load, store
from w2v.engines.numba.layout import DRAWN_AHEAD, STRETCH, Setup, Tile
from w2v.engines.numba.rows import add_product, add_weighted, dots, prefetch, set_weighted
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
def _draw_noise(setup: Setup, noise: Array, state: uint64) -> uint64:
    for n in range(setup.negatives):
        noise[0, n] = noise[DRAWN_AHEAD, n]  # these have been prefetched
    for row in range(1, DRAWN_AHEAD + 1):
        for n in range(setup.negatives):
            state, draw = _advance(state)
            slot = _below(len(setup.alias), draw)
            state, draw = _advance(state)
            own = draw < setup.alias[slot, 0]
            noise[row, n] = setup.alias[slot, 1] + own * (slot - setup.alias[slot, 1])
    return state


@inlined
def _line_end(ids: Array, at: int) -> int:
    while ids[at] != BREAK:
        at += 1
    return at


@inlined
def _read_inputs(setup: Setup, tile: Tile, inputs: int) -> None:
    width = setup.registers
    for i in range(inputs):
        first, count = tile.first_member[i], tile.first_member[i + 1] - tile.first_member[i]
        members, shares, mean = tile.members[first:], tile.member_shares[first:], tile.means[i]
        tile.inputs[i] = members[0] if count == 1 and not setup.positions else mean
        if setup.positions:
            set_weighted(mean, members, shares, 0, width)
            for m in range(count):
                add_product(mean, members[m], tile.member_positions[first + m], shares[m], width)
        elif count > 1:
            set_weighted(mean, members, shares, count, width)


@inlined
def _step_inputs(setup: Setup, tile: Tile, inputs: int) -> None:
    """Each member of a mean gets the mean's whole step, as in word2vec.c and fastText."""
    width, to_steps = setup.registers, len(tile.positions) // 2 * setup.row_bytes
    for m in range(tile.first_member[1] if setup.positions else 0):  # one window is sample enough
        steps = tile.member_positions[m] + to_steps
        add_product(steps, tile.members[m], tile.deltas[0], tile.member_shares[m], width)
    for i in range(inputs):
        for m in range(tile.first_member[i], tile.first_member[i + 1]):
            row, damping = tile.members[m] + tile.to_steps, tile.member_damping[m:]
            if setup.positions:
                add_product(row, tile.member_positions[m], tile.deltas[i], damping[0], width)
            else:
                add_weighted(row, tile.deltas[i:], damping, 1, width)


@inlined
def _step(
    setup: Setup, tile: Tile, inputs: int, outputs: int, upcoming: int, rate: float32
) -> float:
    """One gradient step on a filled tile; returns its loss. Every read comes before any write.

    A score is input . output. So an input moves by the sum of the outputs, each times its score's
    step, and an output by the sum of the inputs likewise. Prefetches are spread out, because
    a burst of them would stall.
    """
    width, fetched = setup.registers, 0
    _read_inputs(setup, tile, inputs)
    for i in range(inputs):
        if fetched < upcoming:
            prefetch(tile.upcoming[fetched], width)
            fetched += 1
        for j in range(0, outputs, LANES):
            scores = dots(tile.inputs[i], tile.outputs, j, width)
            store(tile.scores[i], j, scores + load(tile.offsets, j))

    loss = fill_steps(setup, tile, inputs, outputs)
    for i in range(inputs):
        for j in range(0, outputs, LANES):
            steps = load(tile.steps[i], j) * rate
            store(tile.steps[i], j, steps)
            store(tile.output_steps[i], j, steps * load(tile.damping, j))

    for i in range(inputs):
        set_weighted(tile.deltas[i], tile.outputs, tile.steps[i], outputs, width)
    for j in range(outputs):
        if fetched < upcoming:
            prefetch(tile.upcoming[fetched], width)
            fetched += 1
        add_weighted(tile.outputs[j], tile.inputs, tile.output_steps[:, j], inputs, width)
        if len(setup.bias):
            for i in range(inputs):
                setup.bias[tile.output_rows[j]] += tile.output_steps[i, j]
    _step_inputs(setup, tile, inputs)
    return loss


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
            if tile.drawn[0] == DRAWN_AHEAD:
                state, tile.drawn[0] = _draw_noise(setup, tile.noise, state), 0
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
            tile.totals[0] += _step(setup, tile, inputs, outputs, upcoming, rate)
    return state


@inlined
def _train_line(
    setup: Setup, tile: Tile, line: Array, whole_line: Array, rate: float32, state: uint64
) -> uint64:
    staged = len(setup.bag_sizes) > 0
    length = STRETCH if staged else len(line)
    for start in range(0, len(line), length):
        before = min(start, setup.window)
        words, stop = (
            line[start - before : start + length + setup.window],
            min(len(line), start + length),
        )
        if staged:
            gather_bags(setup, tile, words)
        state = _train_windows(
            setup, tile, words, before, before + stop - start, whole_line, rate, state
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
    state = _draw_noise(setup, tile.noise, state)
    tile.drawn[0], tile.totals[0], tile.totals[1] = 1, 0, 0
    start = kept_start = 0
    while start < len(ids):
        stop, kept_stop = _line_end(ids, start), _line_end(kept, kept_start)
        if kept_stop - kept_start > 1:
            rate = float32(rates[0] + (rates[1] - rates[0]) * start / len(ids))
            state = _train_line(
                setup, tile, kept[kept_start:kept_stop], ids[start:stop], rate, state
            )
        start, kept_start = stop + 1, kept_stop + 1
    return tile.totals[0], int(tile.totals[1])
