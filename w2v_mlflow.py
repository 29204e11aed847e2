"""An MLflow plugin that finds a w2v workspace's artifacts after it has been moved or copied.

MLflow stores absolute paths, and has no way to change them. This module stands apart from the
packages, since MLflow imports it in every process, and a served model brings its own `w2v`.
"""

from pathlib import Path

import mlflow
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

_ARTIFACTS = "/mlflow/artifacts/"


def relocated(uri: str, tracking_uri: str) -> str:
    """Where an artifact is now, if the tracking store is a workspace's own."""
    if not (
        tracking_uri.startswith("sqlite:///") and uri.startswith("file:") and _ARTIFACTS in uri
    ):
        return uri
    folder = Path(tracking_uri.removeprefix("sqlite:///")).absolute().parent
    if not (folder.parent / "w2v-workspace.json").exists():
        return uri
    return f"{folder.as_uri()}/artifacts/{uri.rpartition(_ARTIFACTS)[2]}"


def local_artifacts(
    artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
) -> LocalArtifactRepository:
    uri = relocated(artifact_uri, tracking_uri or mlflow.get_tracking_uri())
    return LocalArtifactRepository(uri, tracking_uri, registry_uri)
