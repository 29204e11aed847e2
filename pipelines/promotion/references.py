"""Finds the model that a user means."""

from pathlib import Path

from pipelines.workspace.cache import is_whole
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results, VariantResult
from w2v.errors import UserError
from w2v.io.addresses import is_remote
from w2v.models.base import Model
from w2v.models.loading import load


def variant_result(reference: str | None, workspace: Workspace) -> VariantResult:
    """CORPUS/VARIANT; or the latest run's best, of CORPUS or of any."""
    results = Results(workspace)
    named = (
        reference
        if reference and "/" in reference
        else results.noted(f"best/{reference}" if reference else "best")
    )
    if result := named and results.variant(named):
        return result
    if not (known := results.references()):
        subject = (
            f"There is no model `{reference}`, and {workspace.root} holds none"
            if reference
            else f"{workspace.root} holds no model"
        )
        raise UserError(
            f"{subject}. Train one with `w2v run`, or name a model folder or vectors file."
        )
    subject = f"There is no model `{reference}`" if reference else "No run has finished"
    raise UserError(
        f"{subject}. Name a model folder, a vectors file, or one of: {', '.join(known)}."
    )


def model_folder(result: VariantResult, workspace: Workspace) -> Path:
    folder = workspace / "cache" / result.model
    if not is_whole(folder):
        raise UserError(
            f"The model {result.corpus}/{result.variant} is damaged or gone. Repeat its `w2v run`."
        )
    return folder


def open_model(reference: str | None, workspace: Workspace) -> Model:
    """A model folder or vectors file, CORPUS for its champion, or what `variant_result` takes."""
    if reference and (
        is_remote(reference) or Path(reference).is_file() or Path(reference, "model.json").exists()
    ):
        return load(reference)
    result = variant_result(reference, workspace)
    if reference != result.corpus:
        return load(model_folder(result, workspace))
    from pipelines.tracking.registry import Registry  # MLflow takes seconds to import
    from pipelines.tracking.store import Store, explained

    with explained():
        champion = Registry(Store(workspace), result.corpus).champion_folder()
    if champion is None:
        best = f"{result.corpus}/{result.variant}"
        raise UserError(
            f"`{reference}` has no champion. Use `--model {best}`, or `w2v promote {best}`."
        )
    return load(champion)
