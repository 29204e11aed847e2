"""`predict` against a known conditional distribution."""

from functools import cache

import numpy as np
import pytest

import w2v
from w2v.engines.objectives import OBJECTIVES

WORDS = 120


@cache
def source(lines):
    """Lines of two words, from a symmetric joint distribution of low rank."""
    random = np.random.default_rng(0)
    places, frequency = random.normal(size=(WORDS, 3)), np.arange(8, WORDS + 8) ** -0.7
    places /= np.linalg.norm(places, axis=1, keepdims=True)
    joint = np.exp(1.5 * places @ places.T) * np.outer(frequency, frequency)
    joint /= joint.sum()
    pairs = np.column_stack(np.divmod(random.choice(joint.size, lines, p=joint.ravel()), WORDS))
    return pairs.astype(str).tolist(), joint


def total_variation(lines=300_000, **settings):
    text, joint = source(lines)
    model = w2v.train(
        text, **{"dim": 6, "window": 1, "epochs": 8, "threads": 1, "subsample": 0} | settings
    )
    names = [str(word) for word in range(WORDS)]
    predicted = np.array([model.predict(word)[names] for word in names])
    return np.abs(predicted * joint.sum(1, keepdims=True) - joint).sum() / 2


@pytest.mark.parametrize("objective", [name for name in OBJECTIVES if name != "hinge"])
def test_each_objective_recovers_the_distribution(objective):
    settings = {
        "softmax": {"batch_size": 1024, "epochs": 3},
        # Its branches are not linear in the places, so it needs more dimensions.
        "hierarchical_softmax": {"dim": 24},
    }
    assert total_variation(objective=objective, **settings.get(objective, {})) < 0.05


@pytest.mark.parametrize(
    "settings",
    [
        {"subsample": 2e-3},
        {"noise_exponent": -0.5},
        {"noise": "log_uniform", "objective": "nce"},
        {"architecture": "cbow"},
    ],
    ids=str,
)
def test_noise_and_subsampling_are_undone(settings):
    assert total_variation(**settings) < 0.05


@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_a_sampled_softmax_is_unbiased_on_three_words(engine):
    lines = np.random.default_rng(0).choice(list("abc"), (1000, 40), p=[0.8, 0.15, 0.05]).tolist()
    batch = {"batch_size": 256} if engine == "torch" else {}
    settings = {"objective": "sampled_softmax", "subsample": 0, "epochs": 3, "threads": 1}
    model = w2v.train(lines, engine=engine, **settings, **batch)
    np.testing.assert_allclose(model.predict("b"), [0.8, 0.15, 0.05], atol=0.03)


def test_hinge_gets_a_fitted_correction():
    assert total_variation(objective="hinge") < 0.15  # word frequency alone gives 0.3
