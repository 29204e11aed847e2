"""Subwords: each word's bag of rows is read once for a stretch of text, and updated once.

In between, tiles read the bags' means from the stage, and collect their steps beside them.
"""

from w2v.arrays import Array
from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.numba.rows import add_to_each, clear, prefetch_row, set_mean


@inlined
def _prefetch_member(setup: Setup, words: Array, at: int, k: int) -> None:
    if at < len(words) and k < setup.bag_sizes[words[at]]:
        prefetch_row(setup.inputs + setup.bag_rows[words[at], k] * setup.row_bytes, setup.registers)


@inlined
def gather_bags(setup: Setup, tile: Tile, words: Array) -> None:
    for at in range(len(words)):
        size, mean = setup.bag_sizes[words[at]], tile.stage + at * setup.row_bytes
        for k in range(size):
            tile.members[k] = setup.inputs + setup.bag_rows[words[at], k] * setup.row_bytes
            _prefetch_member(setup, words, at + 1, k)
        set_mean(mean, tile.members, size, setup.registers)
        clear(mean + tile.to_steps, setup.registers)


@inlined
def scatter_steps(setup: Setup, tile: Tile, words: Array) -> None:
    """Each member of a bag gets the bag's whole step, as in fastText."""
    for at in range(len(words)):
        size, steps = setup.bag_sizes[words[at]], tile.stage + at * setup.row_bytes + tile.to_steps
        for k in range(size):
            row = setup.bag_rows[words[at], k]
            tile.members[k] = setup.inputs + row * setup.row_bytes
            tile.bag_damping[k] = setup.input_damping[row] if setup.damped else 1
        add_to_each(tile.members, tile.bag_damping, 0, size, steps, setup.registers)
