import numpy as np
import pytest

from evaluation.tasks.similarity import halves, similarity_scores, substitutes
from tests.corpora import encode, model_of, planted_lines, trained
from w2v.data.ids import BREAK


def pairs(found):
    return sorted(
        [[w for w in side if w >= 0] for side in pair]
        for pair in zip(*(s.tolist() for s in found), strict=True)
    )


def test_halves_stay_within_a_line_however_short_and_repeat_no_word():
    ids = np.array([0, BREAK, 1, 2, 3, BREAK, 3, 3, BREAK, *range(4, 23), 20, BREAK])
    found = pairs(halves(ids, np.ones(24), np.random.default_rng(0)))
    assert found == [[[1], [2]], [[*range(4, 12)], [*range(12, 20)]], [[20, 21], [22]]]


def test_substitutes_are_different_words_between_the_same_neighbours():
    lines = [[0, 2, 1], [0, 2, 1], [0, 3, 1], [1, 4, 0], [0, 5, 1], [0, 6], [1]]
    ids = np.concatenate([[*line, BREAK] for line in lines])
    [[first, second]] = pairs(substitutes(ids, np.arange(7) == 5, np.random.default_rng(0)))
    assert sorted(first + second) == [2, 3]


def test_vectors_that_know_only_the_clusters_tie_within_each(tmp_path):
    corpus = encode(planted_lines(), tmp_path, holdout=0.4)
    words = corpus.vocabulary.words
    model = model_of(words, np.eye(6)[[int(word[1]) for word in words]])
    both, *kinds = similarity_scores(model, corpus, "test")
    for score in kinds:  # the mean rank among a sixth of the pairs
        count = len(score.values)
        assert score.value == pytest.approx(1 - np.log(count / 12 + 0.5) / np.log(count), abs=0.01)
    assert both.value == pytest.approx(np.mean([score.value for score in kinds]), abs=0.002)


def test_it_follows_training_and_asks_the_same_at_any_min_count(tmp_path):
    lines = planted_lines(clusters=30)
    model, corpus = trained(lines, tmp_path / "a")
    [score, *_] = similarity_scores(model, corpus, "validation")
    assert score.clear_lead(score.baselines["random"]) == 1
    fewer = encode(lines, tmp_path / "b", holdout=0.2, min_count=30)
    assert len(fewer.vocabulary) < len(corpus.vocabulary)
    assert np.array_equal(similarity_scores(model, fewer, "validation")[0].values, score.values)
