"""What the first release stored opens whole, and gives the answers that it gave then."""

import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import w2v
from tests.pipelines.conftest import Project
from tests.version_1.make import MODELS, answers


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("stored.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    return Project(tmp_path), json.loads((tmp_path / "answers.json").read_text())


def test_models_of_every_family_give_the_same_answers_also_when_saved_again(stored):
    project, recorded = stored
    for name, context in MODELS.items():
        model = w2v.load(project.folder / "models" / name)
        model.save(project.folder / "again")
        for each in (model, w2v.load(project.folder / "again")):
            assert answers(each, context) == pytest.approx(recorded["models"][name], 1e-4, 1e-6)
            assert (each.settings.dim, each.trained_on) == (4, [None])


def test_a_workspace_keeps_its_champions_and_scores_and_can_be_trained_in(stored):
    project, recorded = stored
    for words, output in recorded["commands"].items():
        now = re.sub(
            "^(Using |default is the champion).*", "", project.w2v(*words.split()), flags=re.M
        )
        assert now.split() == output.replace("(paired bootstrap, 95%)", "").split()
    project.edit("epochs: 1", "epochs: 5")
    assert "@champion, version 2" in project.w2v("run")
    assert project.w2v("compare", "--all").count("ranked by") == 2
    assert "version 1" in project.w2v("promote", "toy", "--rollback")


def test_serving_any_family_needs_only_the_listed_packages(stored):
    program = f"""
import sys
sys.modules.update(dict.fromkeys("psutil torch numba fsspec duckdb rich".split()))
from w2v.serving import _load_pyfunc
for name, context in {MODELS}.items():
    answer = _load_pyfunc("models/" + name).predict([" ".join(context)], {{"task": "predict"}})
    assert answer.words[0]
"""
    subprocess.run([sys.executable, "-c", program], cwd=stored[0].folder, check=True)
