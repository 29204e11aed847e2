import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import w2v
from tests.corpora import plan_of
from tests.w2v.engines.engines import CUDA, TRITON, needs_cuda, needs_triton
from w2v.data.vocabulary import Vocabulary
from w2v.engines import choice
from w2v.engines.choice import choose_engine
from w2v.engines.torch import devices


def chosen(words=10, count=100, **settings):
    vocabulary = Vocabulary([str(n) for n in range(words)], np.full(words, count))
    return choose_engine(plan_of(vocabulary, **settings)).settings


def test_a_small_job_stays_on_the_tuned_cpu_engine():
    assert (chosen().engine, chosen().device) == ("numba", "cpu")


@pytest.mark.parametrize("settings", [{"objective": "softmax"}, {"architecture": "nnlm"}])
def test_what_only_torch_can_do_goes_to_torch(settings):
    assert chosen(**settings).engine == "torch"
    with pytest.raises(w2v.UserError, match="numba engine cannot honour"):
        chosen(engine="numba", **settings)


def test_the_batch_follows_the_corpus():
    small, large = (chosen(1000, n, engine="torch", epochs=5, subsample=0) for n in (10, 9000))
    assert (small.batch_size, large.batch_size) == (16, 4096)


def test_a_missing_device_is_refused():
    with pytest.raises(w2v.UserError, match=r"cuda.*device: auto"):
        chosen(device=f"cuda:{torch.cuda.device_count()}")


def test_matrices_larger_than_memory_are_refused():
    with pytest.raises(w2v.UserError, match=r"GB of memory.*Lower `dim`"):
        chosen(words=100_000, dim=65_536, subwords=True, workers=64)


def test_a_full_softmax_that_would_not_finish_gives_an_estimate():
    with pytest.raises(w2v.UserError, match=r"about [\d,.e+]+ hours.*sampled_softmax"):
        chosen(100_000, 100_000, objective="softmax", batch_size=16, max_hours=1e-9)


LARGE = {"words": 1000, "count": 10**6, "subsample": 0, "threads": 2}  # minutes on the CPU


@pytest.fixture
def old_card(monkeypatch):
    """A card that torch counts, and then has no code for."""
    ones = torch.ones

    def refusing(*shape, device=None):
        if device.type == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nMuch advice follows.")
        return ones(*shape, device=device)

    monkeypatch.setattr(choice, "_accelerators", lambda: ["cuda"])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", refusing)
    monkeypatch.setenv("TRITON_INTERPRET", "0")


@pytest.mark.parametrize(
    ("asked", "engine"),
    [({}, "numba"), ({"engine": "torch"}, "torch"), ({"architecture": "nnlm"}, "torch")],
)
def test_a_card_that_torch_cannot_use_gives_way_to_the_cpu(old_card, caplog, asked, engine):
    settings = chosen(**asked, **LARGE)
    assert (settings.engine, settings.device) == (engine, "cpu")
    [line] = caplog.messages
    assert "no kernel image is available. Check that" in line
    assert devices.card_or_cpu() == "cpu"


@pytest.mark.parametrize("settings", [{"device": "cuda"}, {"engine": "triton", "device": "cuda"}])
def test_such_a_card_is_an_error_when_it_was_asked_for(old_card, settings):
    with pytest.raises(w2v.UserError, match="no kernel image"):
        chosen(**settings)


def test_a_card_is_not_tried_for_a_job_that_the_cpu_would_finish_first(old_card, caplog):
    assert chosen(**LARGE | {"count": 1000, "epochs": 5}).engine == "numba"
    assert caplog.messages == []


@pytest.fixture
def card(monkeypatch):
    """A real card, or else the CPU in its place, with Triton's interpreter."""
    if not CUDA:
        checked = choice._checked
        monkeypatch.setattr(choice, "_accelerators", lambda: ["cuda"])
        monkeypatch.setattr(
            choice, "_checked", lambda plan, engine, _: checked(plan, engine, "cpu")
        )


@needs_triton
def test_triton_is_the_default_on_a_card(card, caplog):
    assert chosen(**LARGE).engine == "triton"
    assert chosen(**LARGE, negatives=129).engine == "torch"
    assert caplog.messages == []


def test_the_interpreter_is_never_chosen_in_place_of_a_card(old_card, monkeypatch, caplog):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert chosen(**LARGE).engine == "numba"
    assert "TRITON_INTERPRET is set" in caplog.text


def test_a_batch_is_whole_tiles_and_one_that_is_most_of_the_run_is_called_out(caplog):
    assert chosen(batch_size=17).batch_size == 32
    assert caplog.messages == []
    chosen(batch_size=10_000)
    assert "`batch_size` leaves too few steps" in caplog.text


def wrong_rate(engine, tiles, rates, train_tiles):
    return train_tiles(engine, tiles, (1.05 * rates[0], 1.05 * rates[1]))


def too_large(*_):
    from triton import OutOfResources

    raise OutOfResources(70_000, 65_536, "shared memory")


@needs_triton
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(wrong_rate, "differ from the reference by 5"), (too_large, "shared memory")],
)
def test_a_kernel_that_fails_its_check_is_never_used(card, monkeypatch, caplog, fault, cause):
    kind = choice.engine_class("triton")
    train_tiles = kind.train_tiles
    monkeypatch.setattr(kind, "train_tiles", lambda *arguments: fault(*arguments, train_tiles))
    assert chosen(**LARGE).engine == "torch"
    [line] = caplog.messages
    assert cause in line
    with pytest.raises(w2v.UserError, match=cause):
        chosen(**TRITON)


@needs_cuda
def test_a_model_searches_on_the_card_that_trained_it():
    assert w2v.train([["a", "b"]] * 9, subsample=0, device="cuda").card == "cuda"


@pytest.mark.slow
def test_it_trains_where_compiled_code_cannot_be_kept(tmp_path):
    (tmp_path / "file").touch()  # nobody can make a folder in a file, not even root
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
    }
    program = (
        "import w2v.models.links.distances; print(w2v.train([['a', 'b']] * 9, subsample=0).words)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | nowhere)
    assert output.strip() == b"['a', 'b']"


def test_training_loads_neither_torch_nor_the_pipeline():
    program = (
        "import sys, w2v; w2v.train([['a', 'b']] * 9, subsample=0).similar('a');"
        "print({'torch', 'dagster', 'mlflow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
