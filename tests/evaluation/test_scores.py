import numpy as np
import pytest
from scipy.stats import spearmanr

from evaluation.leaderboard import Contestant, leaderboard
from evaluation.scores import Score, load_scores, save_scores

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=4000)


def width(interval):
    return interval[1] - interval[0]


def test_the_interval_of_a_mean_matches_the_closed_form():
    assert width(Score(VALUES).interval) == pytest.approx(2 * 1.96 / np.sqrt(4000), rel=0.15)


def test_copies_within_a_group_add_no_certainty():
    copied = Score(np.repeat(VALUES[:100], 40), groups=np.repeat(np.arange(100), 40))
    assert copied.interval == pytest.approx(Score(VALUES[:100]).interval)


def test_spearman_with_ties_and_gaps_survives_saving(tmp_path):
    gold = (VALUES[:500] + RANDOM.normal(size=500)).round()
    save_scores({"s": Score(np.append(VALUES[:499], np.nan), "spearman", gold)}, tmp_path / "s.npz")
    score = load_scores(tmp_path / "s.npz")["s"]
    assert score.value == pytest.approx(spearmanr(VALUES[:499], gold[:499])[0])
    assert score.interval[0] < score.value < score.interval[1]


def test_the_leaderboard_tells_noise_from_a_small_steady_difference():
    noise = RANDOM.normal(size=4000)
    scores = {
        "steady": VALUES - 0.002,
        "best": VALUES,
        "noisy": VALUES + noise - noise.mean() - 0.005,
    }
    board = leaderboard([Contestant(name, {"m": Score(v)}) for name, v in scores.items()], "m")
    assert [(c.name, cells[0].mark) for c, cells in board.rows] == [
        ("best", "*"),
        ("steady", ""),
        ("noisy", "≈"),
    ]


def test_lower_perplexity_wins():
    low, high = Score(VALUES, "perplexity"), Score(VALUES + 1, "perplexity")
    assert low.merit > high.merit
    assert low.lead_over(high)[0] > 0
