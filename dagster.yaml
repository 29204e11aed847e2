# Copied into each new workspace, which is Dagster's home. Storage is SQLite in that folder.
telemetry:
  enabled: false

nux:
  enabled: false

# Capturing standard output would start two more processes for every asset.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

python_logs:
  managed_python_loggers: [w2v]
  python_log_level: INFO

retention:
  schedule:
    purge_after_days:
      skipped: 7
