"""The Dagster side: assets, their checks and resource, jobs and schedules."""
