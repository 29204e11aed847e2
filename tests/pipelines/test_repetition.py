import os
import subprocess
import sys
from contextlib import contextmanager

import dagster as dg
from dagster._daemon.types import DaemonHeartbeat

from pipelines.project.file import load_project
from pipelines.repetition import repeated

COMMAND = """
import sys
from pipelines.cli.main import app
app(["run"], standalone_mode=False)
assert not {"dagster", "mlflow", "numba", "torch"} & sys.modules.keys()
"""


@contextmanager
def altered(file, change):
    """Its time stays, as when a disk fails. It is put back afterwards."""
    content, stat = file.read_bytes(), file.stat()
    for each in (change(content), content):
        file.write_bytes(each)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        if each is not content:
            yield


def test_a_repeated_command_says_the_same_and_starts_no_run(project):
    in_full = project.w2v("run")
    again = subprocess.check_output([sys.executable, "-c", COMMAND], cwd=project.folder, text=True)
    assert again == in_full
    assert project.run()[0]["run_id"] == project.mlflow_runs()[0].info.run_id
    assert len(project.dagster_runs()) == 2


def test_any_change_gives_a_whole_run(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def is_repeated(**overrides):
        return bool(
            repeated(project.workspace, load_project("w2v.yaml", project.workspace, overrides))
        )

    [result], root = project.run(), project.workspace.root
    served = project.registry.champion_folder() / "inputs.npy"
    for file, change in [
        (project.folder / "w2v.yaml", lambda text: text.replace(b"dim: 16", b"dim: 24")),
        (served, lambda data: data[:-64] + bytes(64)),
        (next(root.glob("cache/vocabulary/*/counts.npy")), lambda data: data[:-8]),
        (root / "reports/toy.html", lambda text: b""),
        (root / "results/last-command.json", lambda text: text[:50]),
    ]:
        assert is_repeated()
        with altered(file, change):
            assert not is_repeated(), file
    assert not is_repeated(dim=16)  # an experiment
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project.folder}/other.db")
        assert not is_repeated()

    project.add_data(1)
    assert not is_repeated()
    (project.folder / "data/1.txt").unlink()
    with project.workspace.dagster() as instance:
        instance.add_daemon_heartbeat(DaemonHeartbeat(0.0, "SENSOR", None, None))  # `w2v ui`, idle
        assert is_repeated()
        instance.wipe_assets([dg.AssetKey(["toy", "tokens"])])
    assert not is_repeated()
    project.run()
    assert is_repeated()
    project.registry.client.delete_run(result["run_id"])
    assert not is_repeated()
