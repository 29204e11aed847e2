"""Subwords: each word's bag of rows is read once for a stretch of text, and updated once.

In between, tiles read the bags' means from the stage, and collect their steps beside them.
"""

from w2v.arrays import Array
from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.numba.rows import add_weighted, prefetch, set_weighted


@inlined
def _prefetch_member(setup: Setup, words: Array, at: int, k: int) -> None:
    if at < len(words) and k < setup.bag_sizes[words[at]]:
        prefetch(setup.inputs + setup.bag_rows[words[at], k] * setup.row_bytes, setup.registers)


@inlined
def gather_bags(setup: Setup, tile: Tile, words: Array) -> None:
    for at in range(len(words)):
        size, mean = setup.bag_sizes[words[at]], tile.stage + at * setup.row_bytes
        for k in range(size):
            tile.members[k] = setup.inputs + setup.bag_rows[words[at], k] * setup.row_bytes
            tile.member_shares[k] = 1 / size
            _prefetch_member(setup, words, at + 1, k)
        set_weighted(mean, tile.members, tile.member_shares, size, setup.registers)
        set_weighted(mean + tile.to_steps, tile.members, tile.member_shares, 0, setup.registers)


@inlined
def scatter_steps(setup: Setup, tile: Tile, words: Array) -> None:
    """Each member of a bag gets the bag's whole step, as in fastText."""
    for at in range(len(words)):
        tile.members[0] = tile.stage + at * setup.row_bytes + tile.to_steps
        for k in range(setup.bag_sizes[words[at]]):
            row = setup.bag_rows[words[at], k]
            tile.member_shares[0] = setup.input_damping[row] if setup.damped else 1
            member = setup.inputs + row * setup.row_bytes
            add_weighted(member, tile.members, tile.member_shares, 1, setup.registers)
