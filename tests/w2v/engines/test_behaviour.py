"""One suite for every engine."""

import numpy as np
import pytest

import w2v
from tests.corpora import cluster_purity, planted_lines, skewed_lines
from tests.w2v.engines.engines import CUDA, ENGINES, TRITON, needs_triton
from w2v.objectives import OBJECTIVES

COMBINATIONS = [
    (architecture, objective)
    for architecture in ("skipgram", "cbow", "nnlm")
    for objective in OBJECTIVES
    if (architecture, objective) != ("nnlm", "hinge")
]


@pytest.fixture(params=ENGINES)
def train(request):
    if request.param["engine"] == "triton" and not CUDA:
        pytest.skip("no CUDA device, and the interpreter is too slow to train")

    def train(lines, batch_size=64, **settings):
        batch = {} if request.param["engine"] == "numba" else {"batch_size": batch_size}
        try:
            return w2v.train(lines, **{"dim": 16, "threads": 1} | request.param | batch | settings)
        except w2v.UserError as error:
            if "cannot honour" in str(error):
                pytest.skip(str(error))
            raise

    return train


@pytest.mark.parametrize(("architecture", "objective"), COMBINATIONS)
def test_recovers_planted_clusters(train, architecture, objective):
    model = train(
        planted_lines(), architecture=architecture, objective=objective, epochs=3, subsample=0
    )
    assert cluster_purity(model) >= 0.95
    assert model.history.loss.iloc[-1] < model.history.loss.iloc[0]
    assert model.predict("c1w1").filter(like="c1w").sum() > 0.6


@pytest.mark.parametrize("subsample", [None, 0])
def test_stays_finite_and_useful_when_one_word_is_nine_tenths(train, subsample):
    model = train(skewed_lines(), batch_size=256, window=15, subsample=subsample, epochs=10)
    assert np.isfinite(model.vectors).all()
    assert cluster_purity(model) >= 0.9


def test_the_end_of_a_long_line_trains(train):
    filler = [f"f{n % 50}" for n in range(10_000)]
    model = train([filler + ["x", "y"] * 1000], window=1, epochs=2, subsample=0)
    assert model.predict("x").idxmax() == "y"


def test_no_window_crosses_a_line(train):
    model = train([["a", "b"], ["c", "d"]] * 2000, epochs=3, subsample=0)
    assert model.predict("b")["a"] > 0.95
    assert model.predict("c")["d"] > 0.95


def test_subwords_give_a_misspelt_word_its_neighbours(train):
    stems = {"c0": "walking", "c1": "harbour", "c2": "quizzes"}
    lines = [[stems[w[:2]] + w[3:] for w in line] for line in planted_lines(400, clusters=3)]
    model = train(lines, subwords=True, epochs=2, subsample=0)
    assert all(word.startswith("harbour") for word, _ in model.similar("harbouur", 5))
    assert len(model.weights["ngrams"]) <= 4096


def test_a_rate_that_diverges_is_an_error(train):
    with pytest.raises(w2v.UserError, match=r"diverged.*learning_rate"):
        train(planted_lines(), learning_rate=50, epochs=2, subsample=0)


@needs_triton
def test_the_fused_kernel_walks_every_cursor():
    settings = {"dim": 4, "epochs": 2, "subsample": 0, "learning_rate": 0.5, "negatives": 1}
    model = w2v.train([["a", "b"], ["c", "d"]] * 12, batch_size=5, **settings, **TRITON)
    assert [model.predict(word).idxmax() for word in "abcd"] == list("badc")
