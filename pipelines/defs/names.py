"""What a corpus's things are called in Dagster."""

import dagster as dg

from pipelines.project.spec import identifier
from pipelines.recovery import STEP_PREFIX
from pipelines.stages.base import Stage

_SOURCES = {"corpus": "source", "tokens": "reading_files", "evaluation": "benchmarks"}


def job_name(corpus: str) -> str:
    return f"train_{identifier(corpus)}"


def schedule_name(corpus: str) -> str:
    return f"{job_name(corpus)}_schedule"


def step_name(corpus: str) -> str:
    return STEP_PREFIX + identifier(corpus)


def asset_key(*path: str) -> dg.AssetKey:
    return dg.AssetKey(list(map(identifier, path)))


def group_name(key: dg.AssetKey) -> str:
    """The graph shows only the last part of a key, so each variant is a group of its own."""
    return "__".join(key.path[:-1])


def source_key(stage: Stage) -> dg.AssetKey:
    """The observable asset that stands for the user's files which the stage reads."""
    if stage.name in _SOURCES:
        return asset_key(stage.spec.name, _SOURCES[stage.name])
    return asset_key(stage.spec.name, stage.variant, "files")


def dependencies(stage: Stage) -> list[dg.AssetKey]:
    keys = [asset_key(*parent.path) for parent in stage.parents]
    own = [] if stage.parents else map(dg.AssetKey.from_user_string, stage.spec.options.deps)
    return [*keys, *([source_key(stage)] if stage.files else []), *own]
