from functools import partial

import numpy as np
import pytest
import torch

import w2v
from evaluation.metrics import flat_metrics
from evaluation.tasks.scoring import evaluate
from tests.corpora import encode, plan_of, trained, write_lines
from w2v.data.triples.graph import as_triples
from w2v.data.triples.reading import read_triples, triple_tables
from w2v.data.vocabulary import Vocabulary
from w2v.io.reading import Reading
from w2v.io.sources import find_files
from w2v.models.fitting import fit
from w2v.models.links import validation
from w2v.models.links.corruption import false_negative_share, head_probabilities
from w2v.models.links.engine import BARRED, distances, link_loss
from w2v.models.links.model import LinkPredictor
from w2v.models.links.settings import LinkTraining
from w2v.placement import on_host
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
    assert head_probabilities(as_triples(corpus.ids), "bernoulli") == pytest.approx([1 / (1 + 10)])
    # Of the 32 other entities, nine are true heads too, and none is a true tail.
    assert false_negative_share(corpus, "uniform") == pytest.approx(9 / 32 / 2)
    assert false_negative_share(corpus, "bernoulli") < false_negative_share(corpus, "uniform") / 5


def test_ranks_are_filtered_and_ties_are_shared(tmp_path):
    corpus = graph(tmp_path, MEMBERSHIP, [("person0", "in", "club1"), ("new", "in", "club1")])
    weights = {"inputs": np.ones((33, 2), np.float32), "relations": np.zeros((1, 2), np.float32)}
    scores = evaluate(LinkPredictor(corpus.vocabulary, weights, LinkTraining()), corpus)
    # But for the given entity, 22 heads and 31 tails tie. The unknown entity misses twice.
    assert scores["mrr"].value == pytest.approx((1 / 11.5 + 1 / 16) / 4)
    assert scores["hits_10"].value == 0


def test_counting_by_relation_is_a_baseline_and_training_triples_are_never_asked(tmp_path):
    train = [("a", "likes", "x"), ("b", "likes", "x"), *(("c", f"r{n}", "y") for n in range(5))]
    corpus = graph(tmp_path, train, [("c", "likes", "x"), train[0]])
    weights = {"inputs": np.ones((5, 2), np.float32), "relations": np.zeros((6, 2), np.float32)}
    baselines = evaluate(LinkPredictor(corpus.vocabulary, weights, LinkTraining()), corpus)[
        "mrr"
    ].baselines
    # As a head, c ties with y. As a tail, x is third by popularity and first for its relation.
    assert baselines["relation"].values.tolist() == [1 / 1.5, 1]
    assert baselines["popularity"].values.tolist() == [1 / 1.5, 1 / 3]


PEOPLE = [
    (f"p{n}", relation, f"{relation}{n % 8}")
    for n in range(200)
    for relation in ("city", "language", "team", "school")
]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"architecture": "rotate"},
        {"objective": "hinge"},
        {"objective": "negative_sampling", "margin": 3},
    ],
    ids=str,
)
def test_held_out_links_are_inferred(settings, tmp_path):
    model, corpus = trained(PEOPLE, tmp_path, {"triples": True}, dim=24, epochs=30, **settings)
    scores = evaluate(model, corpus)
    assert min(scores["hits_10"].value, scores["validation_hits_10"].value) > 0.85


def test_bernoulli_learns_the_side_that_it_replaces(tmp_path):
    model, corpus = trained(
        PEOPLE, tmp_path, {"triples": True}, dim=24, epochs=30, corruption="bernoulli"
    )
    assert np.split(evaluate(model, corpus)["hits_3"].values, 2)[1].mean() > 0.85


def test_only_rotate_learns_a_symmetric_relation(tmp_path):
    couples = [(f"p{n}", "marries", f"p{n ^ 1}") for n in range(400)]
    corpus, found = graph(tmp_path, couples[:-100] + couples[-100::2], couples[-99::2]), {}
    for architecture in ("transe", "rotate"):
        model = fit(
            corpus,
            plan_of(corpus.vocabulary, architecture=architecture, dim=16, epochs=40, threads=1),
        )
        asked = np.column_stack([np.arange(400), np.zeros(400, int), np.full(400, -1)])
        landings, spouses = (
            on_host(model._landings(asked)),
            model[[f"p{int(w[1:]) ^ 1}" for w in model.words]],
        )
        apart = np.linalg.norm(model.vectors - spouses, axis=1).mean()
        found[architecture] = np.linalg.norm(landings - spouses, axis=1).mean() / apart
    assert found["rotate"] < 0.7
    assert found["transe"] > 0.95  # it can only put both in one place


@pytest.mark.parametrize("norm", [1, 2])
def test_distances_and_their_gradients_are_torchs(norm):
    random = np.random.default_rng(0)
    points, entities, slopes = (
        torch.tensor(random.normal(size=shape), dtype=torch.float32, requires_grad=True)
        for shape in ((5, 19), (37, 19), (5, 37))
    )
    ours, theirs = distances(points, entities, norm), torch.cdist(points, entities, norm)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(d, (points, entities), slopes) for d in (ours, theirs))
    )


