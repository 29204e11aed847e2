"""Decides whether a model replaces the champion, and replaces it."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evaluation import soundness
from evaluation.drift import Drift, drift
from evaluation.leaderboard import Candidate, counterpart
from evaluation.metrics import Score
from evaluation.soundness import Check
from pipelines.tracking.registry import CHAMPION, MODEL_KEY, PREVIOUS, WITHDRAWN, Registry
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.models.loading import read_model
from w2v.vectors.alignment import align


class Verdict(BaseModel):
    model: str  # the cache entry that was judged
    text: str
    refused: bool = False
    version: str | None = None
    checks: list[Check] = []
    drift: Drift | None = None


def judge(
    registry: Registry,
    folder: Path,
    run_id: str,
    candidate: Candidate,
    metric: str,
    score: Callable[[Model], dict[str, Score]],
) -> Verdict:
    """Promotes the candidate if it is sound, and no worse than the champion on the test part.

    `score` rates the champion on that part.
    """
    name, key = candidate.name, folder.name
    with registry.store.workspace.lock(f"champion-{registry.name}"):
        current = registry.version(CHAMPION)
        champion = _read_champion(registry, current)
        if current and current.tags.get(MODEL_KEY) == key:
            text = _is_champion(registry, name, current.version)
            return Verdict(model=key, text=text, version=str(current.version))
        model = read_model(folder)
        checks = [
            soundness.finite(model),
            soundness.not_collapsed(model),
            soundness.beats_baseline(candidate.scores),
        ]
        if any(v.tags.get(MODEL_KEY) == key and WITHDRAWN in v.tags for v in registry.versions()):
            checks.append(Check("not_withdrawn", False, "It was replaced with `w2v promote`."))
        if champion:
            checks += [
                soundness.same_space(model, champion),
                soundness.keeps_vocabulary(model, champion),
            ]
            if all(check.passed for check in checks):
                metric = counterpart(candidate.scores, metric, validation=False)
                scores = candidate.scores[metric], score(champion).get(metric)
                checks.append(
                    soundness.no_worse(metric, *scores, soundness.split_alike(model, champion))
                )
        if reasons := [check.finding for check in checks if not check.passed]:
            stays = f"Version {current.version} stays" if current else "There is no champion yet"
            text = f"{stays}: {name} was refused. {' '.join(reasons)}"
            return Verdict(model=key, text=text, refused=True, checks=checks)
        version, changes = _replace_champion(registry, model, key, run_id, champion, by_hand=False)
    text = _is_champion(registry, name, version)
    return Verdict(model=key, text=text, version=version, checks=checks, drift=changes)


def _read_champion(registry: Registry, version: Any) -> Model | None:
    try:
        return read_model(registry.folder(version)) if version else None
    except UserError:
        raise UserError(
            f"The champion of `{registry.name}`, version {version.version}, cannot be read. "
            "Replace it with `w2v promote`."
        ) from None


def _is_champion(registry: Registry, name: str, version: str) -> str:
    return f"{name} is the champion: models:/{registry.name}@{CHAMPION}, version {version}."


def _replace_champion(
    registry: Registry, model: Model, key: str, run_id: str, champion: Model | None, by_hand: bool
) -> tuple[str, Drift | None]:
    """The model is rotated onto the champion, so that stored vectors stay comparable."""
    if (
        champion
        and model.can_rotate
        and model.dim == champion.dim
        and set(model.words) & set(champion.words)
    ):
        model = align(model, champion)
    with tempfile.TemporaryDirectory() as scratch:
        model.write(Path(scratch))
        version = registry.register(run_id, Path(scratch), {MODEL_KEY: key})
    registry.promote(version, by_hand)
    return version, drift(champion, model) if champion else None


def promote(registry: Registry, folder: Path, run_id: str) -> str:
    """By a person's decision, with no comparison. Returns the version."""
    with registry.store.workspace.lock(f"champion-{registry.name}"):
        current = registry.version(CHAMPION)
        champion = None
        with suppress(UserError):  # this is also the way to replace one that is damaged
            champion = _read_champion(registry, current)
        if champion and current.tags[MODEL_KEY] == folder.name:
            return str(current.version)
        return _replace_champion(
            registry, read_model(folder), folder.name, run_id, champion, by_hand=True
        )[0]


def roll_back(registry: Registry, version: int | None) -> str:
    with registry.store.workspace.lock(f"champion-{registry.name}"):
        versions = {str(v.version): v for v in registry.versions()}
        number = str(version) if version else registry.aliases().get(PREVIOUS)
        if number is None or number not in versions:
            wanted = f"version {version}" if version else "earlier champion"
            raise UserError(
                f"`{registry.name}` has no {wanted}. "
                f"Its versions are: {', '.join(sorted(versions, key=int)) or 'none'}."
            )
        read_model(registry.folder(versions[number]))  # services must not be sent to a broken one
        registry.promote(number, by_hand=True)
        return number
