"""Random walks as in node2vec (Grover and Leskovec 2016), which are DeepWalk's if p = q = 1.

From `here`, reached from `before`, an edge's weight is divided by p if it leads back, by 1 if it
leads to a neighbour of `before`, and else by q. Tables of those chances would grow with the squares
of the degrees. So a step is drawn by weight alone, and then accepted by its divisor.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.compiling import jit_cached
from w2v.data.edges.graph import Graph
from w2v.data.ids import BREAK
from w2v.resources import thread_map, usable_cores

BLOCK_TOKENS = 1 << 19

# Where each node's edges start, where they lead, and their running totals unless all weigh alike.
Edges = tuple[Array, Array, Array]

compiled = partial(jit_cached, nogil=True)


def random_walks(graph: Graph, walks: int, length: int, p: float, q: float) -> Iterator[Array]:
    """Blocks of lines. They are the same on any number of cores."""
    nodes, cores = graph.shape[0], usable_cores()
    is_weighted = graph.nnz and graph.data.min() < graph.data.max()
    totals = _running_totals(graph.indptr, graph.data) if is_weighted else np.zeros(0)
    order = np.random.default_rng(0).permutation(nodes)

    def walk(block: slice) -> Array:
        firsts = order[np.arange(block.start, block.stop) % nodes]
        random = np.random.default_rng(block.start)
        return _walks((graph.indptr, graph.indices, totals), firsts, length, 1 / p, 1 / q, random)

    blocks = list(row_blocks(nodes * walks, length, BLOCK_TOKENS))
    with thread_map(cores) as map_threads:
        for first in range(0, len(blocks), 4 * cores):  # so that few wait in memory
            yield from map_threads(walk, blocks[first : first + 4 * cores])


@compiled
def _running_totals(starts: Array, weights: Array) -> Array:
    """Of each node's weights, as shares of their sum."""
    totals = np.empty(len(weights))
    for node in range(len(starts) - 1):
        own = weights[starts[node] : starts[node + 1]]
        totals[starts[node] : starts[node + 1]] = np.cumsum(own) / own.sum()
    return totals


@compiled
def _find(edges: Edges, node: int, other: int) -> int:
    """The place of the edge from `node` to `other`, or -1."""
    starts, ends, _ = edges
    low, high = starts[node], starts[node + 1]
    while low < high:
        middle = (low + high) // 2
        if ends[middle] == other:
            return middle
        low, high = (middle + 1, high) if ends[middle] < other else (low, middle)
    return -1


@compiled
def _by_weight(edges: Edges, here: int, random: np.random.Generator) -> int:
    starts, ends, totals = edges
    low, high = starts[here], starts[here + 1]
    if len(totals):
        return ends[low + np.searchsorted(totals[low : high - 1], random.random())]
    return ends[low + int(random.random() * (high - low))]


@compiled
def _share(edges: Edges, here: int, other: int) -> float:
    """Of the weight that leaves `here`."""
    starts, _, totals = edges
    place = _find(edges, here, other)
    if place < 0:
        return 0.0
    if len(totals):
        return totals[place] - totals[place - 1] * (place > starts[here])
    return 1 / (starts[here + 1] - starts[here])


@compiled
def _biased(
    edges: Edges, before: int, here: int, back: float, away: float, random: np.random.Generator
) -> int:
    """`back` and `away` are 1 / p and 1 / q.

    A step is accepted against the larger of 1 and `away`. What the one edge back has beyond that
    is drawn apart, so that a small p costs no rejections.
    """
    bound = max(1.0, away)
    extra = _share(edges, here, before) * (back - bound) if back > bound else 0.0
    while True:
        height = random.random() * (bound + extra)
        if height >= bound:
            return before
        drawn = _by_weight(edges, here, random)
        if drawn == before:
            if height < back:
                return drawn
        elif height < min(1.0, away) or height < (away if _find(edges, before, drawn) < 0 else 1):
            return drawn


@compiled
def _walks(
    edges: Edges, firsts: Array, length: int, back: float, away: float, random: np.random.Generator
) -> Array:
    """A walk ends early at a node that no edge leaves."""
    starts, lines, count = edges[0], np.empty(len(firsts) * (length + 1), np.int32), 0
    for first in firsts:
        lines[count] = first
        for step in range(1, length):
            here = lines[count]
            if starts[here] == starts[here + 1]:
                break
            if step == 1 or back == away == 1:
                lines[count + 1] = _by_weight(edges, here, random)
            else:
                lines[count + 1] = _biased(edges, lines[count - 1], here, back, away, random)
            count += 1
        lines[count + 1] = BREAK
        count += 2
    return lines[:count]
