"""Fetches a model folder from MLflow."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from w2v.errors import UserError
from w2v.io.addresses import redact

MODEL_FOLDER = "data/w2v-model"  # within a logged model


def is_registered(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).startswith(("models:/", "runs:/"))


@contextmanager
def fetched(uri: str) -> Iterator[Path]:
    """From MLflow's tracking URI if one is set, and else from the workspace."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow  # takes seconds

    database = Path(os.environ.get("W2V_HOME") or ".w2v", "mlflow", "mlflow.db").expanduser()
    if not mlflow.is_tracking_uri_set() and not database.exists():
        raise UserError(f"There is no workspace here to load {uri} from. Set MLFLOW_TRACKING_URI.")
    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    store = before or f"sqlite:///{database.absolute()}"
    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        try:
            mlflow.set_tracking_uri(store)
            folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch))
        except mlflow.MlflowException as error:
            cause = redact(str(error), store)[:300]
            raise UserError(f"Cannot load {uri} from {redact(store)}: {cause}") from None
        finally:
            if before is None:
                mlflow.set_tracking_uri(None)
        yield folder / MODEL_FOLDER
