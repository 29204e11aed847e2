"""The connection to MLflow. No other module imports it."""

import json
import logging
import os
import sqlite3
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import w2v
from pipelines.tracking.environment import (
    MLFLOW_ENVIRONMENT,
    local_database,
    remote_uri,
    ui_address,
)
from pipelines.workspace.folder import Workspace
from w2v.errors import TemporaryError
from w2v.io.addresses import redact
from w2v.io.files import replacing
from w2v.serving import DEFAULT_PARAMS, REQUIREMENTS

os.environ.update(MLFLOW_ENVIRONMENT | dict(os.environ))  # MLflow reads these as it is imported

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

logging.getLogger("mlflow").setLevel(logging.ERROR)

_TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}
_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
    "logged_models": ["artifact_location"],
}


_saving = threading.Lock()  # saving a model changes the state of the whole process


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        uri = os.environ.get("MLFLOW_TRACKING_URI") or "the workspace"
        cause = redact(str(error.message), uri)[:300]
        raise TemporaryError(
            f"MLflow at {redact(uri)} failed: {cause}. Check that it is reachable and has space, "
            "then run again. Finished work is kept."
        ) from None


class Store:
    """It connects when it is first used."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.artifacts = workspace, workspace / "mlflow" / "artifacts"
        self.remote = remote_uri(workspace)

    @cached_property
    def uri(self) -> str:
        return self.remote or f"sqlite:///{self._local_database()}"

    @cached_property
    def client(self) -> Any:
        return MlflowClient(self.uri, self.uri)

    def _local_database(self) -> Path:
        database = local_database(self.workspace)
        with self.workspace.lock("stores"):
            if not database.exists():
                from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

                with replacing(database) as draft:  # a half-made one would never open again
                    SqlAlchemyStore(f"sqlite:///{draft}", self.artifacts.as_uri()).engine.dispose()
            self._follow_move(database)
        return database

    def _follow_move(self, database: Path) -> None:
        """MLflow stores absolute paths, so a moved workspace would write to its old place."""
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
            old = connection.execute(query).fetchone()[0].removesuffix("/0")
            if old == self.artifacts.as_uri():
                return
            for table, columns in _LOCATIONS.items():
                for column in columns:
                    update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    connection.execute(update, (old, self.artifacts.as_uri()))

    def experiment_id(self, corpus: str) -> str:
        client = self.client
        with self.workspace.lock("stores"):
            experiment = client.get_experiment_by_name(corpus)
            if experiment is None:
                location = None if self.remote else (self.artifacts / corpus).as_uri()
                return str(self.client.create_experiment(corpus, location, _TRAINING_VIEW))
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment.experiment_id)
            return str(experiment.experiment_id)

    def run_address(self, run_id: str) -> str:
        experiment = self.client.get_run(run_id).info.experiment_id
        return f"{ui_address(self.workspace)}/#/experiments/{experiment}/runs/{run_id}"

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, str] | None = None,
        step: int = 0,
    ) -> None:
        now = int(1000 * time.time())
        points = [Metric(name, value, now, step) for name, value in (metrics or {}).items()]
        self.client.log_batch(
            run_id,
            points,
            [Param(name, redact(str(value))[:6000]) for name, value in (params or {}).items()],
            [RunTag(name, value[:5000]) for name, value in (tags or {}).items()],
        )

    def log_epochs(self, run_id: str, epochs: list[dict[str, float]]) -> None:
        """The last of them has just ended, and each of the others when the next one began."""
        ended, points = time.time(), []
        for epoch in reversed(epochs):
            for name in ("loss", "words_per_second"):
                points.append(Metric(name, epoch[name], int(1000 * ended), int(epoch["epoch"])))
            ended -= epoch["seconds"]
        self.client.log_batch(run_id, points)

    def log_dataset(self, run_id: str, name: str, digest: str, source: str) -> None:
        dataset = Dataset(name, digest, "local", json.dumps({"uri": source}))
        context = InputTag("mlflow.data.context", "training")
        with self.workspace.lock("datasets"):  # MLflow fails if two runs add the same one at once
            self.client.log_inputs(run_id, [DatasetInput(dataset, [context])])

    def log_model(self, run_id: str, folder: Path, path: str) -> None:
        """As a pyfunc that carries the library's source, so that it needs only public packages."""
        from mlflow.pyfunc import save_model

        with (
            _saving,
            tempfile.TemporaryDirectory() as scratch,
            warnings.catch_warnings(action="ignore"),
        ):
            staged, logged = Path(scratch, "w2v-model"), Path(scratch, "logged")
            staged.symlink_to(folder)
            requirements = [f"{name}=={version(name)}" for name in ("mlflow", *REQUIREMENTS)]
            save_model(
                logged,
                loader_module="w2v.serving",
                data_path=str(staged),
                code_paths=[str(Path(w2v.__file__).parent)],
                signature=_signature(),
                pip_requirements=requirements,
            )
            self.artifacts_of(run_id).log_artifacts(str(logged), path)

    def download(self, uri: str, path: str, folder: Path) -> Path:
        repository = get_artifact_repository(uri, self.uri, self.uri)
        return Path(repository.download_artifacts(path, str(folder)))

    def artifacts_of(self, run_id: str) -> Any:
        """The client's own artifact methods remember a run's place, even after a move."""
        return get_artifact_repository(self.client.get_run(run_id).info.artifact_uri, self.uri)


def _signature() -> Any:
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import Array

    answers = [
        ColSpec("boolean", "known"),
        ColSpec(Array(DataType.double), "vector"),
        ColSpec(Array(DataType.string), "words"),
        ColSpec(Array(DataType.double), "scores"),
    ]
    params = [
        ParamSpec("task", "string", DEFAULT_PARAMS["task"]),
        ParamSpec("k", "long", DEFAULT_PARAMS["k"]),
    ]
    return ModelSignature(Schema([ColSpec("string", "text")]), Schema(answers), ParamSchema(params))
