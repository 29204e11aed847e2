"""The noise table and the Huffman tree, on seeded random weights."""

import heapq
from itertools import pairwise

import numpy as np
import pytest

import w2v
from w2v.data.cleaning import Cleaning
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.sampling.huffman import HuffmanTree
from w2v.sampling.noise import noise_table


def random_counts(seed):
    random = np.random.default_rng(seed)
    return np.sort(random.zipf(1.5, random.integers(2, 200)).clip(max=10**9))[::-1]


def drawn_probabilities(table):
    return (table.own + np.bincount(table.alias, 1 - table.own, len(table.own))) / len(table.own)


@pytest.mark.parametrize("exponent", [-2, 0, 0.75, 1, 500])
def test_the_alias_table_draws_counts_to_any_power(exponent):
    for counts in map(random_counts, range(20)):
        table = noise_table(Vocabulary([""] * len(counts), counts), "unigram", exponent)
        weights = (counts / counts.max()) ** exponent
        np.testing.assert_allclose(drawn_probabilities(table), weights / weights.sum(), atol=1e-12)


def test_log_uniform_noise():
    table = noise_table(Vocabulary(list("abc"), np.array([9, 2, 1])), "log_uniform", 0)
    np.testing.assert_allclose(table.probabilities, np.log([2, 3 / 2, 4 / 3]) / np.log(4))


@pytest.mark.parametrize(
    "text",
    [
        "nan 3\n007 1.5\n",
        "Weights\n\nword;weight\nNaN;3\n007;1,5\n",
        "nan,3\n007,1.5\nx,9",
        "Count,note,Word\n3,a,nan\n1.5,,007\n",
        "Wort;Gewicht\nnan;3\n007;1,5",
    ],
)
def test_noise_weights_from_a_file(tmp_path, text):
    (tmp_path / "noise.csv").write_text(text)
    vocabulary = Vocabulary(["nan", "007", "rest"], np.ones(3), Lexicon(cleaning=Cleaning()))
    table = noise_table(vocabulary, str(tmp_path / "noise.csv"), 0)
    np.testing.assert_allclose(table.probabilities, [0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("text", "line"), [("a 1\nb -1\n", 2), ("a NaN\nb 1\n", 1), ("a,n/a\nb,1", 1)]
)
def test_a_bad_noise_weight_is_refused(tmp_path, text, line):
    (tmp_path / "noise.txt").write_text(text)
    with pytest.raises(w2v.UserError, match=f"line {line}"):
        noise_table(Vocabulary(["a", "b"], np.ones(2)), str(tmp_path / "noise.txt"), 0)


@pytest.mark.parametrize("seed", range(20))
def test_huffman_codes_are_prefix_free_optimal_and_normalised(seed):
    counts = random_counts(seed)
    tree = HuffmanTree.from_weights(counts)
    nodes, branches, lengths = tree.paths
    codes = sorted(
        "".join(map(str, bits[:n][::-1])) for bits, n in zip(branches, lengths, strict=True)
    )
    assert not any(longer.startswith(code) for code, longer in pairwise(codes))

    heap, optimum = sorted(counts.tolist()), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        optimum += merged
        heapq.heappush(heap, merged)
    assert lengths @ counts == optimum == tree.node_mass(counts).sum()

    scores = np.random.default_rng(seed).normal(size=(3, len(counts) - 1))
    probabilities = np.exp(tree.log_probabilities(scores))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    signed = scores[0, nodes[0, : lengths[0]]] * (2.0 * branches[0, : lengths[0]] - 1)
    assert probabilities[0, 0] == pytest.approx(np.prod(1 / (1 + np.exp(-signed))))
