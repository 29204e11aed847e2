"""Where MLflow is, and how it is to behave."""

import os
from pathlib import Path

from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.io.addresses import redact

DEFAULT_PORT = 5000
PORT_NOTE = "mlflow-port"  # that `w2v ui` last used
_SQLITE = "sqlite:///"
MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOG_UV_FILES": "false",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    # By default, a server that hangs is waited for a quarter of an hour.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # a dozen more processes
}


def local_database(workspace: Workspace) -> Path:
    return workspace / "mlflow" / "mlflow.db"


def remote_uri(workspace: Workspace) -> str | None:
    """MLFLOW_TRACKING_URI, unless that is the workspace's own store. A path is made absolute."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or None
    if uri and uri.startswith(_SQLITE):
        database = Path(uri.removeprefix(_SQLITE)).resolve()
        return None if database == local_database(workspace).resolve() else f"{_SQLITE}{database}"
    return uri


def ui_address(workspace: Workspace) -> str:
    uri = remote_uri(workspace) or ""
    if uri.startswith("http"):
        return redact(uri).replace("***@", "").rstrip("/")
    return f"http://127.0.0.1:{Results(workspace).noted(PORT_NOTE) or DEFAULT_PORT}"
