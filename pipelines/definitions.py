"""What Dagster loads: the project that W2V_PROJECT names, or ./w2v.yaml, or the sample."""

import os
from functools import partial

from pipelines.defs.build import build_definitions
from pipelines.project.file import default_target, load_project
from pipelines.workspace.folder import Workspace

_workspace = Workspace.current()
_target = os.environ.get("W2V_PROJECT", default_target())

definitions = build_definitions(_workspace, partial(load_project, _target, _workspace), [])
