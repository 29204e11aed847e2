import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import numpy as np
import pytest

import w2v
from pipelines import recovery
from pipelines.stages.model import ModelStage
from pipelines.tracking.logged_models import log_model
from pipelines.workspace.folder import LEAST_FREE_BYTES
from tests.corpora import planted_lines, write_lines
from w2v.data.text import tokenising

# Stops for good after its first checkpoint, so a signal finds it in training on any machine.
PAUSING = """
import pathlib, time
from pipelines.cli.main import main
from w2v.training.checkpoint import Checkpoint

def save_and_pause(self, state, weights, save=Checkpoint.save):
    save(self, state, weights)
    pathlib.Path("paused").touch()
    while True:
        time.sleep(0.02)

Checkpoint.is_due, Checkpoint.save = True, save_and_pause
main()
"""


def start(project, program=("-m", "pipelines")):
    command = [sys.executable, *program, "run", "--json"]
    return subprocess.Popen(
        command, cwd=project.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def stop_in_training(project, number):
    project.edit("epochs: 3", "epochs: 4")
    with start(project, ("-c", PAUSING)) as process:
        while not (project.folder / "paused").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        return process.communicate()[1].decode(), process.returncode


def test_after_a_kill_the_run_is_failed_and_training_resumes(project):
    stop_in_training(project, signal.SIGKILL)
    assert project.mlflow_runs()[0].info.status == "RUNNING"
    project.w2v("compare")
    assert project.mlflow_runs()[0].info.status == "FAILED"
    assert project.dagster_runs()[0].is_failure
    project.w2v("clean", "--keep", 1)
    project.run()
    with project.workspace.dagster() as instance:
        logs = instance.all_logs(project.dagster_runs()[0].run_id)
    assert any("Resuming from a checkpoint" in entry.user_message for entry in logs)
    assert "c0w0" in w2v.load(project.registry.champion_folder())


def test_ctrl_c_ends_the_run_in_both_stores(project):
    message, status = stop_in_training(project, signal.SIGINT)
    assert (message.count("\n"), message[:8], status) == (1, "Stopped.", 130)
    assert project.mlflow_runs()[0].info.status == "KILLED"
    assert project.dagster_runs()[0].is_finished


@pytest.mark.slow
def test_two_first_runs_at_once_train_one_model(project):
    shutil.rmtree(project.workspace.root)
    processes = [start(project), start(project)]
    first, second = (json.loads(process.communicate()[0])[0] for process in processes)
    assert first["run_id"] == second["run_id"]
    assert first["cached"] != second["cached"]
    assert project.registry.aliases() == {"champion": "1"}


def test_a_copy_leaves_the_original_alone(project, original):
    def listing():
        return {
            file: file.stat().st_mtime_ns for file in (original.workspace / "mlflow").rglob("*")
        }

    before = listing()
    project.add_data(1)
    project.run()
    project.w2v("clean", "--keep", 1)
    assert listing() == before
    assert project.workspace.root.as_uri() in project.registry.versions()[0].source


def test_damaged_cache_entries_are_made_again(project, original):
    for file in project.workspace.root.glob("cache/*/*/*"):
        if file.name in ("train.i32", "inputs.npy"):
            file.write_bytes(bytes(file.stat().st_size))
    assert "damaged" in project.w2v("similar", "c0w0", "--model", "toy/sgns", status=1)
    [result] = project.run()
    assert np.array_equal(
        w2v.load(result["model"]).vectors, w2v.load(original.first["model"]).vectors
    )


def test_a_file_that_changes_while_it_is_read_is_not_cached(project, monkeypatch):
    tokenise = tokenising._tokenise_file

    def tokenise_while_it_grows(file, *rest):
        tokens = tokenise(file, *rest)
        Path(file.path).write_text(Path(file.path).read_text() + "c0w0 c0w1\n")
        return tokens

    project.add_data(1)
    monkeypatch.setattr(tokenising, "_tokenise_file", tokenise_while_it_grows)
    assert "1.txt changed during this run" in project.w2v("run", status=1)
    assert len(list(project.workspace.root.glob("cache/file/*"))) == 1


def test_no_score_is_kept_for_data_that_changed_during_the_run(project, own_modules, monkeypatch):
    (project.folder / "my_metric.py").write_text(
        "def given(model):\n"
        "    log = 'calls.txt'\n"
        "    print('once more', file=open(log, 'a'), flush=True)\n"
        "    return float(open('value.txt').read())\n"
    )
    (project.folder / "calls.txt").write_text("its own writing is no fault\n")
    (value := project.folder / "value.txt").write_text("1")
    project.edit("keep: 1", "metric: my_metric:given")
    with monkeypatch.context() as patch:
        load = ModelStage.load
        patch.setattr(ModelStage, "load", lambda stage: value.write_text("99") and load(stage))
        assert "value.txt changed during this run" in project.w2v("run", status=1)
    value.write_text("1")
    assert project.run()[0]["metrics"]["my_metric.given"] == 1


def test_a_disk_that_fills_during_promotion_loses_nothing(project, monkeypatch):
    def until_full(*arguments):
        log_model(*arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    project.add_data(1)
    with monkeypatch.context() as patch:
        patch.setattr("pipelines.tracking.registry.log_model", until_full)
        assert "The disk is full" in project.w2v("run", status=1)
    assert project.registry.aliases() == {"champion": "1"}
    assert project.run()[0]["cached"]
    assert project.registry.aliases()["champion"] == "2"


def test_a_model_is_not_logged_into_the_last_of_the_disk(project, monkeypatch):
    """The stores need that to record the failure."""
    project.edit("epochs: 3", "epochs: 4")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=LEAST_FREE_BYTES + 99))
    assert "The disk is full" in project.w2v("run", status=1)
    assert project.mlflow_runs()[0].info.status == "FAILED"


