"""MLflow: the store, its runs, and its model registry."""
