from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from evaluation.leaderboard import Candidate, leaderboard
from evaluation.metrics import Metric, Score, by_name, flat_metrics, with_baselines
from evaluation.score_files import load_scores, save_scores
from evaluation.soundness import beats_baseline

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=4000)
MEAN = Metric("m")


def width(interval):
    return interval[1] - interval[0]


def test_the_interval_of_a_mean_matches_the_closed_form():
    assert width(Score(VALUES, MEAN).interval) == pytest.approx(2 * 1.96 / np.sqrt(4000), rel=0.15)


def test_copies_within_a_group_add_no_certainty():
    copied = Score(np.repeat(VALUES[:100], 40), MEAN, groups=np.repeat(np.arange(100), 40))
    assert copied.interval == pytest.approx(Score(VALUES[:100], MEAN).interval)


def test_spearman_with_ties_and_gaps_survives_saving(tmp_path):
    gold = (VALUES[:500] + RANDOM.normal(size=500)).round()
    save_scores(
        {"s": Score(np.append(VALUES[:499], np.nan), Metric("s", statistic="spearman"), gold)},
        tmp_path / "s.npz",
    )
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
    board = leaderboard([Candidate(name, {"m": Score(v, MEAN)}) for name, v in scores.items()], "m")
    assert [(c.name, cells[0].mark) for c, cells in board.rows] == [
        ("best", "*"),
        ("steady", ""),
        ("noisy", "≈"),
    ]


def test_lower_perplexity_wins():
    low, high = (
        Score(VALUES, Metric("p", statistic="perplexity")),
        Score(VALUES + 1, Metric("p", statistic="perplexity")),
    )
    assert low.sort_key < high.sort_key
    assert low.lead_over(high)[0] > 0


def test_validation_chooses_the_winner_and_the_test_is_only_shown(tmp_path):
    def candidate(name, validation, test):
        chance = {"chance": [Score(VALUES - 9, MEAN)]}
        scores = by_name(
            score
            for part, shift in {"validation": validation, "test": test}.items()
            for score in with_baselines([Score(VALUES + shift, MEAN)], chance, part)
        )
        save_scores(scores, tmp_path / "scores.npz")
        return Candidate(name, load_scores(tmp_path / "scores.npz"))

    board = leaderboard([candidate("lucky", 0, 5), candidate("chosen", 1, 0)], "m")
    assert (board.metric, board.columns) == ("validation_m", ["validation_m", "m"])
    assert [c.name for c, _ in board.rows + board.baselines] == [
        "chosen",
        "lucky",
        "chance baseline",
    ]
    assert {"m", "chance_m", "chance_validation_m"} <= flat_metrics(board.rows[0][0].scores).keys()


def test_a_name_does_not_decide_what_is_shown():
    scores = by_name(
        Score(VALUES, Metric(name)) for name in ("m", "ws_353_all", "popularity_pairs")
    )
    assert leaderboard([Candidate("a", scores)], "m").columns == list(scores)


def test_with_no_validation_questions_the_test_chooses_and_guards():
    def candidate(name, shift):
        metric, empty = Metric("m", must_beat="other"), VALUES[:0]
        scores = [
            *with_baselines([Score(empty, metric)], {"own": [Score(empty, metric)]}, "validation"),
            *with_baselines(
                [Score(VALUES + shift, metric)], {"own": [Score(VALUES, metric)]}, "test"
            ),
        ]
        return Candidate(name, by_name(scores))

    board = leaderboard([candidate("worse", -1), candidate("better", 1)], "validation_m")
    assert [(c.name, beats_baseline(c.scores).passed) for c, _ in board.rows] == [
        ("better", True),
        ("worse", False),
    ]


def test_candidates_are_ranked_on_the_questions_that_all_of_them_answer():
    easy, hard = np.full(50, 0.9), np.full(50, 0.1)
    narrow = Candidate("narrow", {"m": Score(np.append(easy - 0.1, hard * np.nan), MEAN)})
    broad = Candidate("broad", {"m": Score(np.append(easy, hard), MEAN)})
    outdated = Candidate("outdated", {"m": Score(np.ones(100), replace(MEAN, questions="older"))})
    rows = leaderboard([narrow, broad, outdated], "m").rows
    assert [(candidate.name, cell.value) for candidate, [cell] in rows] == [
        ("broad", "0.900"),
        ("narrow", "0.800"),
        ("outdated", "–"),
    ]


def test_the_strongest_baseline_is_named():
    baselines = {"popularity": Score(np.full(9, 0.1), MEAN), "markov": Score(np.full(9, 0.6), MEAN)}
    score = Score(np.full(9, 0.5), replace(MEAN, must_beat="popularity"), baselines=baselines)
    _, passed, finding = beats_baseline({"m": score})
    assert passed
    assert "clearly worse than the markov baseline's 0.600" in finding


def test_a_standing_tells_a_win_from_a_tie():
    noise = np.random.default_rng(0).normal(size=(2, 400))

    def standing(lead):
        baselines = {"weak": Score(noise[0], MEAN), "strong": Score(noise[0] + 9, MEAN)}
        first = Candidate("a", {"m": Score(5 + lead + noise[0], MEAN, baselines=baselines)})
        return leaderboard([Candidate("b", {"m": Score(5 + noise[1], MEAN)}), first], "m").standing(
            "a"
        )

    assert "ahead of b, which is more than noise" in standing(1)
    assert "so it is a tie. It is clearly worse than the strongest baseline, strong" in standing(
        0.1
    )
