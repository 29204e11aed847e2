"""One suite for every engine."""

import numpy as np
import pytest

import w2v
from tests.corpora import cluster_purity, planted_lines, skewed_lines, stuttering_lines
from tests.w2v.engines.engines import CUDA, ENGINES, TRITON, cases, needs_triton
from w2v.engines.objectives import OBJECTIVES

COMBINATIONS = [
    {"architecture": architecture, "objective": objective}
    for architecture in ("skipgram", "cbow", "nnlm")
    for objective in OBJECTIVES
    if (architecture, objective) != ("nnlm", "hinge")
]


@pytest.fixture(params=ENGINES)
def place(request):
    return request.param


@pytest.fixture
def train(place):
    if place["engine"] == "triton" and not CUDA:
        pytest.skip("no CUDA device, and the interpreter is too slow to train")

    def train(lines, batch_size=64, **settings):
        batch = {} if place["engine"] == "numba" else {"batch_size": batch_size}
        return w2v.train(lines, **{"dim": 16, "threads": 1} | place | batch | settings)

    return train


@pytest.mark.parametrize(("place", "settings"), cases(COMBINATIONS))
def test_recovers_planted_clusters(train, settings):
    model = train(planted_lines(), epochs=3, subsample=0, **settings)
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


@pytest.mark.parametrize("threads", [1, 8])
def test_three_skewed_words_train_at_the_default_rate(train, threads, place):
    lines = np.random.default_rng(2).choice(list("abc"), (5000, 40), p=[0.8, 0.15, 0.05]).tolist()
    own = {"threads": threads} if place["engine"] == "numba" else {"epochs": 2}
    model = train(lines, batch_size=256 * threads, dim=100, subsample=0, **own)
    assert model.settings.learning_rate >= 0.025  # the lowest default
    assert model.predict("b")["a"] == pytest.approx(0.8, abs=0.03)


def test_a_default_rate_that_diverges_is_halved_until_it_does_not(train, caplog):
    model = train(stuttering_lines(), epochs=3, subsample=0)
    assert "diverged at `learning_rate` 0.05, and starts again at 0.025" in caplog.text
    assert model.settings.learning_rate <= 0.025
    assert len(model.history) == 3


def test_a_baskets_windows_do_not_follow_the_order_of_its_rows(train, tmp_path):
    rows = [f"{n},{'abcdef'[at]}{n % 2}" for n in range(1500) for at in range(6)]
    (tmp_path / "baskets.csv").write_text("\n".join(["basket,item", *rows]))
    columns = {"session": "basket", "item": "item"}
    model = train(tmp_path / "baskets.csv", sessions=columns, window=1, epochs=3)
    np.testing.assert_allclose(model.predict("a0")[["b0", "f0"]], 0.2, atol=0.05)


@needs_triton
def test_the_fused_kernel_trains_every_tile_over_several_launches(monkeypatch):
    monkeypatch.setattr("w2v.engines.triton.engine.STEPS_PER_LAUNCH", 2)
    lines, settings = planted_lines(21, clusters=2), {"epochs": 2, "batch_size": 32, "dim": 4}
    fused, plain = (
        w2v.train(lines, learning_rate=0.002, **settings, **TRITON | {"engine": engine})
        for engine in ("triton", "torch")
    )
    np.testing.assert_allclose(fused.history.loss, plain.history.loss, rtol=1e-3)
    largest = np.abs(plain.weights["outputs"]).max()
    np.testing.assert_allclose(
        fused.weights["outputs"], plain.weights["outputs"], atol=0.1 * largest
    )
