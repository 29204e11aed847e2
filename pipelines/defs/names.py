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


def asset_key(corpus: str, *path: str) -> dg.AssetKey:
    """The graph shows only the last part of a key, so that repeats the variant, if there is one."""
    *variant, name = map(identifier, path)
    return dg.AssetKey([identifier(corpus), *variant, "_".join([name, *variant])])


def source_key(stage: Stage) -> dg.AssetKey:
    """The observable asset that stands for the user's files which the stage reads."""
    if stage.name in _SOURCES:
        return asset_key(stage.spec.name, _SOURCES[stage.name])
    return asset_key(stage.spec.name, stage.variant, "files")


def _sources(stage: Stage) -> set[dg.AssetKey]:
    own = {source_key(stage)} if stage.files else set()
    return own.union(*map(_sources, stage.parents))


def dependencies(stage: Stage) -> list[dg.AssetKey]:
    """Dagster does not pass staleness on, so each asset depends on every source before it."""
    parents = [asset_key(*parent.path) for parent in stage.parents]
    users = [dg.AssetKey.from_user_string(key) for key in stage.spec.options.deps]
    return [*(parents or users), *sorted(_sources(stage))]
