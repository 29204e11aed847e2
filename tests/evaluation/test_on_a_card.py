"""Scoring and search give the host's answers on a card. Without one, CPU tensors stand in."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from evaluation.benchmarks import Analogies
from evaluation.language_model import next_word_scores
from evaluation.links import link_scores
from evaluation.recalibration import analyse
from evaluation.sessions import session_scores
from tests.corpora import planted_lines
from tests.evaluation.test_heldout import trained
from tests.w2v.engines.engines import CUDA
from w2v.corpus.preparation import Prepared
from w2v.correction import correction_for
from w2v.graphs.settings import GraphTraining
from w2v.graphs.transe import train_graph
from w2v.graphs.triples import Graph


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
    model, heldout, corpus = trained(planted_lines(600), tmp_path, objective=objective)
    random = np.random.default_rng(0)
    pairs = np.repeat(random.choice(model.words, (12, 2)), 5, axis=0).tolist()
    given = [(a, b, str(random.choice(model.words))) for a, b in pairs]
    questions = [(*words, model.analogy(*words)[n % 2][0]) for n, words in enumerate(given)]

    def answers(model):
        scores = heldout.score(model) | session_scores(model, Prepared(tmp_path).heldout)
        scores |= Analogies("analogies", questions, [""] * 60).score(model)
        return {
            **values(scores),
            **analyse(model, heldout, corpus).metrics(),
            **correction_for(model, corpus).model_dump(),
            **dict(model.similar("c0w0")),
            "predicted": model.predict("c0w0", "c0w1")["c0w2"],
        }

    expected, moved = answers(model), on_card(model)
    assert expected["analogies"] == 0.5
    assert answers(moved) == pytest.approx(expected, rel=0.01, abs=1e-3)
    assert torch.is_tensor(next(heldout.blocks(moved)).scores)


def test_a_language_model(on_card, tmp_path):
    model, _, corpus = trained(planted_lines(300), tmp_path, architecture="nnlm", epochs=1)
    expected = values(next_word_scores(model, corpus))
    assert values(next_word_scores(on_card(model), corpus)) == pytest.approx(expected, rel=1e-3)


def test_a_graph(on_card):
    triples = [(f"person{n}", "in", f"club{n % 3}") for n in range(30)]
    graph = Graph.of({"train": triples, "test": triples[::4]})
    model = train_graph(graph, GraphTraining(dim=8, epochs=3, device="cpu"))
    expected = values(link_scores(model, graph))
    assert values(link_scores(on_card(model), graph)) == pytest.approx(expected, rel=1e-3)
