import contextlib
import io
import json
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from pipelines.cli.main import main
from pipelines.tracking.registry import Registry
from pipelines.tracking.runs import search_runs
from pipelines.tracking.store import Store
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


@pytest.fixture
def project(original, tmp_path):
    return Project(Path(shutil.copytree(original.folder, tmp_path / "copy")))


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)
