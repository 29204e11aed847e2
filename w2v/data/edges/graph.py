"""A graph as each node's sorted neighbours."""

from pathlib import Path
from typing import Any, TypeAlias

from scipy import sparse

from w2v.arrays import Array
from w2v.data.ids import BREAK
from w2v.data.tokens import Tokens

WEIGHTS_FILE, GRAPH_FILE = "edge_weights.npy", "graph.npz"

Graph: TypeAlias = Any  # a SciPy CSR array of weights


def as_edges(tokens: Tokens) -> Array:
    """[edges, 2]. On disk each is a line of two."""
    return tokens.ids[tokens.ids != BREAK].reshape(-1, 2)


def adjacency(edges: Array, weights: Array, nodes: int, directed: bool) -> Graph:
    graph = sparse.csr_array((weights, tuple(edges.T)), (nodes, nodes))
    graph = graph if directed else (graph + graph.T).tocsr()
    graph.sort_indices()
    return graph


def stored_graph(corpus_folder: Path) -> Graph:
    """The training edges, in the ids of the vocabulary."""
    return sparse.load_npz(corpus_folder / GRAPH_FILE)
