from functools import partial

import numpy as np
import pytest

import w2v
from evaluation.metrics import flat_metrics
from evaluation.tasks.scoring import evaluate
from tests.corpora import encode, trained, write_lines
from w2v.data.triples.graph import as_triples, triple_keys
from w2v.data.triples.reading import read_triples, triple_tables
from w2v.data.vocabulary import Vocabulary
from w2v.io.reading import Reading
from w2v.io.sources import find_files
from w2v.models.transe.corruption import corrupt, false_negative_share, head_probabilities
from w2v.models.transe.model import TransE
from w2v.training.checkpoint import Checkpoint

# Ten heads share each tail.
MEMBERSHIP = [(f"person{n}", "in", f"club{n % 3}") for n in range(30)]


@pytest.mark.parametrize(
    "text", ["007\tis a\tNA\n", "Export\n\nTail;Head;Relation\nNA;007;is a\nNA;007;is a\n"]
)
def test_triples_stay_strings(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_triples(find_files(tmp_path), triple_tables(Reading())) == [("007", "is a", "NA")]


def graph(folder, train, test):
    test = write_lines(folder / "test.txt", test)
    return encode(train, folder, triples={"test": str(test)}, holdout=0)


def test_bernoulli_replaces_the_side_with_fewer_true_alternatives(tmp_path):
    corpus = encode(MEMBERSHIP, tmp_path, triples=True, holdout=0)
    train, keys = as_triples(corpus.ids), partial(triple_keys, vocabulary=corpus.vocabulary)
    assert head_probabilities(train, "bernoulli") == pytest.approx([1 / (1 + 10)])
    for corruption in ("uniform", "bernoulli"):
        heads = head_probabilities(train, corruption)
        noise = corrupt(33, train, 5000, heads, np.random.default_rng(0))
        drawn = np.isin(keys(noise), keys(train)).mean()
        assert false_negative_share(corpus, corruption) == pytest.approx(drawn, rel=0.05)
    assert false_negative_share(corpus, "bernoulli") < false_negative_share(corpus, "uniform") / 5


def test_ranks_are_filtered_and_ties_are_shared(tmp_path):
    corpus = graph(tmp_path, MEMBERSHIP, [("person0", "in", "club1"), ("new", "in", "club1")])
    weights = {"inputs": np.ones((33, 2), np.float32), "relations": np.zeros((1, 2), np.float32)}
    scores = evaluate(TransE(corpus.vocabulary, weights), corpus)
    # 23 heads and 32 tails tie, and the unknown entity misses twice.
    assert scores["mrr"].value == pytest.approx((1 / 12 + 1 / 16.5) / 4)
    assert scores["hits_10"].value == 0


def test_counting_by_relation_is_a_baseline_and_training_triples_are_never_asked(tmp_path):
    train = [("a", "likes", "x"), ("b", "likes", "x"), *(("c", f"r{n}", "y") for n in range(5))]
    corpus = graph(tmp_path, train, [("c", "likes", "x"), train[0]])
    weights = {"inputs": np.ones((5, 2), np.float32), "relations": np.zeros((6, 2), np.float32)}
    baselines = evaluate(TransE(corpus.vocabulary, weights), corpus)["mrr"].baselines
    # As a head, c ties with y. As a tail, x is third by popularity and first for its relation.
    assert baselines["relation"].values.tolist() == [1 / 1.5, 1]
    assert baselines["popularity"].values.tolist() == [1 / 1.5, 1 / 3]


PEOPLE = [
    (f"p{n}", relation, f"{relation}{n % 8}")
    for n in range(200)
    for relation in ("city", "language", "team", "school")
]


@pytest.mark.parametrize("objective", ["hinge", "negative_sampling"])
def test_transe_infers_held_out_links(objective, tmp_path):
    corpus_settings = {"triples": True, "holdout": 0.05}
    model, corpus = trained(
        PEOPLE, tmp_path, corpus_settings, objective=objective, dim=24, epochs=100
    )
    scores = evaluate(model, corpus)
    assert min(scores["hits_10"].value, scores["validation_hits_10"].value) > 0.85
    assert model.recommend(["p3", "city"], k=1)[0][0] == "city3"


def test_a_model_with_other_ids_faces_the_same_triples(tmp_path):
    model, corpus = trained(PEOPLE, tmp_path, {"triples": True})
    lexicon = model.vocabulary.lexicon
    lexicon = lexicon.model_copy(update={"relations": lexicon.relations[::-1]})
    backwards = Vocabulary(model.words[::-1], model.counts[::-1], lexicon)
    other = TransE(backwards, {name: array[::-1] for name, array in model.weights.items()})
    assert flat_metrics(evaluate(other, corpus)) == flat_metrics(evaluate(model, corpus))


def test_the_library_trains_triples_and_resumes_from_a_checkpoint(tmp_path, monkeypatch):
    def save_and_stop(self, state, weights, save=Checkpoint.save):
        save(self, state, weights)
        raise KeyboardInterrupt

    file, settings = write_lines(tmp_path / "a.txt", PEOPLE), {"epochs": 3, "threads": 1}
    train = partial(w2v.train, triples=True, device="cpu", checkpoints=tmp_path, **settings)
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "is_due", True)
        patch.setattr(Checkpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train(file)
    assert list(tmp_path.glob("checkpoint-*"))
    assert np.array_equal(train(file).vectors, train(PEOPLE).vectors)
