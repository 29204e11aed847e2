from collections import Counter

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss

from evaluation import soundness
from evaluation.calibration.analysis import analyse
from evaluation.calibration.measures import calibration_measures
from evaluation.calibration.scaling import isotonic, platt
from evaluation.drift import drift
from evaluation.metrics import flattened
from evaluation.tasks.heldout import HeldOut
from evaluation.tasks.scoring import evaluate
from tests.corpora import SESSIONS, model_of, planted_lines, trained, write_sessions
from w2v.data.cleaning import Cleaner, Cleaning
from w2v.data.questions import draw_pairs, histories
from w2v.data.text.ngrams import kneser_ney
from w2v.data.text.tokenising import tokenise_lists


def skewed_clusters():
    """Words of very different frequencies, and one in each line that occurs nowhere else."""
    random = np.random.default_rng(0)
    words = random.zipf(1.3, size=(6000, 12)) % 30
    return [[f"once{n}", *(f"c{n % 5}w{word}" for word in line)] for n, line in enumerate(words)]


def test_pairs_stay_within_lines_and_favour_near_words():
    ids = np.tile([*range(20), -1], 2000)
    pairs = draw_pairs(ids, np.ones(20), window=2, count=20_000)
    distances = Counter(np.abs(pairs.contexts[:, 0] - pairs.targets).tolist())
    assert set(distances) == {1, 2}
    assert distances[1] / distances[2] == pytest.approx(2 * 19 / 18, rel=0.05)


@pytest.mark.parametrize(
    "objective", ["negative_sampling", "sampled_logistic", "hierarchical_softmax"]
)
def test_scores_are_those_of_predict(tmp_path, objective):
    model, corpus = trained(skewed_clusters(), tmp_path, objective=objective)
    questions, log_keep = HeldOut.of(corpus, "test", model.vocabulary)
    table = np.array([model.predict(word) for word in model.words]) * np.exp(log_keep)
    table /= table.sum(axis=1, keepdims=True)
    contexts, targets, _ = questions.only(questions.known)
    scores, ranks = evaluate(model, corpus), rankdata(-table, axis=1)[contexts[:, 0], targets]
    mrr, perplexity = scores["heldout_mrr"], scores["heldout_perplexity"]
    assert mrr.value == pytest.approx((1 / ranks).sum() / len(questions.targets), rel=1e-3)
    expected = np.exp(-np.log(table[contexts[:, 0], targets]).mean())
    assert perplexity.value == pytest.approx(expected, rel=1e-3)
    assert perplexity.coverage == questions.known.mean() < 0.95
    unigram = model.counts * np.exp(log_keep)
    expected = np.exp(-np.log(unigram[targets] / unigram.sum()).mean())
    assert perplexity.baselines["unigram"].value == pytest.approx(expected, rel=1e-3)
    assert soundness.beats_baseline(scores).passed


@pytest.mark.parametrize("objective", ["negative_sampling", "nce"])
def test_the_correction_calibrates_what_raw_scores_do_not(tmp_path, objective):
    model, corpus = trained(
        skewed_clusters(), tmp_path, objective=objective, subsample=0, noise_exponent=0.75
    )
    analysis = analyse(model, corpus)
    raw, corrected, baseline = (
        analysis.measures["all"][m] for m in ("raw", "corrected", "baseline")
    )
    assert corrected["perplexity"] == pytest.approx(
        evaluate(model, corpus)["heldout_perplexity"].value, rel=1e-3
    )
    assert corrected["perplexity"] < min(raw["perplexity"], baseline["perplexity"])
    assert corrected["calibration_error"] < 0.01 < raw["calibration_error"]
    assert corrected["log_loss"] < baseline["log_loss"]
    assert analysis.normaliser["median"] == pytest.approx(1, abs=0.2)
    assert analysis.pmi.correlation > 0.4  # the true ratios hardly vary here
    assert abs(analysis.pmi.mean_gap) < 0.2
    assert "Use `predict`" in analysis.advice
    assert analysis.shares["corrected"] == pytest.approx(analysis.shares["real"], abs=0.05)
    assert sum(analysis.shares["raw"]) == pytest.approx(1)
    assert abs(analysis.shares["raw"][0] - analysis.shares["real"][0]) > 0.1


