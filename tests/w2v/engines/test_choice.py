import subprocess
import sys

import numpy as np
import pytest
import torch

import w2v
from w2v.corpus.vocabulary import Vocabulary
from w2v.engines.choice import choose_engine
from w2v.settings import Training
from w2v.training.plan import Plan


def chosen(words=10, count=100, **settings):
    vocabulary = Vocabulary([str(n) for n in range(words)], np.full(words, count))
    return choose_engine(Plan.of(vocabulary, Training(**settings))).settings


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
    with pytest.raises(w2v.UserError, match=r"about [\d,.]+ hours.*sampled_softmax"):
        chosen(100_000, 100_000, objective="softmax", batch_size=16)


def test_training_loads_neither_torch_nor_the_pipeline():
    program = (
        "import sys, w2v; w2v.train([['a', 'b']] * 9, subsample=0).similar('a');"
        "print({'torch', 'dagster', 'mlflow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
