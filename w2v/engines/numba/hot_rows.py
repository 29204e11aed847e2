"""Threads would fight over the output rows that they update most, so each trains its own copy."""

from numpy import uintp

from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.numba.rows import add_row, clear, prefetch_row


@inlined
def output_address(setup: Setup, tile: Tile, row: int) -> int:
    is_hot = uintp(row - setup.first_hot) < uintp(setup.hot_rows)
    return (tile.hot_outputs if is_hot else setup.outputs) + row * setup.row_bytes


@inlined
def _places(setup: Setup, tile: Tile, at: int) -> tuple[int, int, int]:
    """Of a hot row, of this thread's copy, and of what that copy started as."""
    offset = (setup.first_hot + at) * setup.row_bytes
    own = tile.hot_outputs + offset
    return setup.outputs + offset, own, own + setup.hot_rows * setup.row_bytes


@inlined
def copy_hot_rows(setup: Setup, tile: Tile) -> None:
    for at in range(setup.hot_rows):
        shared, own, before = _places(setup, tile, at)
        for copy, source in ((own, shared), (before, own)):
            clear(copy, setup.registers)
            add_row(copy, source, 1, setup.registers)


@inlined
def merge_hot_rows(setup: Setup, tile: Tile) -> None:
    for at in range(setup.hot_rows):
        shared, own, before = _places(setup, tile, at)
        prefetch_row(shared, setup.registers)
        add_row(own, before, -1, setup.registers)
        add_row(shared, own, tile.merge_factors[at], setup.registers)
