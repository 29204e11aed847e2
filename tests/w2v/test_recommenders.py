"""GRU4Rec and SASRec, against torch's own layers, autograd and sessions with known answers."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

import w2v
from evaluation.calibration.analysis import analyse
from evaluation.tasks.scoring import evaluate
from tests.corpora import SESSIONS, encode, plan_of, shopping, trained, write_sessions
from w2v.data.ids import BREAK
from w2v.models.fitting import fit
from w2v.models.sequence.batches import batch_of, pieces
from w2v.models.sequence.encoders import STRIDE, Encoder, Sizes
from w2v.models.sequence.recommender import Recommender
from w2v.models.sequence.recommender_plan import RecommenderPlan
from w2v.models.sequence.recommender_settings import OBJECTIVES
from w2v.serving import Service
from w2v.training import checkpoint

ARCHITECTURES = ("gru4rec", "sasrec")
SMALL = {"dim": 16, "epochs": 4, "threads": 1, "batch_size": 256}


def chains(count=600):
    return [[str((n * 7 + step) % 40) for step in range(2 + n % 3)] for n in range(count)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    return encode(write_sessions(folder / "e.csv", chains(1000)), folder, **SESSIONS, holdout=0.5)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    file = write_sessions(tmp_path_factory.mktemp("shop") / "e.csv", [*chains(), *[["x", "y"]] * 9])
    return w2v.train(file, **SESSIONS, **SMALL | {"epochs": 15})


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_packed_sessions_give_what_torch_gives_for_each(architecture):
    sizes, random, lengths = Sizes(architecture, 6, 1, 5), np.random.default_rng(0), [2, 5, 1, 4]
    weights = {name: random.normal(size=shape) / 3 for name, shape in sizes.shapes.items()}
    w, x = {n: torch.tensor(a) for n, a in weights.items()}, random.normal(size=(12, 6))

    def linear(name, x):
        return x @ w[name] + w[f"{name}_bias"]

    def norm(name, x):
        return functional.layer_norm(x, [6], w[name], w[f"{name}_bias"])

    def mix(x):
        if architecture == "gru4rec":
            gru = torch.nn.GRU(6, 6).double()
            own = [w["gates_0"].T, w["recurrent_0"].T, w["gates_0_bias"], w["recurrent_0_bias"]]
            gru.load_state_dict(dict(zip(gru.state_dict(), own, strict=True)))
            return gru(x)[0].detach()
        ages = torch.arange(len(x))[:, None] - torch.arange(len(x))
        mask = (STRIDE * w["distances_0"].view(2, 5)[:, ages]).masked_fill(ages < 0, -torch.inf)
        q, k, v = linear("attention_0", x).view(-1, 3, 2, 3).permute(1, 2, 0, 3)
        return functional.scaled_dot_product_attention(q, k, v, mask).transpose(0, 1).flatten(1)

    def states(x):
        x = norm("first_norm", x)
        x = x + linear("mixed_0", mix(x))
        x = x + linear("contracted_0", linear("expanded_0", norm("inner_norm_0", x)).relu())
        return norm("outer_norm_0", x)

    expected = torch.cat([states(each) for each in torch.tensor(x).split(lengths)])
    np.testing.assert_allclose(Encoder(sizes, weights).states(x, np.array(lengths)), expected)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_training_scores_as_serving_does_and_follows_autograd(corpus, architecture):
    settings = {"architecture": architecture, "objective": "softmax", "dropout": 0, "layers": 2}
    plan = plan_of(corpus.vocabulary, **SMALL, **settings, device="cpu")
    weights, random = plan.initial_weights(), np.random.default_rng(0)
    weights["encoder"] += random.normal(0, 0.1, len(weights["encoder"]))
    engine, ids = plan.engine(weights, corpus), np.array([3, 5, 3, 9, BREAK, 1, 2, BREAK])
    batch = batch_of(ids, np.arange(8.0), np.array([0, 5]), np.array([3, 1]), np.arange(40), 0.5)
    leaves = [engine.weights[name] for name in ("inputs", "bias", "encoder")]
    logits = engine.logits(batch, *leaves, random=random)
    model = plan_model(plan, weights)
    contexts = np.array([[-1, -1, 3], [-1, 3, 5], [3, 5, 3], [-1, -1, 1]])
    np.testing.assert_allclose(model.raw_scores(contexts), logits, atol=1e-4)

    loss, gradient = engine.loss_and_gradient(batch, logits)
    log_p = logits.requires_grad_().log_softmax(1)
    expected = -(
        (log_p[0, 5] + 2 / 2 * log_p[0, 3] + 3 / 4 * log_p[0, 9]) / 1.75
        + (2 * log_p[1, 3] + 3 / 2 * log_p[1, 9]) / 1.5
        + 3 * log_p[2, 9]
        + 6 * log_p[3, 2]
    )
    assert loss.item() == pytest.approx(expected.item())
    np.testing.assert_allclose(gradient, torch.autograd.grad(expected, logits)[0], atol=1e-6)


def plan_model(plan, weights):
    return Recommender(plan.vocabulary, plan.finished(weights), plan.settings)


def test_each_event_with_a_next_one_is_in_one_piece():
    ids = np.concatenate([[*range(length), BREAK] for length in (1, 2, 6, 7, 50)])
    starts, lengths = pieces(ids, 5, np.random.default_rng(0))
    covered = sorted(at for s, n in zip(starts, lengths, strict=True) for at in range(s, s + n))
    assert covered == np.flatnonzero((ids[:-1] != BREAK) & (ids[1:] != BREAK)).tolist()
    assert lengths.max() == 5


def test_a_step_touches_only_its_own_items(corpus):
    plan = plan_of(corpus.vocabulary, **SMALL, negatives=3, device="cpu")
    weights = plan.initial_weights()
    before = weights["inputs"].copy()
    plan.engine(weights, corpus).train((np.array([1, 2, BREAK]), np.ones(3)), (0.02, 0.02), 0)
    assert 2 <= (weights["inputs"] != before).any(axis=1).sum() <= 5


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_learns_the_direction_and_is_analysed(corpus, objective):
    architecture = ARCHITECTURES[OBJECTIVES.index(objective) % 2]
    settings = SMALL | {
        "epochs": 10,
        "batch_size": 64,
        "architecture": architecture,
        "objective": objective,
    }
    model = fit(corpus, plan_of(corpus.vocabulary, **settings, lookahead=0))
    assert evaluate(model, corpus, parts=["test"])["mrr_10"].value > 0.85
    measures = analyse(model, corpus).measures["all"]
    assert measures["corrected"]["perplexity"] < 2 < measures["baseline"]["perplexity"]


def test_the_sampled_softmax_gives_true_probabilities(tmp_path):
    random, chances = np.random.default_rng(0), 1 / np.arange(1, 2001)
    seconds = random.choice(2000, 15_000, p=chances / chances.sum())
    file = write_sessions(tmp_path / "e.csv", [["first", item] for item in seconds])
    settings = SMALL | {"negatives": 16, "weight_decay": 0, "holdout": 0, "min_count": 1}
    learnt = w2v.train(file, **SESSIONS, **settings).predict("first")
    assert learnt["0"] == pytest.approx(np.mean(seconds == 0), rel=0.25)
    assert learnt.iloc[200:].sum() == pytest.approx(np.mean(seconds >= 200), rel=0.25)


def test_the_top_ten_adds_up_and_the_baselines_are_there(tmp_path):
    file = write_sessions(tmp_path / "shop.csv", shopping())
    model, corpus = trained(file, tmp_path, SESSIONS | {"holdout": 0.5}, epochs=4)
    score = evaluate(model, corpus, parts=["test"])["hit_rate_10"]
    sessions = [session[:-1] for session in corpus.held_out("test").lines() if len(session) > 1]
    promised = model.recommend_many(sessions).probability.sum() / len(sessions)
    assert promised == pytest.approx(score.value, rel=0.15)
    values = {name: baseline.value for name, baseline in score.baselines.items()}
    assert values["recently_seen"] == values["popularity"] < min(values["markov"], score.value)
    assert values["session_neighbours"] > values["popularity"]


def test_repeats_are_offered_where_the_data_has_many(tmp_path):
    pairs = np.random.default_rng(0).integers(300, size=(1200, 2))
    file = write_sessions(tmp_path / "e.csv", [[a, b, a] for a, b in pairs])
    model, corpus = trained(file, tmp_path, SESSIONS | {"holdout": 0.4}, epochs=12)
    assert model.recommend(["5", "9"], k=1)[0][0] == "5"
    assert not {"5", "9"} & {*dict(model.recommend(["5", "9"], k=300, repeats=False))}
    assert evaluate(model, corpus)["hit_rate_10"].baselines["recently_seen"].value > 0.9


def test_weights_favour_the_events_that_count(tmp_path):
    rows = [
        (n, *event) for n in range(900) for event in [("a", "v"), [("b", "v"), ("c", "p")][n % 2]]
    ]
    events = pd.DataFrame(rows, columns=["s", "i", "type"]).assign(t=0)
    columns = SESSIONS["sessions"] | {"event": "type", "weights": {"v": 1, "p": 3}}
    model = w2v.train(events, sessions=columns, **SMALL | {"epochs": 20}, holdout=0)
    assert model.predict("a")["c"] == pytest.approx(0.75, abs=0.08)


def test_a_run_that_gets_worse_goes_back_to_its_best_epoch_also_after_a_kill(
    corpus, monkeypatch, tmp_path
):
    scores, seen = iter([1, 3, 2, 2.5, 1, 9]), []

    def validate(weights):
        seen.append(weights["inputs"].copy())
        return next(scores)

    def save_and_stop(self, state, weights, save=checkpoint.Checkpoint.save):
        save(self, state, weights)
        if state.rounds_done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(RecommenderPlan, "validator", lambda *_: validate)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", True)
    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
    plan = plan_of(corpus.vocabulary, **SMALL | {"epochs": 9})
    with pytest.raises(KeyboardInterrupt):
        fit(corpus, plan, tmp_path)
    model = fit(corpus, plan, tmp_path)
    assert (model.history.validation.tolist(), model.settings.epochs) == ([1, 3, 2, 2.5, 1], 2)
    assert np.array_equal(model.vectors, seen[1])


def test_workers_train_one_together(corpus):
    model = fit(corpus, plan_of(corpus.vocabulary, **SMALL | {"epochs": 12}, workers=2))
    assert model.history.validation.iloc[-1] > 0.9


def test_the_library_refits_on_the_newest_events(shop):
    assert shop.recommend(["x"], k=1)[0][0] == "y"
    assert shop.trained_on[0].holdout == 0


def test_filters_and_unknown_sessions_are_alike_in_one_call_a_batch_and_a_service(shop):
    sessions = {"a": [4, "5", "new", None], "b": ["new"], "c": []}
    filters = {"among": [5, 6, 7, 8, "gone"], "exclude": ["6"]}
    one, unknown, _ = each = [shop.recommend(s, k=5, **filters) for s in sessions.values()]
    assert dict(one) == pytest.approx(shop.predict(4, 5)[["7", "8"]].to_dict(), rel=1e-4)
    assert (one.popular, unknown.popular) == (False, True)
    assert dict(unknown)["5"] == pytest.approx(shop.counts[shop.find(5)] / shop.counts.sum())
    table = shop.recommend_many(sessions, k=5, **filters)
    assert list(table) == ["session", "rank", "item", "probability", "popular"]
    assert table.item.tolist() == [item for ranked in each for item, _ in ranked]
    assert table.session.tolist() == list("aabbbccc")
    served = Service(shop).predict(list(sessions.values()), {"task": "predict", "k": 5} | filters)
    assert served.words.sum() == table.item.tolist()
    assert served.known.tolist() == [True, False, False]
    assert shop.recommend_many([]).empty
    events = [{"s": 1, "i": "5.0", "t": 2}, {"s": 1, "i": "4.0", "t": 1}]
    assert shop.recommend_many(events, **filters).item.tolist() == [item for item, _ in one]
    with pytest.raises(w2v.UserError, match="`among`"):
        Service(shop).predict([[4]], {"task": "predict", "among": []})
    with pytest.raises(w2v.UserError, match="DataFrame"):
        shop.recommend([4], exclude=table)


def test_rotating_saving_and_updating_keep_its_answers(shop, tmp_path):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0].astype(np.float32)
    (turned := shop.rotated(rotation)).save(tmp_path / "m")
    np.testing.assert_allclose(turned.predict(4, 5), shop.predict(4, 5), atol=1e-5)
    program = (
        "import sys, w2v; print(w2v.load('m').recommend([4, 5])[0][0], 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"6 False\n"
    more = write_sessions(tmp_path / "more.csv", [["y", "new"]] * 400)
    updated = turned.update(more, **SESSIONS, threads=1)
    assert (updated.recommend(["y"])[0][0], updated.recommend([4, 5])[0][0]) == ("new", "6")
    assert updated["5"] @ turned["5"] > 0.95 * np.sum(turned["5"] ** 2)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_word2vec_predicts_forwards(corpus, architecture):
    model = fit(corpus, plan_of(corpus.vocabulary, architecture=architecture, dim=16, threads=1))
    chances = model.predict("10")
    assert chances["11"] > 10 * chances["9"]
