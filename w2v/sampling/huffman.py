"""The Huffman tree of hierarchical softmax."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from w2v.arrays import Array
from w2v.placement import Placed, functions, transposed


class Paths(NamedTuple):
    """Each word's way up to the root: [words, longest path], padded after `lengths`."""

    nodes: Array
    branches: Array
    lengths: Array


NO_PATHS = Paths(np.zeros((0, 0), np.int32), np.zeros((0, 0), np.uint8), np.zeros(0, np.int32))


@dataclass(frozen=True)
class HuffmanTree:
    """Words are vertices 0 to n - 1. Inner node i is vertex n + i and owns output row i."""

    children: Array  # [n - 1, 2] vertices; the root comes last

    @classmethod
    def from_weights(cls, weights: Array) -> Self:
        """Merged nodes arise in order of weight, so two queues do the work of a heap."""
        words = len(weights)
        leaves = np.argsort(weights, kind="stable").tolist()
        mass = weights.tolist()
        children: list[int] = []
        leaf, node = 0, words
        for _ in range(words - 1):
            for _ in range(2):
                if leaf < words and (node == len(mass) or mass[leaves[leaf]] <= mass[node]):
                    children.append(leaves[leaf])
                    leaf += 1
                else:
                    children.append(node)
                    node += 1
            mass.append(mass[children[-2]] + mass[children[-1]])
        return cls(np.array(children, np.int32).reshape(-1, 2))

    def grown(self, old_places: Array, new_places: Array, weights: Array) -> Self:
        """With more words, under a new root. Old words keep their paths, and nodes their rows.

        The places number the old words and the new ones afresh, as `weights` does.
        """
        words, old = len(weights), len(self.children)
        children = np.append(old_places, words + np.arange(old))[self.children]
        if len(new_places):
            subtree = self.from_weights(weights[new_places]).children
            vertices = np.append(new_places, words + old + np.arange(len(subtree)))
            children = np.vstack([children, vertices[subtree], [[words + old - 1, vertices[-1]]]])
        return type(self)(children.astype(np.int32))

    @property
    def words(self) -> int:
        return len(self.children) + 1

    @cached_property
    def _levels(self) -> list[Array]:
        """Inner nodes by depth, from the root down."""
        levels, nodes = [], np.array([self.words - 2])
        while len(nodes):
            levels.append(nodes)
            below = self.children[nodes].ravel()
            nodes = below[below >= self.words] - self.words
        return levels

    @cached_property
    def paths(self) -> Paths:
        slot = np.full(2 * self.words - 1, -1)  # 2 * parent + branch
        slot[self.children.ravel()] = np.arange(self.children.size)
        shape = (self.words, len(self._levels))
        paths = Paths(
            np.zeros(shape, np.int32), np.zeros(shape, np.uint8), np.zeros(self.words, np.int32)
        )
        words = vertices = np.arange(self.words)
        for depth in range(shape[1]):
            nodes, paths.branches[words, depth] = np.divmod(slot[vertices], 2)
            paths.nodes[words, depth] = nodes
            paths.lengths[words] += 1
            climbing = nodes != self.words - 2
            words, vertices = words[climbing], nodes[climbing] + self.words
        return paths

    def node_mass(self, frequencies: Array) -> Array:
        """The total frequency of the words below each inner node."""
        mass = np.concatenate([frequencies, np.zeros(self.words - 1)])
        for nodes in reversed(self._levels):
            mass[self.words + nodes] = mass[self.children[nodes]].sum(axis=1)
        return mass[self.words :]

    def log_probabilities(self, scores: Placed) -> Placed:
        """From [queries, nodes] scores to [queries, words]; branch 1 has sigmoid(score)."""
        scores = transposed(scores)
        left = log_sigmoid(-scores)
        shape = 2 * self.words - 1, scores.shape[1]
        total = functions(scores).zeros(shape, dtype=scores.dtype, device=scores.device)
        for nodes in self._levels:
            to_left = total[self.words + nodes] + left[nodes]
            total[self.children[nodes, 0]] = to_left
            total[self.children[nodes, 1]] = to_left + scores[nodes]
        return transposed(total[: self.words])


def log_sigmoid(x: Placed) -> Placed:
    return x.clip(max=0) - functions(x).log(1 + functions(x).exp(-abs(x)))
