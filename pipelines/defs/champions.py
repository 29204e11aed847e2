"""Keeps Dagster abreast of champions that were chosen elsewhere: in MLflow, or by a teammate."""

import dagster as dg

from pipelines.defs.names import asset_key
from pipelines.defs.project import Project
from pipelines.defs.sources import WATCH_SECONDS
from pipelines.defs.versions import record_champion, recorded_tags
from pipelines.recovery import leases
from pipelines.tracking.registry import CHAMPION, Registry
from pipelines.tracking.store import Store, explained


def champion_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(
        name="w2v_champions",
        minimum_interval_seconds=WATCH_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def watch(context: dg.SensorEvaluationContext) -> None:
        """Notes another champion, so that what follows it shows as stale. It starts no run."""
        running = {lease.corpus for lease in leases(project.workspace) if lease.is_alive}
        for name in (spec.name for spec in project.load() if spec.name not in running):
            if recorded_tags(context.instance, asset_key(name, "champion")):
                with explained():
                    number = Registry(Store(project.workspace), name).aliases().get(CHAMPION)
                if number:
                    record_champion(context.instance, name, number)

    return watch
