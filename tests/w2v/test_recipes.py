import numpy as np
import pytest

import w2v
from tests.corpora import SESSIONS, cluster_purity, plan_of, planted_lines
from w2v.data.vocabulary import Vocabulary
from w2v.engines.positions import mean_weights
from w2v.errors import UserError

SMALL = {"dim": 16, "epochs": 5, "threads": 1}


def test_the_quality_preset_follows_the_corpus_and_gives_way_to_any_setting():
    def settings(words, tokens, **own):
        vocabulary = Vocabulary(words, np.array([tokens // 2] * 2))
        return plan_of(vocabulary, preset="quality", **own).settings

    english, chinese = (
        settings(["pancake", "waffles"], 17_000_000),
        settings(["音乐", "喜欢"], 10**6),
    )
    assert (english.min_n, english.max_n, english.epochs, english.subsample) == (5, 5, 11, 3e-5)
    assert (chinese.min_n, chinese.dim) == (2, english.dim)
    assert chinese.epochs > english.epochs
    own = settings(["a", "b"], 10**6, architecture="skipgram", window=3, max_n=4)
    assert (own.position_weights, own.window, own.min_n, own.max_n) == (False, 3, 3, 4)


def test_a_quality_model_keeps_its_answers_when_stored_rotated_and_updated(tmp_path):
    model = w2v.train(planted_lines(), preset="quality", min_n=3, max_n=3, **SMALL)
    assert cluster_purity(model) == 1
    assert model.recommend("c1w1", k=1)[0][0].startswith("c1")
    model.save(tmp_path / "model")
    loaded = w2v.load(tmp_path / "model")
    assert np.array_equal(loaded["c1w11"], model["c1w11"])
    turned = model.rotated(np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0])
    assert turned.similarity("c1w11", "c1w1") == pytest.approx(
        model.similarity("c1w11", "c1w1"), 1e-4
    )
    np.testing.assert_allclose(turned.predict("c1w1"), model.predict("c1w1"), rtol=1e-3)
    assert cluster_purity(loaded.update(planted_lines(300, clusters=7, seed=1))) == 1


def test_an_unseen_word_that_is_shorter_than_the_ngrams_has_no_vector():
    model = w2v.train(planted_lines(200), subwords=True, min_n=5, **SMALL)
    assert model.settings.max_n == 6
    assert model.get("xy") is None
    assert model.get("xyz") is not None


@pytest.mark.parametrize(("architecture", "share"), [("skipgram", 0.5), ("cbow", 1)])
def test_a_blend_does_not_depend_on_the_length_of_the_outputs(architecture, share):
    model = w2v.train(planted_lines(200), architecture=architecture, **SMALL)
    inputs, outputs = (model.weights[n] - model.weights[n].mean(0) for n in ("inputs", "outputs"))
    lengths = np.linalg.norm(inputs, axis=1) / np.linalg.norm(outputs, axis=1)
    np.testing.assert_allclose(
        model.vectors, inputs + share * lengths[:, None] * outputs, atol=1e-4
    )


def test_a_word_at_an_unknown_place_has_the_weights_that_it_meets_on_average():
    # The radius is 1 or 2, so a neighbour is 1/2 of the mean or 1/4, and the next is 0 or 1/4.
    assert mean_weights(np.eye(4), forwards=False) == pytest.approx([1 / 8, 3 / 8, 3 / 8, 1 / 8])
    assert mean_weights(np.eye(4), forwards=True) == pytest.approx([1 / 4, 3 / 4, 0, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "best"}, "no `preset: best` for text. Use: quality"),
        ({"preset": "quality"} | SESSIONS, "no `preset: quality` for sessions"),
        ({"min_n": 4}, "`min_n` has no effect without `subwords`"),
        ({"subwords": True, "min_n": 4, "max_n": 3}, "`min_n` is above `max_n`"),
        ({"position_weights": True}, "no effect without `architecture: cbow`"),
        ({"preset": "quality", "engine": "triton"}, "cannot honour `position_weights`"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        w2v.train(planted_lines(50), **settings)