def test_calibration_measures_agree_with_scikit_learn():
    probabilities, outcomes = np.array([0.1, 0.1, 0.9, 0.9]), np.array([False, True, True, True])
    assert calibration_measures(probabilities, outcomes) == pytest.approx(
        {
            "log_loss": log_loss(outcomes, probabilities),
            "brier": brier_score_loss(outcomes, probabilities),
            "calibration_error": 0.25,
        }
    )


def test_scalings_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    scores, asked = (30 + 4 * random.standard_normal((2, 5000))).round(1)
    outcomes = random.random(5000) < 1 / (1 + np.exp(37 - scores))
    logistic = LogisticRegression(C=1e9, tol=1e-9).fit(scores[:, None], outcomes)
    expected = logistic.predict_proba(asked[:, None])[:, 1]
    np.testing.assert_allclose(platt(scores, outcomes)(asked), expected, atol=1e-4)
    expected = IsotonicRegression(out_of_bounds="clip").fit(scores, outcomes).predict(asked)
    np.testing.assert_allclose(isotonic(scores, outcomes)(asked), expected, atol=1e-9)


def test_kneser_ney_is_a_distribution_for_any_history():
    ids = np.random.default_rng(0).integers(-1, 6, 300)
    assert histories(np.array([1, -1, 2, 3]), np.array([0, 3]), 3).tolist() == [
        [-1] * 3,
        [-1, -1, 2],
    ]
    for context in ([-1, -1], [-1, 2], [3, 1], [6, 6]):
        assert kneser_ney(ids, 7, np.tile(context, (7, 1)), np.arange(7)).sum() == pytest.approx(1)


def test_both_language_models_near_the_entropy_of_the_source(tmp_path):
    model, corpus = trained(
        planted_lines(6000), tmp_path, architecture="nnlm", batch_size=64, epochs=2
    )
    truth = 60 ** (1 / 8) * 10 ** (
        7 / 8
    )  # the first word is free, and the rest keep to its cluster
    scores = flattened(evaluate(model, corpus))
    for name in ("next_word_perplexity", "ngram_perplexity"):
        assert truth * 0.97 < scores[name].value < truth * 1.2
    assert scores["heldout_similarity"].value > scores["random_similarity"].value


def test_the_markov_baseline_learns_a_chain_and_popularity_does_not(tmp_path):
    lines = [[f"i{(start + step) % 100}" for step in range(4)] for start in range(300)]
    asked = [["i1", "i2"], ["i98", "i99"], ["i5", "new"], ["alone"]]
    file = write_sessions(tmp_path / "shop.csv", lines)
    model, corpus = trained(file, tmp_path, SESSIONS | {"holdout": 0}, epochs=1)
    tokenise_lists(asked, Cleaner(Cleaning()), corpus.folder / "test")
    scores = flattened(evaluate(model, corpus))
    assert scores["markov_hit_rate_10"].value == pytest.approx(2 / 3)
    assert scores["markov_ndcg_10"].value == pytest.approx(2 / 3)
    assert scores["popularity_mrr_10"].value < 0.5


def test_drift_and_checks_see_what_changed():
    old, new = model_of("abcd", np.eye(4)), model_of("abe", np.eye(4)[[0, 2, 3]])
    changes = drift(old, new)
    assert (changes.new, changes.lost, changes.moved) == (["e"], ["c", "d"], [])
    assert not soundness.keeps_vocabulary(new, old, np.array([4, 3, 0, 0]), 1).passed
    assert soundness.not_collapsed(old).passed
    assert not soundness.not_collapsed(model_of("abc", np.ones((3, 4)))).passed
    assert not soundness.finite(model_of("ab", [[1], [np.nan]])).passed
