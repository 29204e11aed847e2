from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from sklearn.metrics import roc_auc_score

import w2v
from evaluation.tasks.scoring import evaluate
from tests.corpora import cluster_purity, encode, planted_edges, prepare, trained
from w2v.data.edges.graph import WEIGHTS_FILE, adjacency, as_edges
from w2v.data.edges.walks import random_walks
from w2v.data.ids import BREAK

EDGES = np.array([[0, 1], [1, 2], [2, 0], [2, 3], [3, 4], [4, 2], [1, 0], [1, 3], [3, 5]])


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.2, 3), (4, 0.3), (0.1, 0.5)])
@pytest.mark.parametrize(("weighted", "directed"), [(False, False), (True, False), (True, True)])
def test_walks_follow_the_transition_probabilities_of_node2vec(p, q, weighted, directed):
    edges = EDGES if directed else np.delete(EDGES, 6, 0)
    graph = adjacency(edges, np.arange(1.0, len(edges) + 1) ** weighted, 6, directed)
    ids, weights = np.concatenate(list(random_walks(graph, 1500, 12, p, q))), graph.toarray()
    steps = np.lib.stride_tricks.sliding_window_view(ids, 3)
    counts = Counter(map(tuple, steps[(steps != BREAK).all(axis=1)].tolist()))
    for before, here in {step[:2] for step in counts}:
        bias = np.where(np.arange(6) == before, 1 / p, np.where(weights[before] > 0, 1, 1 / q))
        seen, chances = np.array([counts[before, here, n] for n in range(6)]), weights[here] * bias
        assert not seen[chances == 0].any()
        if (chances > 0).sum() > 1:
            expected = seen.sum() * chances / chances.sum()
            assert chisquare(seen[chances > 0], expected[chances > 0]).pvalue > 1e-4


def read(source, folder, **settings):
    prepared = prepare(source, folder / "out", **{"edges": True, "holdout": 0} | settings)
    train = prepared.part("train")
    names = map(frozenset, np.array(train.words)[as_edges(train)].tolist())
    return dict(zip(names, np.load(prepared.folder / WEIGHTS_FILE).tolist(), strict=True))


def edges(first, second):
    return {frozenset(["007", "8"]): first, frozenset(["8", "9"]): second}


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("007 8\n8 007\n8 9\n9 9\n", {}, edges(1, 1)),
        ("# A graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n007\t8\n8\t9\n", {}, edges(1, 1)),
        (
            "Export\n\nWeight;Year;Target;Source\n1,5;1999;8;007\n2;2001;9;8\n1;2;007;8\n",
            {},
            edges(2.5, 2),
        ),
        (",person,friend\n0,007,8\n1,8,9\n", {}, edges(1, 1)),
        ("user,friend\n007,8\n8,9\n", {}, edges(1, 1)),
        ("007,8,0.5\n8,9,2\n9,10,0\n", {}, edges(0.5, 2)),
        ("007 8 1700000000\n8 9 1700000005\n", {"edges": {"weighted": False}}, edges(1, 1)),
        ("n,a,b\n3,007,8\n4,8,9\n", {"edges": {"columns": ["a", "b", "n"], "q": 2}}, edges(3, 4)),
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text, settings, expected):
    (tmp_path / "a.txt").write_text(text)
    assert read(tmp_path / "a.txt", tmp_path, **settings) == expected


def test_edges_from_python(tmp_path):
    rows = [("007", 8, 0.5), (8, 9, 2)]
    assert read(rows, tmp_path / "a") == read(pd.DataFrame(rows), tmp_path / "b") == edges(0.5, 2)
    assert read(pd.DataFrame(rows, columns=["user", "friend", "weight"]), tmp_path) == edges(0.5, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 1700000000\n2 3 1700000005\n", "looks like times"),
        ("a likes b\nb likes c\n", "line 1: expected two nodes and a weight of zero or more"),
        ("1,2,-1\n", "a weight of zero or more"),
        ("1,2\n3,\n4,5\n", "line 2: expected two nodes"),
        ("1,2\n3,NULL\n", "line 2: expected two nodes"),
        ("user,item,rating\n1,2,5\n2,3,4\n", "more than two columns"),
        ("user,friend\n" + "ann,bob\n" * 12, "may be a header"),
        ("".join(f"{n},{n % 3},7\n" for n in range(12)), "looks like row numbers"),
        ("NaN,1\n2,3\n3,4\n", "line 1: expected two nodes"),
        ("source,weight\na,1\nb,2\n", "only one column of nodes"),
        ("1,1\n", "no edge between two nodes"),
    ],
)
def test_what_is_no_edge_list_is_refused(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(w2v.UserError, match=message):
        read(tmp_path / "a.txt", tmp_path)


def test_an_edge_and_its_reverse_are_held_out_together(tmp_path):
    both = [edge[::way] for edge in planted_edges() for way in (1, -1)]
    test = prepare(both, tmp_path, edges={"directed": True}, holdout=0.3).part("test")
    pairs = set(map(tuple, as_edges(test).tolist()))
    assert len(pairs) > 100
    assert pairs == {pair[::-1] for pair in pairs}


def test_communities_are_found_and_held_out_links_scored(tmp_path):
    model, corpus = trained(planted_edges(), tmp_path, {"edges": True, "q": 0.5}, epochs=2)
    assert cluster_purity(model) > 0.95
    score, test = evaluate(model, corpus)["link_auc"], corpus.held_out("test")
    true = {frozenset(edge) for edge in planted_edges()}
    pairs = [(*edge, 1) for edge in test.lines()]
    pairs += [(a, b, 0) for a in model.words[::3] for b in model if a != b and {a, b} not in true]
    rows = np.array([[model.find(a), model.find(b), label] for a, b, label in pairs])
    units = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True)
    cosines = (units @ units.T)[rows[:, 0], rows[:, 1]]
    assert score.value == pytest.approx(roc_auc_score(rows[:, 2], cosines), abs=0.02)
    baselines = {name: each.value for name, each in score.baselines.items()}
    assert score.value > baselines["common_neighbours"] > 0.6 > baselines["degree"]
    assert baselines["chance"] == 0.5


def test_the_questions_do_not_depend_on_the_walks(tmp_path):
    model, corpus = trained(planted_edges(), tmp_path / "a", {"edges": True}, epochs=1)
    other = encode(planted_edges(), tmp_path / "b", edges=True, holdout=0.2, q=4)
    assert evaluate(model, other)["link_auc"].value == evaluate(model, corpus)["link_auc"].value


@pytest.mark.parametrize(
    ("more", "nodes"), [("", {"1", "2", "3"}), ("3,v2\n", {"1", "2", "2.0", "3", "3.0", "v2"})]
)
def test_whole_numbers_that_pandas_wrote_as_floats_are_the_same_nodes(tmp_path, more, nodes):
    (file := tmp_path / "edges.csv").write_text(f"source,target\n1,2.0\n2,3.0\n{more}")
    assert set(prepare(file, tmp_path, edges=True, holdout=0).part("train").words) == nodes
