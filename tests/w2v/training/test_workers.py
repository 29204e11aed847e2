import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import w2v
from tests.corpora import cluster_purity, planted_lines, stuttering_lines
from w2v.engines.merging import merge_factors

SETTINGS = {"dim": 16, "subsample": 0, "threads": 1, "workers": 2}


def test_rare_rows_are_summed_and_frequent_ones_averaged():
    np.testing.assert_allclose(merge_factors(np.array([0, 1e6]), 4), [1, 0.25])
    assert merge_factors(np.array([30.0]), 2)[0] == pytest.approx((1 + np.exp(-1)) / 2)


def test_workers_give_the_same_bits_for_a_seed():
    first, second = (w2v.train(planted_lines(4000), epochs=3, **SETTINGS) for _ in range(2))
    assert np.array_equal(first.vectors, second.vectors)
    assert cluster_purity(first) == 1


def test_workers_halve_a_diverging_default_rate_together():
    model = w2v.train(stuttering_lines(), epochs=3, **SETTINGS)
    assert model.settings.learning_rate <= 0.025


def test_workers_can_use_the_torch_engine_and_an_odd_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "a b%20?#").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a b%20?#"))
    settings = {
        "engine": "torch",
        "objective": "nce",
        "batch_size": 64,
        "epochs": 3,
        "device": "cpu",
    }
    assert cluster_purity(w2v.train(planted_lines(), **SETTINGS, **settings)) == 1


def test_a_dead_worker_fails_the_run_and_leaves_no_process(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(
            w2v.train, planted_lines(), epochs=100_000, checkpoints=tmp_path, **SETTINGS
        )
        while not list(tmp_path.glob("checkpoint-*")) and not run.done():
            time.sleep(0.1)
        workers = [
            p
            for p in psutil.Process().children()
            if "w2v.training.distributed.replica" in p.cmdline()
        ]
        sockets = [c.laddr.ip for worker in workers for c in worker.net_connections()]
        next(worker for worker in workers if worker.cmdline()[-1] == "1").kill()
        with pytest.raises(w2v.UserError, match=r"Worker 1 failed.*SIGKILL"):
            run.result()
    assert set(sockets) <= {"127.0.0.1", "::1"}
    assert not any(worker.is_running() for worker in workers)
