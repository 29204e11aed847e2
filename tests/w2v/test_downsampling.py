import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import w2v


def test_the_correction_multiplies_the_odds_by_the_rate():
    np.testing.assert_allclose(w2v.recalibrate([0, 0.5, 0.9, 1], 0.1), [0, 1 / 11, 9 / 19, 1])
    for probabilities, rate in (([0.5], 0), ([0.5], 1.5), ([50], 0.1)):
        with pytest.raises(w2v.UserError):
            w2v.recalibrate(probabilities, rate)


@pytest.mark.parametrize("labels", [("no", "yes"), ("stayed", "left")])
def test_the_estimator_recovers_true_probabilities(labels):
    random = np.random.default_rng(0)
    x = random.normal(size=(60_000, 1))
    truth = 1 / (1 + np.exp(3 - x[:, 0]))
    y = np.take(labels, random.random(len(x)) < truth)
    classifier = w2v.DownsampledClassifier(negative_rate=0.1, random_state=0).fit(x, y)
    column = list(classifier.classes_).index(labels[1])
    assert np.abs(classifier.predict_proba(x)[:, column] - truth).mean() < 0.005
    assert classifier.estimator_.predict_proba(x)[:, column].mean() > 0.3


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_passes_scikit_learns_checks():
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    by_chance = dict.fromkeys(names, "A weighted row is kept or dropped whole.")
    results = check_estimator(
        w2v.DownsampledClassifier(), on_fail=None, expected_failed_checks=by_chance
    )
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_the_columns_of_predict_proba_still_sum_to_one():
    np.testing.assert_allclose(
        w2v.recalibrate([[0.5, 0.5], [1, 0]], 0.1), [[10 / 11, 1 / 11], [1, 0]]
    )


@pytest.mark.parametrize("estimator", [None, make_pipeline(LogisticRegression())])
def test_weights_count_as_repeats(estimator):
    y = np.arange(4000) % 10 == 0
    classifier = w2v.DownsampledClassifier(estimator).fit(np.zeros((4000, 1)), y, np.where(y, 3, 1))
    assert classifier.predict_proba([[0]])[0, 1] == pytest.approx(0.25, abs=0.002)
