"""What the kernel is given: the shared tables, and one thread's scratch space."""

from typing import NamedTuple

import numpy as np

from w2v.arrays import Array, aligned_rows
from w2v.engines.numba.lanes import LANES
from w2v.engines.numba.registers import REGISTER_FLOATS

DRAWN_AHEAD = 1 << 12  # negatives drawn in one go, whose slots of the alias table fit in the cache
STRETCH = 96  # windows that CBOW's tiles are drawn from, and whose subwords are gathered at once


class Setup(NamedTuple):
    """A plan in plain numbers. Tables that an objective does not use are empty."""

    inputs: int  # addresses of the two matrices
    outputs: int
    row_bytes: int
    first_hot: int  # each thread works on its own copy of this range of output rows
    hot_rows: int
    registers: int  # vector registers that one row fills
    bias: Array
    keep: Array  # probabilities in units of 2^-32
    alias: Array  # in its upper 32 bits a slot's own share, in the same units, and below its alias
    log_noise: Array  # log(k q), to subtract from scores
    path_nodes: Array
    path_branches: Array
    path_lengths: Array
    bag_rows: Array
    bag_sizes: Array
    input_damping: Array
    output_damping: Array
    damped: bool  # on natural text no row is, and then the tables need not be read
    loss: int
    margin: float
    window: int
    negatives: int
    group: int  # neighbouring windows in one tile
    most_inputs: int  # of a skip-gram tile
    forwards: bool  # a window has only the words before its target
    averages: bool  # CBOW: a window has one input, the mean of its words
    positions: bool  # each word of that mean is multiplied by its place's weights
    masks_target: bool
    masks_line: bool


class Tile(NamedTuple):
    """A few neighbouring windows: their inputs against their targets and shared negatives.

    Window t's target is output t. Outputs are padded to a multiple of eight.
    """

    inputs: Array  # [inputs] addresses: of the members themselves, or in CBOW of their means
    pairs: Array  # [inputs, windows] 1 where the input belongs to the window
    first_member: Array  # [inputs + 1] into the member arrays
    members: Array  # addresses of the words' rows
    member_damping: Array
    bag_damping: Array  # of the rows of one bag
    member_positions: Array  # addresses of their rows of `positions`
    deltas: Array  # [inputs] addresses of scratch rows
    output_rows: Array  # [outputs]
    outputs: Array  # [outputs] addresses
    labels: Array  # [outputs]
    offsets: Array  # [outputs] added to scores
    damping: Array  # [outputs]
    live: Array  # [windows, outputs] 1 where the output counts for the window
    scores: Array  # [inputs, outputs]
    steps: Array  # [inputs, outputs] minus the rate times the gradient in the scores
    odds: Array  # [outputs] scratch for a softmax
    noise: Array  # negatives drawn ahead
    drawn: Array  # the next row of `noise`, and the last that has been drawn
    totals: Array  # the loss and the number of (input, target) pairs, in float64
    upcoming: Array  # addresses of the rows that the next tile will want
    hot: Array  # two copies of the hot rows
    hot_outputs: int  # where the output matrix would start if the first copy were part of it
    merge_factors: Array  # [hot rows]
    positions: Array  # [2 * places, width]: a copy of the position weights, and then their steps
    positions_at: int  # its address
    stage: int  # the address of the means of a stretch's bags
    to_steps: int  # from a member's row to the one that takes its step; 0 unless it is staged
    scratch: Array  # owns the memory of the means, `deltas` and the stage


def new_tile(setup: Setup) -> Tile:
    inputs = max(setup.most_inputs, setup.group)
    members = max(2 * setup.window * setup.group, inputs, setup.bag_rows.shape[1])
    staged = STRETCH + 2 * setup.window if len(setup.bag_sizes) else 0
    places = 2 * setup.window if setup.positions else 0
    used = max(setup.group + setup.negatives, setup.path_nodes.shape[1])
    outputs = -(-used // LANES) * LANES
    scratch, hot, positions = (
        aligned_rows(rows, setup.row_bytes // 4, REGISTER_FLOATS)
        for rows in (2 * (inputs + staged), 2 * setup.hot_rows, 2 * places)
    )
    scratch_rows = scratch.ctypes.data + setup.row_bytes * np.arange(2 * inputs)

    def floats(*shape: int) -> Array:
        return aligned_rows(1, int(np.prod(shape)), 1).reshape(shape)

    member_rows = np.zeros(members, np.int64)
    tile = Tile(
        inputs=scratch_rows[:inputs] if setup.averages else member_rows,
        pairs=floats(inputs, LANES),
        first_member=np.zeros(inputs + 1, np.int64),
        members=member_rows,
        member_damping=floats(members),
        bag_damping=floats(members),
        member_positions=np.zeros(members, np.int64),
        deltas=scratch_rows[inputs:],
        output_rows=np.zeros(outputs, np.int64),
        outputs=np.full(outputs, setup.outputs, np.int64),
        labels=floats(outputs),
        offsets=floats(outputs),
        damping=floats(outputs),
        live=floats(setup.group, outputs),
        scores=floats(inputs, outputs),
        steps=floats(inputs, outputs),
        odds=floats(outputs),
        noise=np.zeros((DRAWN_AHEAD // max(1, setup.negatives) + 1, setup.negatives), np.int32),
        drawn=np.zeros(2, np.int64),
        totals=np.zeros(2),
        upcoming=np.zeros(2 * setup.group + used, np.int64),
        hot=hot,
        hot_outputs=hot.ctypes.data - setup.first_hot * setup.row_bytes,
        merge_factors=floats(setup.hot_rows),
        positions=positions,
        positions_at=positions.ctypes.data,
        stage=scratch.ctypes.data + 2 * inputs * setup.row_bytes,
        to_steps=staged * setup.row_bytes,
        scratch=scratch,
    )
    tile.damping[:] = tile.member_damping[:] = 1
    tile.labels[: setup.group] = 1
    tile.live[:, : setup.group] = np.eye(setup.group)
    tile.live[:, setup.group : setup.group + setup.negatives] = 1
    return tile
