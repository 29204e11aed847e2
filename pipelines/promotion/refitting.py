"""Where held-out examples would be missed, a winner is trained again on all before it is served."""

from contextlib import suppress

from pipelines.promotion.references import model_folder
from pipelines.tracking.registry import Registry
from pipelines.workspace.cache import Entry
from pipelines.workspace.results import VariantResult
from w2v.data.corpus import Prepared
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.models.fitting import refit
from w2v.models.loading import read_checked_model
from w2v.training.progress import Watcher


def model_to_serve(
    registry: Registry, result: VariantResult, watch: Watcher = lambda status: None
) -> Model:
    """A refitted model has the winner's settings, and the correction that validation gave it."""
    workspace = registry.store.workspace
    winner = read_checked_model(folder := model_folder(result, workspace))
    if result.tokens is None:
        return winner
    if not (tokens := Entry(workspace, result.tokens)).is_whole:
        raise UserError(f"The data of {result.reference} is damaged or gone. Repeat its `w2v run`.")
    settings, prepared = winner.settings, Prepared(tokens.folder)
    if champion := _champion_to_continue(registry, winner):
        settings = settings.changed(warm_start=champion)
    elif not prepared.lacks_some:
        return winner
    elif vars(settings).get("warm_start"):  # what it started from may be gone, but it has all of it
        settings = settings.changed(warm_start=str(folder))
    checkpoints, title = Entry(workspace, result.model).checkpoints, f"{result.variant} on all data"
    return refit(winner, settings, prepared, result.min_count, checkpoints, title, watch)


def _champion_to_continue(registry: Registry, winner: Model) -> str | None:
    """Only the served model starts from it, so that variants are still compared from scratch."""
    if winner.kind.continues and (folder := registry.champion_folder()):
        with suppress(UserError):  # a person may be replacing a damaged one
            champion = read_checked_model(folder)
            if winner.can_start_from(champion) and set(winner.words) & set(champion.words):
                return str(folder)
    return None
