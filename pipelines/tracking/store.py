"""The connection to MLflow, which takes a second to import, and so is imported on first use."""

import json
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pipelines.tracking.environment import (
    MLFLOW_ENVIRONMENT,
    local_database,
    remote_uri,
    ui_address,
)
from pipelines.workspace.folder import Workspace
from w2v.errors import TemporaryError
from w2v.io.addresses import redact
from w2v.io.files import replacing, write_json

os.environ.update(MLFLOW_ENVIRONMENT | dict(os.environ))  # MLflow reads these as it is imported
logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each retry

CORPUS_TAG = "w2v.corpus"  # of an experiment
SILENT_SECONDS = 30  # for which a server that did not answer is not asked again
_TRAINING_VIEW = "workflowType=machine_learning"  # and not the one for traces
_TABLES_TAG = "mlflow.loggedArtifacts"

_silent: dict[str, tuple[float, str]] = {}  # when a server last did not answer, and the message


@contextmanager
def explained() -> Iterator[None]:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or "the workspace"
    if uri in _silent and time.monotonic() - _silent[uri][0] < SILENT_SECONDS:
        raise TemporaryError(_silent[uri][1])
    try:
        yield
    except Exception as error:
        from mlflow.exceptions import MlflowException
        from requests import RequestException

        if not isinstance(error, MlflowException | RequestException):
            raise
        text, cure = redact(str(error), uri), "Check that it is reachable and has space"
        cause = text[:300]
        if silent := "timed out" in text or "timeout" in text.lower():
            cause = "it does not answer"
        elif "Connection refused" in text or "Failed to resolve" in text:
            cause = "it cannot be reached"
        elif "413 " in text:
            cause, cure = "it refused an upload as too large", "Raise the limit of its proxy"
        elif "Invalid Host header" in text:
            cause, cure = "it refuses this host name", "Start it with the name in --allowed-hosts"
        message = f"MLflow at {redact(uri)} failed: {cause}. {cure}, then run again."
        message += " Finished work is kept."
        if silent:
            _silent[uri] = time.monotonic(), message
        raise TemporaryError(message) from None


def _connect(uri: str) -> Any:
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    return MlflowClient(uri, uri)


def _create_database(file: Path) -> None:
    _connect(f"sqlite:///{file}").search_experiments()


class Store:
    """It connects when it is first used."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.artifacts = workspace, workspace / "mlflow" / "artifacts"
        self.remote = remote_uri(workspace)

    @cached_property
    def uri(self) -> str:
        if self.remote:
            return self.remote
        database = local_database(self.workspace)
        with self.workspace.lock("stores"):
            if not database.exists():
                with replacing(database) as draft:  # a half-made one would never open again
                    _create_database(draft)
        return f"sqlite:///{database}"

    @cached_property
    def client(self) -> Any:
        return _connect(self.uri)

    def corpora(self) -> list[str]:
        """Those of every workspace that logs here."""
        found = self.client.search_experiments(filter_string=f"tags.`{CORPUS_TAG}` = 'true'")
        return sorted(experiment.name for experiment in found)

    def experiment_id(self, corpus: str) -> str:
        client = self.client
        with self.workspace.lock("stores"):
            experiment = client.get_experiment_by_name(corpus)
            if experiment is None:
                location = None if self.remote else (self.artifacts / corpus).as_uri()
                tags = {"mlflow.experimentKind": "custom_model_development", CORPUS_TAG: "true"}
                return str(client.create_experiment(corpus, location, tags))
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            return str(experiment.experiment_id)

    def address(self, page: str) -> str:
        return f"{ui_address(self.workspace)}/#/{page}{'&' if '?' in page else '?'}{_TRAINING_VIEW}"

    def run_address(self, run_id: str, tab: str = "") -> str:
        experiment = self.client.get_run(run_id).info.experiment_id
        return self.address(f"experiments/{experiment}/runs/{run_id}{tab}")

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, str] | None = None,
        step: int = 0,
        model_id: str | None = None,
    ) -> None:
        """Metrics with a `model_id` also show beside that logged model."""
        from mlflow.entities import Metric, Param, RunTag

        now = int(1000 * time.time())
        self.client.log_batch(
            run_id,
            [Metric(name, value, now, step, model_id) for name, value in (metrics or {}).items()],
            [Param(name, redact(str(value))[:6000]) for name, value in (params or {}).items()],
            [RunTag(name, value[:5000]) for name, value in (tags or {}).items()],
        )

    def log_epochs(self, run_id: str, epochs: list[dict[str, float]]) -> None:
        """The last of them has just ended, and each of the others when the next one began."""
        from mlflow.entities import Metric

        ended, points = time.time(), []
        for epoch in reversed(epochs):
            for name in epoch.keys() & {"loss", "words_per_second", "validation"}:
                points.append(Metric(name, epoch[name], int(1000 * ended), int(epoch["epoch"])))
            ended -= epoch["seconds"]
        self.client.log_batch(run_id, points)

    def log_dataset(self, run_id: str, name: str, digest: str, source: str) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        dataset = Dataset(name, digest, "local", json.dumps({"uri": source}))
        context = InputTag("mlflow.data.context", "training")
        with self.workspace.lock("datasets"):  # MLflow fails if two runs add the same one at once
            self.client.log_inputs(run_id, [DatasetInput(dataset, [context])])

    def log_table(self, run_id: str, name: str, rows: list[dict[str, Any]]) -> None:
        """As `mlflow.log_table` would, but replacing an earlier table and not adding to it."""
        columns = list(dict.fromkeys(column for row in rows for column in row))
        table = {"columns": columns, "data": [list(map(row.get, columns)) for row in rows]}
        with tempfile.TemporaryDirectory() as scratch:
            write_json(file := Path(scratch, f"{name}.json"), table)
            self.artifacts_of(run_id).log_artifact(str(file), "tables")
        listed = json.loads(self.client.get_run(run_id).data.tags.get(_TABLES_TAG, "[]"))
        if (own := {"path": f"tables/{name}.json", "type": "table"}) not in listed:
            self.log(run_id, tags={_TABLES_TAG: json.dumps([*listed, own])})

    def located(self, uri: str) -> str:
        from w2v_mlflow import relocated

        return relocated(uri, self.uri)

    def artifacts_at(self, uri: str) -> Any:
        """The client's own artifact methods cannot delete, and remember a place after a move."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(self.located(uri), self.uri, self.uri)

    def artifacts_of(self, run_id: str) -> Any:
        return self.artifacts_at(self.client.get_run(run_id).info.artifact_uri)
