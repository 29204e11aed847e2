"""One gradient step on a filled tile."""

from numpy import float32, uintp

from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.gradients import fill_steps
from w2v.engines.numba.lanes import LANES, load, store
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.numba.rows import (
    add_product,
    add_sums,
    add_to_each,
    block_size,
    clear,
    prefetch_row,
    set_dots,
    set_mean,
    set_sums,
)


@inlined
def _prefetch_next(setup: Setup, tile: Tile, fetched: int, upcoming: int) -> int:
    """The next tile's rows are asked for one at a time, because a burst would stall."""
    if fetched < upcoming:
        prefetch_row(tile.upcoming[uintp(fetched)], setup.registers)
    return fetched + 1


@inlined
def _set_mean(setup: Setup, tile: Tile, i: int) -> None:
    first, count = tile.first_member[i], tile.first_member[i + 1] - tile.first_member[i]
    if count and not setup.positions:
        set_mean(tile.inputs[i], tile.members[first:], count, setup.registers)
        return
    clear(tile.inputs[i], setup.registers)
    for m in range(first, first + count):
        weights = tile.member_positions[m]
        add_product(tile.inputs[i], tile.members[m], weights, 1 / count, setup.registers)


@inlined
def _step_positions(setup: Setup, tile: Tile) -> None:
    """One window is sample enough."""
    count, to_steps = tile.first_member[1], len(tile.positions) // 2 * setup.row_bytes
    for m in range(count):
        steps = tile.member_positions[m] + to_steps
        add_product(steps, tile.members[m], tile.deltas[0], 1 / count, setup.registers)


@inlined
def _step_members(setup: Setup, tile: Tile, i: int) -> None:
    """Each member of a mean gets the mean's whole step, as in word2vec.c and fastText."""
    first, count = i, 1
    if setup.averages:
        first, count = tile.first_member[i], tile.first_member[i + 1] - tile.first_member[i]
    members, damping, delta = tile.members, tile.member_damping, tile.deltas[i]
    if tile.to_steps:
        for m in range(first, first + count):
            members[m] += tile.to_steps
    if setup.positions:
        for m in range(first, first + count):
            add_product(members[m], tile.member_positions[m], delta, damping[m], setup.registers)
    elif count:
        add_to_each(members, damping, first, count, delta, setup.registers)


@inlined
def step(
    setup: Setup, tile: Tile, inputs: int, outputs: int, upcoming: int, rate: float32
) -> float:
    """Returns the tile's loss. Every read comes before any write.

    A score is input . output. So an input moves by the sum of the outputs, each times its score's
    step, and an output by the sum of the inputs likewise.
    """
    width, fetched = setup.registers, 0
    for at in range(upcoming):  # only each row's start, so that their pages are looked up together
        prefetch_row(tile.upcoming[uintp(at)], 1)
    for i in range(inputs if setup.averages else 0):
        fetched = _prefetch_next(setup, tile, fetched, upcoming)
        _set_mean(setup, tile, i)
    i = 0
    while i < inputs:
        fetched = _prefetch_next(setup, tile, fetched, upcoming)
        set_dots(tile.scores, tile.inputs, i, block_size(inputs - i), tile.outputs, outputs, width)
        i += block_size(inputs - i)
    for i in range(inputs if len(setup.bias) else 0):
        for j in range(0, outputs, LANES):
            store(tile.scores[i], j, load(tile.scores[i], j) + load(tile.offsets, j))
    fetched = _prefetch_next(setup, tile, fetched, upcoming)
    loss = fill_steps(setup, tile, inputs, outputs, rate)

    i = 0
    while i < inputs:
        fetched = _prefetch_next(setup, tile, fetched, upcoming)
        set_sums(tile.deltas, i, block_size(inputs - i), tile.steps, tile.outputs, outputs, width)
        i += block_size(inputs - i)
    j = 0
    while j < outputs:
        fetched, size = _prefetch_next(setup, tile, fetched, upcoming), block_size(outputs - j)
        add_sums(tile.outputs, tile.damping, j, size, tile.steps, tile.inputs, inputs, width)
        j += size
    for j in range(outputs if len(setup.bias) else 0):
        for i in range(inputs):
            setup.bias[tile.output_rows[j]] += tile.damping[j] * tile.steps[i, j]

    if setup.positions:
        _step_positions(setup, tile)
    for i in range(inputs):
        fetched = _prefetch_next(setup, tile, fetched, upcoming)
        _step_members(setup, tile, i)
    return loss
