"""The work behind each asset, as cached stages. Nothing here knows Dagster or MLflow."""
