"""From an edge list to node vectors, beside PecanPy with gensim, on a planted-partition graph."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import Table
from sklearn.metrics import roc_auc_score

import w2v
from w2v.vectors.search import unit_rows

COMMUNITY, WITHIN = 100, 0.8  # its nodes, and the share of edges that stay in one
OURS = """
import sys, w2v
w2v.train(sys.argv[1], edges=True, p=sys.argv[3], q=sys.argv[4]).save(sys.argv[2])
"""
# The same walks and settings as ours. PecanPy counts a walk's steps, and we count its nodes.
PEER = """
import sys, numpy
from pecanpy import pecanpy
p, q = map(float, sys.argv[3:])
mode = pecanpy.FirstOrderUnweighted if p == q == 1 else pecanpy.SparseOTF
graph = mode(p=p, q=q, workers=2)
graph.read_edg(sys.argv[1], weighted=False, directed=False)
vectors = graph.embed(dim=100, num_walks=10, walk_length=39, window_size=5, epochs=1)
numpy.savez(sys.argv[2], vectors=vectors, nodes=graph.nodes)
"""


def planted_edges(nodes: int, count: int, random: np.random.Generator) -> np.ndarray:
    starts, anywhere = random.integers(nodes, size=(2, count * 3 // 2))
    near = starts // COMMUNITY * COMMUNITY + anywhere % COMMUNITY
    edges = np.column_stack([starts, np.where(random.random(len(starts)) < WITHIN, near, anywhere)])
    return random.permutation(np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0))[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--edges", type=int, default=1_000_000)
    parser.add_argument("--pq", nargs=2, default=["1", "1"])
    parser.add_argument("--python", default=sys.executable, help="one that has PecanPy")
    options, random, table = parser.parse_args(), np.random.default_rng(0), Table()
    asked = options.edges // 50
    held_out, edges = np.split(planted_edges(options.nodes, options.edges + asked, random), [asked])
    pairs = np.concatenate([held_out, random.integers(options.nodes, size=held_out.shape)])
    with tempfile.TemporaryDirectory() as scratch:
        np.savetxt(file := Path(scratch, "edges.tsv"), edges, "%d", "\t")
        w2v.train(edges[:99].tolist(), edges=True)  # compiles
        for name, python, program in (
            ("w2v", sys.executable, OURS),
            ("peer", options.python, PEER),
        ):
            started, result = time.perf_counter(), Path(scratch, name)
            subprocess.run([python, "-c", program, file, result, *options.pq], check=True)
            taken = time.perf_counter() - started
            if name == "w2v":
                vectors = w2v.load(result)[range(options.nodes)]
            else:
                saved = np.load(f"{result}.npz")
                vectors = saved["vectors"][np.argsort(saved["nodes"].astype(int))]
            cosines = unit_rows(vectors[pairs]).prod(axis=1).sum(axis=1)
            auc = roc_auc_score(np.arange(len(pairs)) < asked, cosines)
            table.row({"system": name, "seconds": taken, "link AUC": auc})


if __name__ == "__main__":
    main()
