"""Dagster assets, MLflow tracking and the command line."""
