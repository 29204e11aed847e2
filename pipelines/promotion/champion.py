"""Reads the champion and replaces it."""

import logging
import tempfile
from contextlib import AbstractContextManager, suppress
from datetime import date
from pathlib import Path

from evaluation.drift import Drift, drift
from evaluation.soundness import same_space
from pipelines.promotion.refitting import model_to_serve
from pipelines.tracking.registry import PREVIOUS, Registry, Version
from pipelines.tracking.runs import VERDICT, Runs
from pipelines.tracking.table import mark_champion
from pipelines.workspace.results import VariantResult
from w2v.errors import TemporaryError, UserError
from w2v.models.base import Model
from w2v.models.loading import read_checked_model, read_model
from w2v.vectors.alignment import align

log = logging.getLogger("w2v.pipeline")


def deciding(registry: Registry) -> AbstractContextManager[None]:
    """Held by whoever may change the champion."""
    name = registry.name
    return registry.store.workspace.lock(f"champion-{name}", f"the champion of {name}")


def read_version(registry: Registry, version: Version) -> Model:
    try:
        return read_checked_model(registry.folder(version))
    except TemporaryError:
        raise
    except UserError:
        raise UserError(
            f"Version {version.number} of `{registry.name}` cannot be read: it is damaged, or not "
            f"from w2v. Register a whole model in its place with `w2v promote {registry.name}`."
        ) from None


def replace_champion(
    registry: Registry, model: Model, result: VariantResult, reason: str, by_hand: bool = False
) -> tuple[str, Drift | None]:
    """The model is rotated onto the champion, so that stored vectors stay comparable."""
    outgoing, champion = registry.champion(), None
    with suppress(UserError):  # what is left of a damaged one still gives its space
        champion = read_model(registry.folder(outgoing)) if outgoing else None
    if champion and (space := same_space(model, champion)).passed:
        model = align(model, champion)
    elif champion:
        log.warning("Vectors that services have stored must be made again. %s", space.finding)
    with tempfile.TemporaryDirectory() as scratch:
        model.write(Path(scratch))
        number = registry.register(result.run_id, Path(scratch), result.key, reason)
    _move_alias(registry, registry.version(number), by_hand)
    return number, drift(champion, model) if champion else None


def _move_alias(registry: Registry, version: Version, by_hand: bool) -> None:
    """The runs' tags say what happened and when, so that they stay true."""
    outgoing, today = registry.champion(), date.today()
    registry.promote(version.number, by_hand)
    mark_champion(Runs(registry.store, registry.name), version)
    if outgoing and outgoing.run_id:
        text = f"Version {outgoing.number} was replaced by version {version.number} on {today}."
        registry.store.log(outgoing.run_id, tags={VERDICT: text})
    if version.run_id:
        text = (
            f"{'Chosen by hand' if by_hand else 'Promoted'} as version {version.number} on {today}."
        )
        registry.store.log(version.run_id, tags={VERDICT: text})


def promote(registry: Registry, result: VariantResult) -> None:
    """By a person's decision, with no comparison."""
    with deciding(registry):
        with suppress(UserError):  # this is also the way to replace one that is damaged
            if (current := registry.champion()) and current.key == result.key:
                read_version(registry, current)
                return
        model = model_to_serve(registry, result)
        replace_champion(
            registry,
            model,
            result,
            f"{result.variant} was promoted by hand, with no checks.",
            by_hand=True,
        )


def roll_back(registry: Registry, number: int | None) -> None:
    with deciding(registry):
        wanted = str(number) if number else registry.aliases().get(PREVIOUS)
        version = registry.require_version(
            wanted, f"version {number}" if number else "earlier champion"
        )
        read_version(registry, version)  # services must not be sent to a broken one
        _move_alias(registry, version, by_hand=True)
