"""Scoring and search give the host's answers on a card. Without one, CPU tensors stand in."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from evaluation.calibration.analysis import analyse
from evaluation.tasks.benchmarks import Analogies
from evaluation.tasks.scoring import evaluate
from tests.corpora import SESSIONS, planted_lines, trained, write_sessions
from tests.w2v.engines.engines import CUDA


@pytest.fixture
def on_card(monkeypatch):
    """Moves a model. As on a card, NumPy can then read a tensor only after `cpu()`."""

    def move(model):
        monkeypatch.delattr(torch.Tensor, "__array__")
        moved = replace(model)
        moved.card = "cuda" if CUDA else "cpu"
        return moved

    return move


def values(scores):
    return {name: score.value for name, score in scores.items()}


@pytest.mark.parametrize("objective", ["sampled_logistic", "hierarchical_softmax"])
def test_words(on_card, tmp_path, objective):
    model, corpus = trained(planted_lines(600), tmp_path, objective=objective)
    random = np.random.default_rng(0)
    pairs = np.repeat(random.choice(model.words, (12, 2)), 5, axis=0).tolist()
    given = [(a, b, str(random.choice(model.words))) for a, b in pairs]
    questions = [(*words, model.analogy(*words)[n % 2][0]) for n, words in enumerate(given)]

    def answers(model):
        scores = evaluate(model, corpus, [Analogies("analogies", questions, [""] * 60)])
        return {
            **values(scores),
            **analyse(model, corpus).metrics(),
            **model.fitted_correction(corpus).model_dump(),
            **dict(model.similar("c0w0")),
            "predicted": model.predict("c0w0", "c0w1")["c0w2"],
        }

    expected, moved = answers(model), on_card(model)
    assert expected["analogies"] == 0.5
    assert answers(moved) == pytest.approx(expected, rel=0.01, abs=1e-3)
    assert torch.is_tensor(moved.score(np.array([[0]])))


@pytest.mark.parametrize("task", ["next_word", "next_item", "link"])
def test_other_tasks(on_card, tmp_path, task):
    lines = planted_lines(300)
    source, corpus_settings, settings = {
        "next_word": (lines, None, {"architecture": "nnlm", "epochs": 1}),
        "next_item": (write_sessions(tmp_path / "shop.csv", lines), SESSIONS, {}),
        "link": ([(a, "near", b) for a, b, *_ in lines], {"triples": True}, {}),
    }[task]
    model, corpus = trained(source, tmp_path, corpus_settings, device="cpu", **settings)
    expected = values(evaluate(model, corpus))
    assert model.task == task
    assert values(evaluate(on_card(model), corpus)) == pytest.approx(expected, rel=1e-3)
