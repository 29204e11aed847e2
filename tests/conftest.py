import gc
import os

import pytest
import torch

import w2v
from tests.corpora import planted_lines

gc.set_threshold(100_000)  # as the command does
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported
for name in ("MLFLOW_TRACKING_URI", "W2V_HOME", "W2V_DAGSTER_HOME", "W2V_PROJECT"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def model():
    """Trained on planted clusters. Tests must not change it."""
    return w2v.train(planted_lines(), dim=16, epochs=5, subsample=0, threads=1)