def test_an_unreachable_tracking_server_is_named_without_its_password(project, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{closed.getsockname()[1]}"
        )
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        output = project.w2v("run", status=1)
    assert "MLflow at http://***@127.0.0.1" in output
    assert "s3cret" not in output


@pytest.mark.parametrize("name", ["notes.txt", "cache", "locks"])
def test_a_folder_of_the_users_never_becomes_a_workspace(empty, name):
    (empty.workspace / name).mkdir(parents=True)
    assert "holds other files" in empty.w2v("run", status=1)


@pytest.mark.slow
def test_the_same_command_trains_under_torchrun(project):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "pipelines", "run", "--json"]
    launched = {"TORCHELASTIC_RUN_ID": "test", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    launched |= {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "1",
        "LOCAL_RANK": "0",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    ranks = [
        subprocess.Popen(
            command,
            cwd=project.folder,
            env=os.environ | launched | {"RANK": rank},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    leader, follower = (rank.communicate()[0] for rank in ranks)
    assert ([rank.returncode for rank in ranks], follower) == ([0, 0], b"")
    assert w2v.load(json.loads(leader)[0]["model"]).settings.workers == 2


def test_a_run_that_died_before_it_took_a_lease_is_failed(project, monkeypatch):
    with project.workspace.dagster() as instance:
        stuck = instance.add_run(dg.DagsterRun("train_toy", status=dg.DagsterRunStatus.STARTING))
    monkeypatch.setattr(recovery, "SILENT_SECONDS", -1)
    project.run()
    assert next(run for run in project.dagster_runs() if run.run_id == stuck.run_id).is_failure


def test_addresses_stay_apart_and_their_secrets_out_of_the_workspace(empty, abridged):
    for number in (1, 2):
        write_lines(empty.folder / f"text?key=s3cret{number}", planted_lines(200, seed=number))
    (empty.folder / "noise?key=s3cret").write_text("c0w0 1")
    here = empty.folder.as_uri()
    (empty.folder / "w2v.yaml").write_text(
        f"corpora: {{a: {{source: ['{here}/text?key=s3cret1', '{here}/text?key=s3cret2'], "
        f"noise: '{here}/noise?key=s3cret', holdout: 0, epochs: 1}}}}"
    )
    assert w2v.load(empty.run()[0]["model"]).counts.sum() == 2 * 200 * 8
    files = filter(Path.is_file, empty.workspace.root.rglob("*"))
    assert [file for file in files if b"s3cret" in file.read_bytes()] == []
