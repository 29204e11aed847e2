import numpy as np
import pytest

import w2v
from evaluation.links import link_scores
from w2v.corpus.sources import find_files
from w2v.graphs.corruption import corrupt, false_negative_share, head_probabilities
from w2v.graphs.settings import GraphTraining
from w2v.graphs.transe import train_graph
from w2v.graphs.triples import Graph, hashed_split, read_triples

# Ten heads share each tail.
MEMBERSHIP = [(f"person{n}", "in", f"club{n % 3}") for n in range(30)]


@pytest.mark.parametrize(
    "text", ["007\tis a\tNA\n", "Export\n\nTail;Head;Relation\nNA;007;is a\nNA;007;is a\n"]
)
def test_triples_stay_strings(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_triples(find_files(tmp_path)) == [("007", "is a", "NA")]


def test_bernoulli_replaces_the_side_with_fewer_true_alternatives():
    graph = Graph.of({"train": MEMBERSHIP})
    assert head_probabilities(graph, "bernoulli") == pytest.approx([1 / (1 + 10)])
    train = graph.splits["train"]
    for corruption in ("uniform", "bernoulli"):
        noise = corrupt(
            graph, train, 5000, head_probabilities(graph, corruption), np.random.default_rng(0)
        )
        drawn = np.isin(graph.keys(noise), graph.keys(train)).mean()
        assert false_negative_share(graph, corruption) == pytest.approx(drawn, rel=0.05)
    assert false_negative_share(graph, "bernoulli") < false_negative_share(graph, "uniform") / 5


def test_ranks_are_filtered_and_ties_are_shared():
    graph = Graph.of(
        {"train": MEMBERSHIP, "test": [("person0", "in", "club1"), ("new", "in", "club1")]}
    )
    weights = {"inputs": np.ones((33, 2), np.float32), "relations": np.zeros((1, 2), np.float32)}
    scores = link_scores(w2v.Model(graph.vocabulary, weights), graph)
    # 23 heads and 32 tails tie, and the unknown entity misses twice.
    assert scores["mrr"].value == pytest.approx((1 / 12 + 1 / 16.5) / 4)
    assert scores["hits_10"].value == 0


@pytest.mark.parametrize("objective", ["hinge", "negative_sampling"])
def test_transe_infers_held_out_links(objective):
    triples = [
        (f"p{n}", relation, f"{relation}{n % 8}")
        for n in range(200)
        for relation in ("city", "language", "team", "school")
    ]
    graph = Graph.of(hashed_split(triples, 0.05))
    model = train_graph(graph, GraphTraining(objective=objective, dim=24, threads=1))
    assert link_scores(model, graph)["hits_10"].value > 0.85
    assert model.recommend("p3", "city", k=1)[0][0] == "city3"
