"""Where MLflow is, and how it is to behave."""

import os

from w2v.io.addresses import redact

DEFAULT_PORT = 5000
MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOG_UV_FILES": "false",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # the default waits four minutes for a dead server
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # a dozen more processes
}


def remote_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def ui_address() -> str:
    uri = remote_uri() or ""
    if uri.startswith("http"):
        return redact(uri).replace("***@", "").rstrip("/")
    return f"http://127.0.0.1:{os.environ.get('W2V_MLFLOW_PORT', DEFAULT_PORT)}"
