"""Corrections are fitted on validation, for the question that a model serves."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import w2v
from evaluation.tasks.scoring import evaluate
from tests.corpora import (
    SESSIONS,
    encode,
    plan_of,
    planted_lines,
    shopping,
    trained,
    write_sessions,
)
from w2v.models.correction import CLOSED_FORM
from w2v.models.fitting import fit


@pytest.mark.parametrize(
    "settings",
    [
        {"architecture": "cbow", "objective": "sampled_softmax"},
        {"architecture": "skipgram"},
        {"objective": "hinge"},
    ],
    ids=str,
)
def test_recommendations_are_ranked_no_worse_and_their_top_ten_adds_up(tmp_path, settings):
    file = write_sessions(tmp_path / "shop.csv", shopping())
    model, corpus = trained(
        file, tmp_path, SESSIONS | {"holdout": 0.4}, dim=48, epochs=30, **settings
    )
    fitted, plain = (evaluate(m, corpus) for m in (model, replace(model, correction=CLOSED_FORM)))
    assert model.correction.seen < -2
    assert fitted["validation_mrr_10"].value >= plain["validation_mrr_10"].value - 1e-3
    sessions = [session for session in corpus.held_out("test").lines() if len(session) > 1]
    promised = [sum(p for _, p in model.recommend(*s[:-1])) for s in sessions if s[0] in model]
    assert np.mean(promised) == pytest.approx(fitted["hit_rate_10"].value, abs=0.07)


def test_the_test_part_has_no_say(tmp_path):
    corpus = encode(planted_lines(), tmp_path, holdout=0.2)
    plan = plan_of(corpus.vocabulary, architecture="cbow", dim=8, epochs=2, threads=1)
    correction = fit(corpus, plan).correction
    shutil.rmtree(corpus.folder / "test")
    assert fit(corpus, plan).correction == correction != CLOSED_FORM
    shutil.rmtree(corpus.folder / "validation")
    with pytest.raises(FileNotFoundError):
        fit(corpus, plan)


def test_a_model_records_its_data_and_that_of_its_warm_start(tmp_path):
    settings = {"dim": 8, "epochs": 1}
    first = w2v.train(planted_lines(200), **settings)
    first.save(tmp_path / "first")
    first.export(tmp_path / "first.txt")
    w2v.train(planted_lines(300), holdout=0.2, warm_start=tmp_path / "first", **settings).save(
        tmp_path / "next"
    )
    own, inherited = w2v.load(tmp_path / "next").trained_on
    assert (inherited.tokens, inherited.holdout, own.holdout) == (1600, 0, 0.2)
    assert [inherited] == first.trained_on == w2v.train(planted_lines(200), dim=2).trained_on
    assert own.checksum != inherited.checksum
    foreign = w2v.train(planted_lines(200), warm_start=tmp_path / "first.txt", **settings)
    assert foreign.trained_on == [inherited, None]
