"""Models as MLflow logs them: pyfuncs that carry the library's source, and no pickle."""

import io
import os
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import w2v
from pipelines.tracking.store import Store
from w2v.data.vocabulary import Lexicon
from w2v.io.files import read_json
from w2v.io.registry import MODEL_FOLDER

TRAINED, SERVED = "model", "served"  # a run's model as it was scored, and as it was registered
UPLOAD_BYTES_PER_SECOND = 2e6  # at the slowest, from a server to its own store
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_LOADER = Path(__file__).with_name("w2v_loader.py")

DESCRIPTION = "mlflow.note.content"  # the tag that MLflow shows as one, in Markdown
_HOW_TO_LOAD = """With `MLFLOW_TRACKING_URI` set to this server's address:

```python
import mlflow

model = mlflow.pyfunc.load_model("{uri}")
model.predict(model.input_example, {{"task": "similar", "k": 3}})
```

Any list of texts will do. With w2v installed, `w2v.load("{uri}")` gives the whole model.
"""

_saving = threading.Lock()  # saving a model changes the state of the whole process


def how_to_load(uri: str) -> str:
    return _HOW_TO_LOAD.format(uri=uri)


def log_model(store: Store, run_id: str, folder: Path, name: str) -> Any:
    """Returns MLflow's record of it. It is ready only once all its files are stored."""
    from mlflow.entities import LoggedModelOutput

    size = sum(file.stat().st_size for file in folder.iterdir())
    if not store.remote:
        store.workspace.require_space(size)
    client, run = store.client, store.client.get_run(run_id)
    logged = client.create_logged_model(
        run.info.experiment_id, name, run_id, params=run.data.params, model_type="w2v"
    )
    with _saving, tempfile.TemporaryDirectory() as scratch, _patience(size):
        _save(folder, Path(scratch), run_id, logged.model_id)
        store.artifacts_at(logged.artifact_location).log_artifacts(f"{scratch}/pyfunc")
    client.set_logged_model_tags(logged.model_id, {DESCRIPTION: how_to_load(logged.model_uri)})
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
    return client.finalize_logged_model(logged.model_id, "READY")


def logged_models(store: Store, run_id: str) -> list[Any]:
    experiment = store.client.get_run(run_id).info.experiment_id
    return list(store.client.search_logged_models([experiment], f"source_run_id = '{run_id}'"))


def trained_model(store: Store, run_id: str) -> Any:
    return next((each for each in logged_models(store, run_id) if each.name == TRAINED), None)


def remove_models(store: Store, run_id: str) -> None:
    for logged in logged_models(store, run_id):
        store.artifacts_at(logged.artifact_location).delete_artifacts()
        store.client.delete_logged_model(logged.model_id)
    for path in ("model", "champions"):  # where format version 1 has them
        store.artifacts_of(run_id).delete_artifacts(path)


@contextmanager
def _patience(size: int) -> Iterator[None]:
    """A server is silent while it passes a large upload on."""
    usual = os.environ[_TIMEOUT]
    os.environ[_TIMEOUT] = str(max(int(usual), int(size / UPLOAD_BYTES_PER_SECOND)))
    try:
        yield
    finally:
        os.environ[_TIMEOUT] = usual


def _save(folder: Path, scratch: Path, run_id: str, model_id: str) -> None:
    from mlflow.models import Model
    from mlflow.pyfunc import save_model

    from w2v.serving import REQUIREMENTS  # loads pandas

    (staged := scratch / Path(MODEL_FOLDER).name).symlink_to(folder)
    (archive := scratch / "w2v.zip").write_bytes(_archive_of_w2v())
    with warnings.catch_warnings(action="ignore"):
        save_model(
            scratch / "pyfunc",
            loader_module=_LOADER.stem,
            data_path=str(staged),
            code_paths=[str(_LOADER), str(archive)],
            mlflow_model=Model(run_id=run_id, model_id=model_id),
            signature=_signature(Lexicon.model_validate(read_json(folder / "lexicon.json"))),
            input_example=read_json(folder / "words.json")[:2],
            pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow", *REQUIREMENTS)],
        )


@cache
def _archive_of_w2v() -> bytes:
    """One file, since a server takes a request for each."""
    package, archive = Path(w2v.__file__).parent, io.BytesIO()
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for file in package.rglob("*.py"):
            zipped.write(file, file.relative_to(package.parent))
    return archive.getvalue()


def _signature(lexicon: Lexicon) -> Any:
    """It has no inputs: MLflow would then take either a list or a column `text`, but not both."""
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import Array

    from w2v.serving import default_params

    answers = [
        ColSpec("boolean", "known"),
        ColSpec(Array(DataType.double), "vector"),
        ColSpec(Array(DataType.string), "words"),
        ColSpec(Array(DataType.double), "scores"),
    ]
    answers += [ColSpec(Array(DataType.string), "labels")] * bool(lexicon.labels)
    types = {int: "long", bool: "boolean"}
    params = [
        ParamSpec(
            name, types.get(type(value), "string"), value, (-1,) if type(value) is list else None
        )
        for name, value in default_params(lexicon).items()
    ]
    return ModelSignature(None, Schema(answers), ParamSchema(params))
