"""Fills a tile: the architecture picks its inputs and the objective its outputs.

`line` holds one line's subsampled ids. A tile's `windows` windows are centred on `first` and on
every `stride`-th position after it.
"""

from numpy import intp, uintp

from w2v.arrays import Array
from w2v.engines.numba.compiling import inlined
from w2v.engines.numba.hot_rows import output_address
from w2v.engines.numba.lanes import LANES, above, filled, lane_numbers, magnitude, store, total
from w2v.engines.numba.layout import Setup, Tile
from w2v.engines.numba.rows import prefetch


@inlined
def _set_member(setup: Setup, tile: Tile, member: int, line: Array, place: int) -> None:
    """The row that stands for a word. Unsigned indices spare a check for negative ones."""
    at, word = uintp(member), uintp(line[uintp(place)])
    if len(setup.bag_sizes):
        tile.members[at] = tile.stage + place * setup.row_bytes
    else:
        tile.members[at] = setup.inputs + intp(word) * setup.row_bytes
        if setup.damped:
            tile.member_damping[at] = setup.input_damping[word]


@inlined
def pick_means(
    setup: Setup, tile: Tile, line: Array, first: int, stride: int, windows: int, radius: int
) -> int:
    """CBOW. Returns the number of inputs."""
    members, reach = 0, 0 if setup.forwards else radius
    for t in range(windows):
        centre = first + t * stride
        start, stop = max(0, centre - radius), min(len(line), centre + reach + 1)
        size = stop - start - 1
        for k in range(start, stop - 1):
            _set_member(setup, tile, members, line, k + (k >= centre))
            if setup.positions:
                offset = (k - centre + setup.window) * setup.row_bytes
                tile.member_positions[uintp(members)] = tile.positions_at + offset
            members += 1
        store(tile.pairs[t], 0, above(0.5 * (size > 0), magnitude(lane_numbers() - t)))
        tile.first_member[t + 1] = members
        tile.totals[1] += size > 0
    return windows


@inlined
def pick_words(
    setup: Setup,
    tile: Tile,
    line: Array,
    start: int,
    size: int,
    first: int,
    windows: int,
    radius: int,
) -> int:
    """Skip-gram: `size` words from `start` on. Returns the number of inputs."""
    inputs = 0
    real, pairs = above(windows, lane_numbers()), filled(0.0)
    for near in range(start, start + size):
        if near != first or windows > 1:
            _set_member(setup, tile, inputs, line, near)
            lead = lane_numbers() + (first - near)
            distance = lead if setup.forwards else magnitude(lead)
            paired = real * above(distance, 0.0) * above(radius + 1, distance)
            store(tile.pairs[inputs], 0, paired)
            inputs, pairs = inputs + 1, pairs + paired
    tile.totals[1] += total(pairs)
    return inputs


@inlined
def _set_output(setup: Setup, tile: Tile, place: int, word: int) -> None:
    j, row = uintp(place), uintp(word)
    tile.output_rows[j] = row
    tile.outputs[j] = output_address(setup, tile, word)
    if setup.damped:
        tile.damping[j] = setup.output_damping[row]
    if len(setup.bias):
        tile.offsets[j] = setup.bias[row] - setup.log_noise[row]


@inlined
def pick_sampled(
    setup: Setup, tile: Tile, line: Array, first: int, stride: int, noise: Array
) -> int:
    """Returns the number of outputs. Targets past the last window pair with no input."""
    for t in range(setup.group):
        _set_output(setup, tile, t, line[min(first + t * stride, len(line) - 1)])
    for n in range(setup.negatives):
        _set_output(setup, tile, setup.group + n, noise[n])
        if setup.masks_target:
            for t in range(setup.group):
                tile.live[t, setup.group + n] = noise[n] != tile.output_rows[t]
    return setup.group + setup.negatives


@inlined
def mask_words(setup: Setup, tile: Tile, words: Array) -> None:
    """No word among `words` serves as a negative."""
    for j in range(setup.group, setup.group + setup.negatives):
        matches = 0
        for at in range(len(words)):
            matches += words[at] == tile.output_rows[j]
        for t in range(setup.group):
            tile.live[t, j] *= matches == 0


@inlined
def pick_path(setup: Setup, tile: Tile, target: int) -> int:
    """Returns the number of outputs."""
    length = setup.path_lengths[target]
    nodes, branches = setup.path_nodes[target], setup.path_branches[target]
    for j in range(length):
        _set_output(setup, tile, j, nodes[j])
        tile.labels[j] = branches[j]
    for j in range(0, length, LANES):
        store(tile.live[0], j, above(length - j, lane_numbers()))
    return length


@inlined
def pick_upcoming(
    setup: Setup, tile: Tile, line: Array, first: int, stride: int, noise: Array, moves_on: bool
) -> int:
    """Lists the rows that the tile at `first` will be the first to touch; returns their number."""
    count = 0
    for t in range(setup.group if moves_on else 0):
        target = line[min(first + t * stride, len(line) - 1)]
        entering = line[min(first + t * stride + setup.window, len(line) - 1)]
        tile.upcoming[count] = setup.inputs + entering * setup.row_bytes
        count += len(setup.bag_sizes) == 0
        if setup.negatives:
            tile.upcoming[count] = output_address(setup, tile, target)
            count += 1
        else:
            later = line[min(first + 2, len(line) - 1)]
            prefetch(intp(setup.path_nodes[later].ctypes.data))
            prefetch(intp(setup.path_branches[later].ctypes.data))
            for j in range(setup.path_lengths[target] // 2):  # the upper half stays in the cache
                tile.upcoming[count] = output_address(setup, tile, setup.path_nodes[target, j])
                count += 1
    for n in range(setup.negatives):
        tile.upcoming[count] = output_address(setup, tile, noise[n])
        count += 1
    return count
