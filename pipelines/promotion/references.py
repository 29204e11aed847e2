"""Finds the model that a user means."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipelines.tracking.environment import local_database, remote_uri
from pipelines.workspace.cache import Entry
from pipelines.workspace.databases import database_stamp
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results, VariantResult
from w2v.errors import UserError
from w2v.io.addresses import is_remote, redact
from w2v.io.registry import is_registered
from w2v.models.base import Model
from w2v.models.loading import load


class Champion(NamedTuple):
    corpus: str
    version: str
    variant: str
    run_id: str
    folder: str

    def beside(self, run_ids: Collection[str]) -> str:
        """Names it under a table of these runs."""
        who = self.variant + ", as another run trained it," * (self.run_id not in run_ids)
        return (
            f"{who if self.variant else 'A model from elsewhere'} is the champion: "
            f"models:/{self.corpus}@champion, version {self.version}."
        )


class Opened(NamedTuple):
    model: Model
    description: str
    corpus: str | None = None  # if it is a variant of one, and not the champion


def current_champion(workspace: Workspace, corpus: str) -> Champion | None:
    """As the registry has it.

    MLflow takes seconds to import, so its answer is reused while its database is untouched.
    """
    results = Results(workspace)
    database = local_database(workspace)
    local = not remote_uri(workspace)
    if local and not database.exists():
        return None
    stamp = database_stamp(database)
    memo = results.noted(f"champion/{corpus}") if local else None
    if memo and memo["stamp"] == stamp:
        return Champion(*memo["champion"]) if memo["champion"] else None
    from pipelines.tracking.registry import Registry
    from pipelines.tracking.store import Store, explained

    with explained():
        registry = Registry(Store(workspace), corpus)
        found = None
        if version := registry.champion():
            folder = str(registry.folder(version))
            found = Champion(corpus, version.number, version.variant, version.run_id, folder)
    if local:
        with suppress(OSError):
            results.note(f"champion/{corpus}", {"stamp": stamp, "champion": found})
    return found


def variant_result(reference: str | None, workspace: Workspace) -> VariantResult:
    """CORPUS/VARIANT; or the latest run's best, of CORPUS or of any."""
    results = Results(workspace)
    named = reference
    if "/" not in (reference or ""):
        named = results.noted(f"best/{reference}" if reference else "best")
    if named and (result := results.variant(named)):
        return result
    if not (known := results.references()):
        subject = f"There is no model `{reference}`, and " if reference else ""
        raise UserError(
            f"{subject}{workspace.root} holds no model. "
            "Train one with `w2v run`, or give --model a model folder, a vectors file, or the bare "
            "name of a corpus for its champion on a shared server."
        )
    if reference and (plain := reference.rpartition("@")[0]) in known:
        raise UserError(f"A later run has replaced `{reference}`. For its model, name `{plain}`.")
    subject = f"There is no model `{reference}`" if reference else "No run has finished"
    raise UserError(
        f"{subject}. Name a model folder, a vectors file, or one of: {', '.join(known)}."
    )


def model_folder(result: VariantResult, workspace: Workspace) -> Path:
    if not (entry := Entry(workspace, result.model)).is_whole:
        raise UserError(f"The model {result.reference} is damaged or gone. Repeat its `w2v run`.")
    return entry.folder


def open_champion(champion: Champion) -> Opened:
    try:
        model = load(champion.folder)
    except UserError:
        raise UserError(
            f"The champion of `{champion.corpus}` is damaged, or not from w2v. "
            f"Register a whole model in its place with `w2v promote {champion.corpus}`."
        ) from None
    variant = f" ({champion.variant})" if champion.variant else ""
    return Opened(model, f"the champion of {champion.corpus}, version {champion.version}{variant}")


def open_model(reference: str | None, workspace: Workspace) -> Opened:
    """A model folder or vectors file, CORPUS for its champion, or CORPUS/VARIANT.

    The default is the champion of the latest run's corpus, or without one that run's best.
    """
    if reference and (
        is_remote(reference)
        or is_registered(reference)
        or any(path.is_file() for path in (Path(reference), *Path(reference).parents))  # or within
        or Path(reference, "model.json").exists()
    ):
        return Opened(load(reference), redact(reference))
    corpus = reference or variant_result(None, workspace).corpus
    if re.fullmatch(r"[\w-]+", corpus) and (champion := current_champion(workspace, corpus)):
        return open_champion(champion)
    result = variant_result(reference, workspace)
    if reference == result.corpus:
        raise UserError(
            f"`{reference}` has no champion. "
            f"Use `--model {result.reference}`, or `w2v promote {result.reference}`."
        )
    return Opened(load(model_folder(result, workspace)), str(result), result.corpus)
