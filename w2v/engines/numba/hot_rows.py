"""Threads would fight over the rows that they update most, so each trains its own copy of them."""

from numpy import uintp

from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.numba.rows import add_row, clear, prefetch_row


@inlined
def input_address(setup: Setup, tile: Tile, row: int) -> int:
    return (tile.hot_inputs if row < setup.hot_inputs else setup.inputs) + row * setup.row_bytes


@inlined
def output_address(setup: Setup, tile: Tile, row: int) -> int:
    is_hot = uintp(row - setup.first_hot_output) < uintp(setup.hot_outputs)
    return (tile.hot_outputs if is_hot else setup.outputs) + row * setup.row_bytes


@inlined
def copy_hot_rows(setup: Setup, tile: Tile) -> None:
    """A second copy of each keeps what it was."""
    count = len(setup.hot_rows)
    for at in range(count):
        own = tile.hot_inputs + at * setup.row_bytes
        for copy, source in ((own, setup.hot_rows[at]), (own + count * setup.row_bytes, own)):
            clear(copy, setup.registers)
            add_row(copy, source, 1, setup.registers)


@inlined
def merge_hot_rows(setup: Setup, tile: Tile) -> None:
    count = len(setup.hot_rows)
    for at in range(count):
        prefetch_row(setup.hot_rows[min(at + 2, count - 1)], setup.registers)
        own = tile.hot_inputs + at * setup.row_bytes
        add_row(own, own + count * setup.row_bytes, -1, setup.registers)
        add_row(setup.hot_rows[at], own, tile.merge_factors[at], setup.registers)
