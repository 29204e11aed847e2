"""Updating a model, quantising it, and finding what differs between two."""

import numpy as np
import pandas as pd
import pytest

import w2v
from evaluation.drift import drift
from tests.corpora import (
    SESSIONS,
    cluster_purity,
    mean_cosine,
    model_of,
    planted_lines,
    write_sessions,
)
from w2v.sampling.huffman import HuffmanTree
from w2v.vectors.quantising import quantised, restored

SMALL = {"dim": 16, "epochs": 5, "subsample": 0, "threads": 1}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"architecture": "cbow"},
        {"objective": "hierarchical_softmax"},
        {"objective": "nce"},
        {"subwords": True},
    ],
    ids=str,
)
def test_an_update_adds_words_and_keeps_the_rest(settings, tmp_path):
    old = w2v.train(planted_lines(), **SMALL, **settings)
    before = old.vectors.copy()
    lines = [[w.replace("c1w", "c9w") for w in line] for line in planted_lines(150, 2, seed=1)]
    old.update(lines, threads=1).save(tmp_path / "new")
    new = w2v.load(tmp_path / "new")
    assert np.array_equal(old.vectors, before)
    assert set(new) == {*old, *(f"c9w{n}" for n in range(10))}
    assert new.counts.sum() == old.counts.sum() + 150 * 8
    assert (cluster_purity(new), len(new.trained_on)) == (1, 2)
    assert mean_cosine(old, new) > 0.97
    for word in ("c0w0", "c3w0", "c9w0"):
        assert new.predict(word).filter(like=word[:3]).sum() > 0.45
    if not settings.get("subwords"):
        assert np.array_equal(old["c3w0"], new["c3w0"])


def test_new_text_is_cleaned_and_joined_as_the_old_was():
    texts = [
        " ".join([*line, "New York"][: 8 + n % 2]) for n, line in enumerate(planted_lines(300))
    ]
    old = w2v.train(pd.Series(texts), phrases=True, stop_words=["the"], **SMALL)
    for source in (pd.Series(["The NEW YORK Zebra!"] * 9), [["The", "NEW", "YORK", "Zebra!"]] * 9):
        new = old.update(source)
        assert set(new) - set(old) == {"zebra"}
        assert new.counts[new.find("new_york")] == old.counts[old.find("new_york")] + 9
    for settings in ({"dim": 8}, {"fold_case": False}, {"holdout": 0.1}, SESSIONS):
        with pytest.raises(w2v.UserError, match=f"`{min(settings)}`"):
            old.update(pd.Series(texts), **settings)


def test_sessions_are_updated_with_new_items(tmp_path):
    old = w2v.train(
        write_sessions(tmp_path / "a.csv", planted_lines(600)),
        **SESSIONS,
        dim=16,
        holdout=0,
        threads=1,
    )
    more = write_sessions(tmp_path / "b.csv", [["c0w1", "c0w2", "NEW ITEM"]] * 30)
    assert "NEW ITEM" in dict(old.update(more, **SESSIONS, threads=1).recommend("c0w1", "c0w2"))
    with pytest.raises(w2v.UserError, match="Give `sessions`"):
        old.update(more)


@pytest.mark.parametrize("added", [0, 1, 5])
def test_a_grown_tree_keeps_the_old_paths(added):
    old, places = (
        HuffmanTree.from_weights(np.arange(1.0, 8)),
        np.random.default_rng(0).permutation(7 + added),
    )
    new = old.grown(places[:7], places[7:], np.ones(7 + added))
    scores = np.random.default_rng(0).normal(size=(1, 6 + added))
    shares, before = (
        np.exp(new.log_probabilities(scores)[0]),
        np.exp(old.log_probabilities(scores[:, :6])[0]),
    )
    assert shares.sum() == pytest.approx(1, 1e-5)
    np.testing.assert_allclose(shares[places[:7]] / shares[places[:7]].sum(), before, rtol=1e-4)


def test_quantising_errs_little_even_beside_a_far_larger_column():
    matrix = np.random.default_rng(0).normal(size=(500, 101)).astype("f")
    matrix[:, 0], matrix[:, 1], matrix[0] = 50 * matrix[:, 0] + 9, 3, 0
    errors = restored(quantised({"inputs": matrix}))["inputs"] - matrix
    assert errors[1:, 2:].std() < 0.06


@pytest.mark.parametrize(
    "settings", [{}, {"subwords": True}, {"objective": "hierarchical_softmax"}], ids=str
)
def test_a_quantised_model_answers_alike(tmp_path, settings):
    model = w2v.train(planted_lines(300), **SMALL, **settings)
    model.save(tmp_path, quantised=True)
    small = w2v.load(tmp_path)
    assert mean_cosine(model, small) > 0.995
    assert (small.predict("c0w0") - model.predict("c0w0")).abs().sum() < 0.15


def test_a_quantised_folder_is_under_a_quarter_of_the_size(tmp_path):
    model = model_of(
        [f"word{n}" for n in range(5000)], np.random.default_rng(0).random((5000, 100))
    )
    model.save(tmp_path / "a")
    model.save(tmp_path / "b", quantised=True)
    whole, small = (sum(f.stat().st_size for f in (tmp_path / n).iterdir()) for n in "ab")
    assert 4 * small < whole


def test_shift_finds_swapped_words_and_not_noisy_rare_ones():
    random, words = np.random.default_rng(0), [f"w{n}" for n in range(2000)]
    meanings = random.normal(size=(100, 30))[np.arange(2000) % 100]
    noise = np.linspace(0.2, 2, 2000)[:, None]
    before, after = (meanings + noise * random.normal(size=(2000, 30)) for _ in range(2))
    old = model_of(words, before)
    assert drift(old, model_of(words, after)).moved == []
    after[[3, 250]] = after[[250, 3]]
    new = model_of(words, after @ np.linalg.qr(random.normal(size=(40, 30)))[0].T)
    table = w2v.shift(old, new, 3).set_index("word")
    assert set(table.index[:2]) == {word for word, _ in drift(old, new).moved} == {"w3", "w250"}
    assert (table.before.w3[0][-2:], table.after.w3[0][-2:]) == ("03", "50")
