import json
import re
import subprocess
import sys

import numpy as np
import pytest

import w2v
from tests.corpora import mean_cosine, planted_lines, write_lines


def test_a_new_champion_is_rotated_onto_the_old_and_a_rollback_holds(project):
    old = w2v.load(project.registry.champion_folder())
    project.add_data(1)
    project.edit("sgns: {}", "sgns: {seed: 2}")
    [result] = project.run()
    assert project.registry.aliases() == {"champion": "2", "previous": "1"}
    new, unrotated = w2v.load(project.registry.champion_folder()), w2v.load(result["model"])
    assert mean_cosine(old, new) > 0.85 > 0.5 > mean_cosine(old, unrotated)
    np.testing.assert_allclose(new.predict("c0w0"), unrotated.predict("c0w0"), rtol=1e-3)
    assert "None moved far more" in (project.workspace / "reports/toy.html").read_text()

    project.w2v("promote", "toy", "--rollback")
    assert "Version 1 was chosen after" in project.w2v("run")
    project.edit("seed: 2}", "seed: 2}\n  poor: {learning_rate: 0.001}")
    assert "a person has replaced this very model" in project.w2v("run")
    assert project.registry.aliases() == {"champion": "1", "previous": "2"}


def shuffle_words(project):
    write_lines(
        project.folder / "data/0.txt", np.random.default_rng(0).permuted(planted_lines()).tolist()
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (shuffle_words, "the unigram baseline's.* not scrambled"),
        (lambda project: project.add_data(0, clusters=3), "lacks 30 of the champion's 60 words"),
        (
            lambda project: project.edit("sgns: {}", "sgns: {learning_rate: 0.0005}"),
            "clearly worse",
        ),
    ],
    ids=["shuffled", "shrunk", "worse"],
)
def test_a_bad_night_leaves_the_champion(project, change, reason):
    change(project)
    assert re.search(reason, project.w2v("run"))
    assert project.registry.aliases() == {"champion": "1"}


def test_another_dimension_needs_a_person(project):
    project.edit("dim: 16", "dim: 12")
    [advice] = re.findall(r"w2v (promote \S+)", project.w2v("run"))
    assert project.registry.aliases() == {"champion": "1"}
    project.run("--set", "dim=4")
    assert "toy/sgns (an experiment)" in project.w2v("similar", "c0w0", "--model", "toy/sgns")
    assert "dim=4 (experiment)" in project.w2v("compare")
    project.w2v("clean", "--keep", 1)
    project.w2v(*advice.split())
    assert w2v.load(project.registry.champion_folder()).dim == 12


def test_a_warm_start_from_the_champion_is_cached_like_any_run(project):
    project.edit("sgns: {}", "sgns: {warm_start: champion, seed: 5}")
    old = w2v.load(project.registry.champion_folder())
    assert mean_cosine(old, w2v.load(project.run()[0]["model"])) > 0.9
    assert project.run()[0]["cached"]


def test_the_champion_serves_from_its_own_copy_of_the_code_also_after_a_move(project):
    program = """
import json, mlflow, pandas, sys
model = mlflow.pyfunc.load_model("models:/toy@champion")
rows = pandas.DataFrame({"text": ["C1W1", "c1w1, c1w2 zebra", "zebra"]})
tasks = ("similar", "predict")
answers = [model.predict(rows, {"task": task, "k": 3}).to_dict("list") for task in tasks]
assert model.predict(["C1W1"]).known[0] and model.predict(model.input_example).known.all()
from mlflow.pyfunc.scoring_server import invocations
texts = ["c1w1", "zebra"]
for inputs in (texts, {"text": texts}, [{"id": 1, "text": text} for text in texts]):
    served = invocations(json.dumps({"inputs": inputs}), "application/json", model, None).response
    assert [row["known"] for row in json.loads(served)["predictions"]] == [True, False]
    assert model.predict(inputs).known.tolist() == [True, False]
only = model.predict(["c1w1"], {"task": "predict", "among": ["c2w2", "c2w3"], "exclude": ["c2w3"]})
assert only.words[0] == ["c2w2"]
try:
    invocations('{"inputs": ["a"], "params": {"task": "x"}}', "application/json", model, None)
except mlflow.exceptions.MlflowException as error:
    refusal = error.message
assert "no task `x`" in refusal
print(json.dumps([*answers, sys.modules["w2v"].__file__]))
"""
    environment = {
        "MLFLOW_TRACKING_URI": "sqlite:///.w2v/mlflow/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    output = subprocess.check_output(
        [sys.executable, "-c", program], env=environment, cwd=project.folder
    )
    similar, predicted, code = json.loads(output)
    model = project.champion()
    assert code.startswith(str(project.workspace.root))
    assert similar["known"] == [True, True, False]
    assert similar["vector"][0] == model["c1w1"].tolist()
    assert (similar["vector"][2], similar["words"][2]) == ([0] * 16, [])
    assert similar["words"][0] == [word for word, _ in model.similar("c1w1", 3)]
    assert predicted["scores"][1] == pytest.approx(
        model.predict("c1w1", "c1w2").nlargest(3).tolist()
    )


def test_cleaning_keeps_aliases_and_the_latest_run(project):
    for seed in (2, 3):
        project.run("--set", f"seed={seed}")
    project.w2v("clean", "--keep", 1)
    assert len(list(project.workspace.root.glob("mlflow/**/MLmodel"))) == 3  # with the served one
    assert len(list(project.workspace.root.glob("cache/model/*"))) == 2
    assert "c0w" in project.w2v("similar", "c0w0", "--model", "toy")
    assert project.run("--set", "seed=3")[0]["cached"]
    assert project.run()[0]["cached"]
    assert project.w2v("compare").count("sgns seed=") == 3
