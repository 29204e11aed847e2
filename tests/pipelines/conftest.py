import contextlib
import importlib
import io
import json
import shutil
import sys
from functools import lru_cache, partial
from pathlib import Path
from unittest.mock import patch

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from sqlalchemy import NullPool, create_engine

import w2v
from pipelines.cli.main import main
from pipelines.defs.build import project_definitions
from pipelines.defs.names import asset_key
from pipelines.tracking import store
from pipelines.tracking.registry import Registry
from pipelines.tracking.runs import search_runs
from pipelines.tracking.store import Store
from pipelines.workspace import folder as workspace_folder
from pipelines.workspace.folder import Workspace
from tests.corpora import planted_lines, write_lines

PROJECT = """
corpora:
  toy:
    source: data
    benchmarks: pairs.csv
    schedule: "* * * * *"
    keep: 1
    holdout: 0.1
    dim: 16
    epochs: 3
    threads: 1
variants:
  sgns: {}
"""


def short_name(key):
    """`sgns/model`, for toy/sgns/model_sgns."""
    return "/".join(key.path[1:]).removesuffix(f"_{key.path[1]}")


class Project:
    """A user's folder, and the command line run in it."""

    def __init__(self, folder):
        self.folder, self.workspace = folder, Workspace(folder / ".w2v")

    def w2v(self, *arguments, status=0):
        output = io.StringIO()
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(io.StringIO() if "--json" in arguments else output),
            patch.object(sys, "argv", ["w2v", *map(str, arguments)]),
            pytest.raises(SystemExit) as exit,
        ):
            main()
        assert exit.value.code == status, output.getvalue()
        assert "Traceback" not in output.getvalue()
        return output.getvalue()

    def run(self, *arguments):
        return json.loads(self.w2v("run", "--json", *arguments))

    def edit(self, old, new):
        file = self.folder / "w2v.yaml"
        file.write_text(file.read_text().replace(old, new))

    def add_data(self, seed, **options):
        """Each later file brings a new cluster, so that a model of it is truly better."""
        lines = planted_lines(seed=seed, **{"clusters": 6 + seed} | options)
        write_lines(self.folder / "data" / f"{seed}.txt", lines)

    @property
    def registry(self):
        return Registry(Store(self.workspace), "toy")

    @property
    def definitions(self):
        return project_definitions(self.folder / "w2v.yaml")

    def materialize(self, *paths, config=None, definitions=None, tags=None):
        """As Dagster's graph does, for assets such as `sgns/model`; by default, all of them."""
        definitions = definitions or self.definitions
        selection = [asset_key("toy", *path.split("/")) for path in paths] or None
        overrides = {"resources": {"toy_variants": {"config": config or {}}}}
        with self.workspace.dagster() as instance:
            return definitions.resolve_job_def("train_toy").execute_in_process(
                overrides | {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                instance,
                asset_selection=selection,
                raise_on_error=False,
                tags=tags,
            )

    def tick(self):
        """Runs what the schedule asks for. Gives whether that succeeded, or the reason to skip."""
        definitions = self.definitions
        schedule = definitions.resolve_schedule_def("train_toy_schedule")
        with self.workspace.dagster() as instance:
            repository = definitions.get_repository_def()
            tick = schedule.evaluate_tick(
                dg.build_schedule_context(instance, repository_def=repository)
            )
        if not tick.run_requests:
            return tick.skip_message
        return self.materialize(definitions=definitions, tags=tick.run_requests[0].tags).success

    def stale(self):
        """The assets that the UI shows as stale or missing, once the sensor has looked."""
        definitions = self.definitions
        graph = definitions.resolve_asset_graph()
        with self.workspace.dagster() as instance:
            sensor = definitions.resolve_sensor_def("w2v_sources")
            for event in sensor(dg.build_sensor_context(instance)).asset_events:
                instance.report_runless_asset_event(event)
            definitions.resolve_sensor_def("w2v_champions")(dg.build_sensor_context(instance))
            statuses = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
            keys = graph.materializable_asset_keys
            return {short_name(k) for k in keys if statuses.get_status(k).name != "FRESH"}

    def champion(self):
        return w2v.load(self.registry.champion_folder())

    def mlflow_runs(self):
        return list(search_runs(Store(self.workspace), ""))

    def dagster_runs(self):
        with self.workspace.dagster() as instance:
            return instance.get_runs()


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A project that has been run once. Tests that change anything take a copy."""
    project = Project(tmp_path_factory.mktemp("original"))
    (project.folder / "w2v.yaml").write_text(PROJECT)
    pairs = [f"c0w{n},c{n % 2}w9,{1 - n % 2}\n" for n in range(9)]
    (project.folder / "pairs.csv").write_text("".join(pairs))
    project.add_data(0)
    [project.first] = project.run()
    return project


@pytest.fixture(autouse=True, scope="session")
def reused_engines():
    """Dagster makes an engine, and so compiles its SQL again, for each event. None stays open."""
    make = lru_cache(16)(
        lambda url: create_engine(url, poolclass=NullPool, connect_args={"timeout": 30})
    )
    with patch.object(sqlite_event_log, "create_engine", lambda url, **_: make(url)):
        yield


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("pipelines.project.inputs.SETTLING_SECONDS", 0)


@pytest.fixture(scope="session")
def empty_stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    store._create_database(folder / "mlflow.db")
    workspace_folder._create_dagster_home(folder / "dagster")
    return folder


@pytest.fixture
def abridged(monkeypatch, empty_stores):
    """Plots, noise words and new stores take most of a tiny run. The original project has all."""
    monkeypatch.setattr(store, "_create_database", partial(shutil.copy, empty_stores / "mlflow.db"))
    copy_home = partial(shutil.copytree, empty_stores / "dagster")
    monkeypatch.setattr(workspace_folder, "_create_dagster_home", copy_home)
    monkeypatch.setattr("evaluation.calibration.analysis.NEGATIVES", 3)
    for module in ("corpus", "model", "scores"):
        monkeypatch.setattr(f"pipelines.stages.{module}.draw", lambda *_: None)


@pytest.fixture
def own_modules(monkeypatch):
    """Gives a function that forgets a project's modules, as a new process would."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        importlib.invalidate_caches()
        for name in [name for name in sys.modules if name.startswith("my_")]:
            del sys.modules[name]

    yield forget
    forget()


@pytest.fixture
def project(original, tmp_path, abridged):
    return Project(Path(shutil.copytree(original.folder, tmp_path / "copy")))


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)
