import gc
import os
import sqlite3

import pytest
import sqlalchemy
import torch

import w2v
from tests.corpora import planted_lines

gc.set_threshold(100_000)  # as the command does
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported
for name in ("MLFLOW_TRACKING_URI", "W2V_HOME", "W2V_DAGSTER_HOME", "W2V_PROJECT"):
    os.environ.pop(name, None)


@sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
def _without_waiting_for_the_disk(connection, _):
    """Dagster and MLflow commit hundreds of times a run, and no test cuts the power."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(scope="session")
def model():
    """Trained on planted clusters. Tests must not change it."""
    return w2v.train(planted_lines(), dim=16, epochs=5, subsample=0, threads=1)
