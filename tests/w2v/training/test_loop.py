import os
import subprocess
import sys

import numpy as np
import pytest

import w2v
from tests.corpora import cluster_purity, plan_of, planted_lines
from w2v import defaults
from w2v.data.ids import BREAK
from w2v.data.vocabulary import Vocabulary
from w2v.engines.numba.engine import NumbaEngine
from w2v.sampling.schedule import Schedule
from w2v.training import checkpoint

SETTINGS = {"dim": 16, "epochs": 5, "subsample": 0, "threads": 1}


@pytest.mark.parametrize("workers", [1, 3])
def test_each_token_is_trained_once_an_epoch_in_a_new_order(workers):
    ids = np.arange(50_000, dtype=np.int32)
    ids[[49_990, 49_993, 49_996, -1]] = BREAK  # one long line and three short ones
    plan = plan_of(Vocabulary(["a", "b"], np.array([2, 1])), epochs=2, workers=workers)
    schedules = [Schedule(plan, ids, 3000, 2, rank) for rank in range(workers)]
    epochs = [
        np.concatenate([s.gather(p) for r in rounds for s in schedules for p in s.portions(r)])
        for rounds in np.split(np.arange(schedules[0].rounds), 2)
    ]
    for seen in epochs:
        assert np.array_equal(np.sort(seen[seen != BREAK]), ids[ids != BREAK])
    assert not np.array_equal(*epochs)


@pytest.mark.parametrize("window", [1, 5, 20])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_tiles_hold_as_many_pairs_as_the_windows_and_subsampling_give(window, architecture):
    vocabulary = Vocabulary(["a", "b"], np.array([50_000, 50_000]))
    plan = plan_of(
        vocabulary, window=window, architecture=architecture, subsample=0.05, dim=4, engine="numba"
    )
    engine = NumbaEngine(plan, plan.initial_weights())
    ids = np.array([0, 1] * 50_000 + [BREAK], np.int32)
    first, second = (engine.train(ids, (0.0, 0.0), seed)[1] for seed in (1, 2))
    assert first == pytest.approx(100_000 * (0.1**0.5 + 0.1) * plan.pairs_per_window, rel=0.03)
    assert first != second


def test_the_mean_loss_does_not_depend_on_the_threads():
    one, four = (w2v.train(planted_lines(8000), **SETTINGS | {"threads": n}) for n in (1, 4))
    np.testing.assert_allclose(one.history.loss, four.history.loss, rtol=0.03)
    assert list(one.history) == ["epoch", "loss", "seconds", "words_per_second"]


def test_a_seed_gives_the_same_bits_in_another_process(model, tmp_path):
    program = (
        "import w2v; from tests.corpora import planted_lines;"
        f"w2v.train(planted_lines(), **{SETTINGS}).save({str(tmp_path)!r})"
    )
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    assert np.array_equal(w2v.load(tmp_path).vectors, model.vectors)
    assert not np.array_equal(w2v.train(planted_lines(), seed=2, **SETTINGS).vectors, model.vectors)


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """A folder with the checkpoint of a run that was stopped after two epochs."""
    save = checkpoint.Checkpoint.save

    def save_and_stop(self, state, weights):
        save(self, state, weights)
        if state.rounds_done == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint.Checkpoint, "is_due", True)
        patch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            w2v.train(planted_lines(), checkpoints=tmp_path, **SETTINGS)
    return tmp_path


def test_a_resumed_run_equals_an_unbroken_one(model, interrupted, caplog):
    caplog.set_level("INFO", "w2v")
    resumed = w2v.train(planted_lines(), checkpoints=interrupted, **SETTINGS)
    assert "in epoch 3" in caplog.text
    assert np.array_equal(resumed.vectors, model.vectors)
    assert resumed.history.loss.equals(model.history.loss)
    assert not any(interrupted.iterdir())


def test_a_damaged_checkpoint_is_passed_over(model, interrupted):
    [file] = interrupted.iterdir()
    file.write_bytes(file.read_bytes()[:2000] + bytes(50) + file.read_bytes()[2050:])
    resumed = w2v.train(planted_lines(), checkpoints=interrupted, **SETTINGS)
    assert np.array_equal(resumed.vectors, model.vectors)


@pytest.mark.parametrize("subwords", [False, True])
def test_a_warm_start_keeps_old_words_and_adds_new_ones(model, tmp_path, subwords):
    model.save(tmp_path)
    lines, settings = (
        planted_lines(clusters=7),
        SETTINGS | {"warm_start": tmp_path, "subwords": subwords},
    )
    still = w2v.train(lines, **settings | {"learning_rate": 1e-7})
    new, old = (each.weights["inputs"][each.find("c0w0")] for each in (still, model))
    np.testing.assert_allclose(new, old, atol=1e-3)
    assert cluster_purity(grown := w2v.train(lines, **settings)) == 1
    assert "c6w0" in grown
    with pytest.raises(w2v.UserError, match="16 dimensions"):
        w2v.train(lines, warm_start=tmp_path, dim=8)


def test_defaults_follow_the_size_of_the_corpus():
    small = w2v.train(planted_lines(1250))  # ten thousand tokens
    assert np.exp(small.predictor.log_keep).min() > 0.9
    assert cluster_purity(small) == 1
    assert defaults.epochs(10**9) <= 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dimm": 3}, "Did you mean `dim`"),
        ({"device": "gpu"}, "Choose from: auto, cpu, cuda"),
        ({"dim": 0}, "`dim` cannot be 0"),
        ({"learning_rate": float("nan")}, "`learning_rate` cannot be nan"),
        ({"objective": "hierarchical_softmax", "negatives": 5}, "`negatives` has no effect"),
        ({"margin": 1}, "`margin` has no effect"),
        ({"noise": "log_uniform", "noise_exponent": 1}, "`noise_exponent` has no effect"),
        ({"architecture": "nnlm", "objective": "hinge"}, "needs probabilities"),
        ({"min_count": 100}, "Lower `min_count`"),
        ({"subsample": 1e-30}, "Raise `subsample`"),
        ({"encoding": "cp1252"}, "no effect on token lists"),
    ],
)
def test_impossible_settings_name_their_cure(settings, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.train([["a", "b"]] * 9, **settings)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "empty"),
        ([["a"] * 99], "only one word"),
        ([["a"], ["b"]] * 9, "No line has two words"),
        (["a b c"], "lists of tokens"),
        ([[1, 2]], "no string"),
    ],
)
def test_sources_with_nothing_to_learn_are_refused(lines, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.train(lines)
