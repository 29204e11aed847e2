"""One champion, in one space, and nothing lost that a user or a run has made."""

import copy
import shutil
from pathlib import Path

import numpy as np
import pytest

import w2v
from pipelines.tracking.runs import VERDICT
from pipelines.tracking.store import Store
from pipelines.workspace.folder import Workspace
from tests.corpora import mean_cosine
from tests.pipelines.conftest import Project
from w2v.errors import TemporaryError


def exported(project, *arguments):
    project.w2v("export", "v.bin", *arguments)
    return w2v.load(project.folder / "v.bin")


def test_every_export_is_in_the_champions_space(project):
    first = project.champion()
    project.add_data(1)
    project.edit("sgns: {}", "sgns: {seed: 2}")
    project.run()
    assert np.array_equal(exported(project).vectors, project.champion().vectors)
    assert mean_cosine(exported(project, "--model", "toy/sgns"), project.champion()) > 0.999
    project.w2v("promote", "--rollback")
    assert np.array_equal(exported(project).vectors, first.vectors)
    assert "Using the champion of toy, version 1 (sgns)" in project.w2v("similar", "c0w0")
    tags = [run.data.tags[VERDICT].partition(" on ")[0] for run in project.mlflow_runs()]
    assert tags == ["Version 2 was replaced by version 1", "Chosen by hand as version 1"]
    assert "is the champion" not in (project.workspace / "reports/toy.html").read_text()


def test_an_export_never_lands_in_the_corpus(project):
    before = (project.folder / "data/0.txt").read_bytes()
    for name in ("data/0.txt", "data/vectors.txt"):
        assert "within the source of `toy`" in project.w2v("export", name, status=1)
    assert "not an earlier export" in project.w2v("export", "pairs.csv", status=1)
    assert [file.read_bytes() for file in (project.folder / "data").iterdir()] == [before]


def test_an_alias_that_is_set_in_mlflow_is_honoured(project):
    [result] = project.run("--set", "seed=2")
    client = Store(project.workspace).client
    source = f"runs:/{result['run_id']}/model"
    version = client.create_model_version("toy", source, result["run_id"]).version
    client.set_registered_model_alias("toy", "champion", version)
    assert np.array_equal(exported(project).vectors, w2v.load(result["model"]).vectors)
    assert "Version 2 was chosen after" in project.w2v("run")
    project.add_data(1)
    assert "promoted as version 3" in project.w2v("run")
    client.set_registered_model_alias("toy", "champion", "1")
    project.edit("sgns: {}", "sgns: {}\n  poor: {learning_rate: 0.001}")
    assert "a person has replaced this very model" in project.w2v("run")


def test_a_damaged_champion_is_refused_and_replaced_in_its_space(project):
    whole = copy.deepcopy(project.champion())
    file = project.registry.champion_folder() / "inputs.npy"
    with file.open("r+b") as stream:
        stream.seek(1000)
        stream.write(bytes(500))
    assert "damaged" in project.w2v("similar", "c0w0", status=1)
    assert "w2v promote toy" in project.w2v("run", status=1)
    assert "version 2" in project.w2v("promote", "toy")
    assert mean_cosine(project.champion(), whole) > 0.99
    assert "cannot be read" in project.w2v("promote", "--rollback", status=1)


def test_cleaning_keeps_the_model_of_a_run_that_failed_later(project, monkeypatch):
    def unreachable(*_):
        raise TemporaryError("MLflow is down.")

    project.add_data(1)
    with monkeypatch.context() as patch:
        patch.setattr("pipelines.stages.model.log_model", unreachable)
        project.w2v("run", status=1)
    project.w2v("clean", "--keep", 1)
    assert project.run()[0]["cached"]


def test_cleaning_leaves_files_that_are_not_ours(project):
    theirs = ["checkpoints/bert.pt", "checkpoints/bert/1.pt", "cache/pip/wheels/a", "leases/a"]
    for name in theirs:
        (project.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (project.workspace / name).write_text("mine")
    project.w2v("clean")
    assert [(project.workspace / name).read_text() for name in theirs] == ["mine"] * 4


def test_workspaces_that_share_a_server_clean_only_their_own_runs(project, tmp_path, monkeypatch):
    shared = Workspace(Path(shutil.copytree(project.workspace.root, tmp_path / "shared")))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shared.root}/mlflow/mlflow.db")
    [mine] = project.run("--set", "seed=2")
    other = Project(Path(shutil.copytree(project.folder, tmp_path / "other")))
    for seed in (3, 4):
        other.run("--set", f"seed={seed}")
    other.w2v("clean", "--keep", 1)
    removed = [
        run.data.params["seed"]
        for run in other.mlflow_runs()
        if "w2v.model_removed" in run.data.tags
    ]
    assert removed == ["3"]
    assert w2v.load(project.registry.trained_folder(mine["run_id"])).settings.seed == 2


def test_a_teammate_reaches_the_champion_from_a_fresh_workspace(project, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///../copy/.w2v/mlflow/mlflow.db")
    (teammate := Project(tmp_path / "teammate")).folder.mkdir()
    monkeypatch.chdir(teammate.folder)
    assert "sgns is the champion" in teammate.w2v("compare")
    assert "c0w" in teammate.w2v("similar", "c0w0", "--model", "toy")
    assert np.array_equal(w2v.load("models:/toy@champion").vectors, project.champion().vectors)
    with pytest.raises(w2v.UserError, match="Cannot load models:/other@champion"):
        w2v.load("models:/other@champion")
    assert [path.name for path in teammate.folder.iterdir()] == [".w2v"]


def test_a_workspace_works_under_any_name(project, tmp_path, monkeypatch):
    name = "w%20s?#"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    moved = Project(project.folder.rename(tmp_path / name))
    assert "version 1" in moved.w2v("similar", "c0w0")
    moved.add_data(1)
    assert "promoted as version 2" in moved.w2v("run")
    assert {path.name for path in tmp_path.iterdir()} == {name, "cache"}


def test_a_full_disk_is_one_message(project, monkeypatch):
    usage = shutil.disk_usage(project.folder)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    [line] = project.w2v("run", status=1).splitlines()
    assert "The disk is full" in line


def test_an_edit_to_a_tokenizers_helper_reads_the_text_again(project, own_modules):
    (project.folder / "my_words.py").write_text(
        "def split(line):\n    from my_rules.ends import END\n"
        "    return [word + END for word in line.split()]\n"
    )
    (project.folder / "my_rules").mkdir()
    project.edit("keep: 1", "tokenizer: my_words:split")
    for end in "xy":
        (project.folder / "my_rules/ends.py").write_text(f"END = '{end}'")
        own_modules()
        assert f"c0w0{end}" in w2v.load(project.run()[0]["model"]).words