@pytest.mark.parametrize(
    ("adversarial", "shares"), [(0, [0.5, 0.5, 0]), (np.log(3), [0.75, 0.25, 0])]
)
def test_self_adversarial_weights_follow_the_scores_and_are_not_learnt(adversarial, shares):
    wrong = torch.tensor([[-1.0, -2.0, BARRED]], requires_grad=True)
    settings = LinkTraining(objective="hinge", margin=5, adversarial=adversarial)
    link_loss(settings, torch.tensor([-1.0]), wrong).backward()
    assert wrong.grad[0].tolist() == pytest.approx(shares)


@pytest.fixture(scope="module", params=["transe", "rotate"])
def people(request):
    """The library has trained it on all its facts, which lack the city of p3."""
    facts = [fact for fact in PEOPLE if fact[:2] != ("p3", "city")]
    return w2v.train(
        facts, triples=True, holdout=0.2, architecture=request.param, dim=24, epochs=30, threads=1
    ), facts


def test_heads_and_tails_are_asked_for_and_known_facts_left_out(people):
    model, _ = people
    assert model.recommend("p3", "city", k=1)[0][0] == "city3"
    heads = model.recommend("city", "city3")
    for way in (("?", "city", "city3"), (None, "city", "city3"), ("city city3",)):
        assert model.recommend(*way) == heads
    known = set(
        np.array(model.words)[model.weights["facts"][:, 0]][
            model.weights["facts"][:, 2] == model.find("city3")
        ]
    )
    assert not known & dict(heads).keys()
    assert all(int(name[1:]) % 8 == 3 for name, _ in heads[:1])
    assert known & dict(model.recommend("city", "city3", repeats=True)).keys()
    probabilities = model.predict("city", "city3")
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[heads[0][0]] == pytest.approx(heads[0][1], rel=1e-4)
    with pytest.raises(w2v.UserError, match="Did you mean `city`"):
        model.recommend("citty", "city3")


@pytest.mark.parametrize(("loops", "offered"), [(1, False), (20, True)])
def test_an_entity_answers_itself_only_where_loops_are_common(loops, offered):
    facts = [*PEOPLE, *((f"p{n}", "team", f"p{n}") for n in range(loops))]
    model = w2v.train(facts, triples=True, holdout=0, epochs=1, dim=4)
    assert (model.predict("p50", "team")["p50"] > 0) == offered


def test_a_question_mark_settles_names_that_could_be_entities_or_relations():
    numbered = [(str(n), str(n % 2), str((n + 2) % 9)) for n in range(9)]
    model = w2v.train(numbered, triples=True, holdout=0, epochs=1, dim=4)
    assert model.context_of("0", "1") == model.context_of("0 1 ?") == ["0", "1", ""]
    assert model.context_of(None, "0", "1") == model.context_of("? 0 1") == ["", "0", "1"]


def test_a_rotation_changes_no_answer(people):
    model, _ = people
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(24, 24)))[0].astype(np.float32)
    turned = model.rotated(turn).rotated(turn)
    np.testing.assert_allclose(turned.vectors, model.vectors @ turn @ turn, atol=1e-4)
    np.testing.assert_allclose(turned.predict("p3", "city"), model.predict("p3", "city"), atol=1e-3)


def test_the_library_keeps_every_fact_of_its_source():
    model = w2v.train(
        [*PEOPLE, *((f"only{n}", "city", "city0") for n in range(80))],
        triples=True,
        epochs=1,
        dim=4,
    )
    assert len(model.weights["facts"]) == len(PEOPLE) + 80
    assert all(f"only{n}" in model for n in range(80))


def test_overconfident_scores_are_tempered_to_the_true_chances(tmp_path):
    random = np.random.default_rng(0)
    logits = random.normal(size=60).astype(np.float32)
    tails = random.choice(60, 4000, p=np.exp(logits) / np.exp(logits).sum())
    corpus = graph(tmp_path, [(f"h{n}", "r", f"t{n % 60}") for n in range(60)], [("h0", "r", "t1")])
    rows = corpus.vocabulary.ids([f"t{n}" for n in range(60)])
    scores = np.full(120, -np.inf, np.float32)
    scores[rows] = 4 * logits

    def blocks(self, score):
        yield np.tile(scores, (4000, 1)), rows[tails]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(validation, "FEWEST_TRIPLES", 0)
        patch.setattr(validation.Validation, "blocks", blocks)
        assert validation.fit_sharpness(None, corpus).sharpness == pytest.approx(1 / 4, rel=0.1)


def test_a_model_with_other_ids_faces_the_same_triples(tmp_path):
    model, corpus = trained(PEOPLE, tmp_path, {"triples": True})
    lexicon = model.vocabulary.lexicon
    lexicon = lexicon.model_copy(update={"relations": lexicon.relations[::-1]})
    backwards = Vocabulary(model.words[::-1], model.counts[::-1], lexicon)
    weights = {name: array[::-1] for name, array in model.weights.items()}
    other = LinkPredictor(backwards, weights, model.settings)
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
