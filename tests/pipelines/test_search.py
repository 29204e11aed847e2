import itertools
import json
import shutil

import pytest
import yaml

import w2v
from pipelines.search import trials
from pipelines.search.models import Judge
from tests.pipelines.conftest import Project

pytestmark = pytest.mark.usefixtures("plainly")


@pytest.fixture
def plainly(monkeypatch):
    """With no plot, and one trial at a time on any machine."""
    monkeypatch.setattr("pipelines.stages.sharing.usable_cores", lambda: 1)
    monkeypatch.setattr("pipelines.stages.sharing.card_count", lambda: 0)
    monkeypatch.setattr("pipelines.search.searching.draw", lambda *_: None)


def search(project, count, *settings, minutes=100):
    settings = [part for each in (f"search.trials={count}", *settings) for part in ("--set", each)]
    return json.loads(project.w2v("search", "--minutes", minutes, "--json", *settings))


def trial_runs(project):
    return [run for run in project.mlflow_runs() if "mlflow.parentRunId" in run.data.tags][::-1]


def test_a_search_keeps_the_best_few_and_its_winner_can_be_pasted(project):
    space = "search.space={min_count: [2, 5], phrases: [false, true], epochs: [4, 8]}"
    models, champion = project.workspace / "cache/model", project.registry.champion()
    before, found = set(models.iterdir()), search(project, 6, space)
    scores = [each["metrics"]["validation_heldout_similarity"] for each in found]
    assert scores == sorted(scores, reverse=True)
    assert all("heldout_similarity" in each["metrics"] for each in found)
    assert {str(new) for new in set(models.iterdir()) - before} == {e["model"] for e in found}
    assert project.registry.champion() == champion

    runs = trial_runs(project)
    assert [run.data.params["position_weights"] for run in runs[:2]] == ["False", "True"]
    assert {run.data.params["dim"] for run in runs} == {"16"}  # the project has fixed it
    finished = [r for r in runs if r.data.tags["w2v.outcome"] == "Finished."]
    assert max(r.data.metrics["validation_heldout_similarity"] for r in finished) == pytest.approx(
        scores[0]
    )
    assert "c1w" in project.w2v("similar", "c1w1", "--model", "toy/searched-2")

    output = project.w2v("search", "--minutes", 100, "--set", "search.trials=6", "--set", space)
    assert "What mattered most" in output
    assert len(trial_runs(project)) == len(runs)
    pasted = yaml.safe_load(output.split("project file\n")[1].split("\n\n")[0])
    assert pasted["corpora"]["toy"]["phrases"] in (False, True)
    pasted["corpora"]["toy"] |= {"source": "data", "holdout": 0.1}
    (project.folder / "w2v.yaml").write_text(yaml.safe_dump(pasted))
    [winner] = project.run()
    assert (winner["cached"], winner["model"]) == (True, found[0]["model"])


def test_a_killed_search_goes_on_and_another_host_joins_it(project, tmp_path, monkeypatch):
    other = Project(tmp_path / "other")
    shutil.copytree(project.folder, other.folder)
    shared, calls = f"search.storage=sqlite:///{tmp_path}/shared.db", itertools.count(1)

    def dying(self, trial, part, score=Judge.score):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return score(self, trial, part)

    with monkeypatch.context() as patch:
        patch.setattr(Judge, "score", dying)
        project.w2v("search", "--set", shared, status=130)
    search(project, 1, shared)
    assert [run.info.status for run in trial_runs(project)] == ["KILLED", "FINISHED"]
    assert trial_runs(project)[1].data.params["architecture"] == "skipgram"
    search(other, 2, shared)
    assert [run.data.params["architecture"] for run in trial_runs(other)] == ["cbow"]


def test_poor_trials_are_pruned_and_the_budget_ends_the_search(project, monkeypatch):
    """By this clock only scoring takes time, and every trial is worse than the one before."""
    now = [0.0]

    def slow(self, trial, part, score=Judge.score):
        now[0] += 100
        found = score(self, trial, part)
        found.values[:] -= now[0]
        return found

    monkeypatch.setattr(Judge, "score", slow)
    monkeypatch.setattr("pipelines.search.study.monotonic", lambda: now[0])
    monkeypatch.setattr(trials, "_finishing_seconds", lambda found: 250)
    search(project, 99, "learning_rate=0.03", minutes=800 / 60)
    outcomes = [run.data.tags["w2v.outcome"] for run in trial_runs(project)]
    assert outcomes == ["Finished.", "Finished.", "Pruned.", "Pruned."]


def test_a_budget_that_is_far_too_small_still_gives_the_default(project, monkeypatch):
    monkeypatch.setattr(trials, "FIRST_SECONDS", 1e9)
    [found] = search(project, 9, minutes=1e-6)
    assert found["settings"]["epochs"] == 3


def test_a_schedule_searches_now_and_then_and_retrains_the_winner_in_between(project):
    project.edit("    dim: 16\n", "    search: {trials: 1, minutes: 100}\n")
    project.edit("variants:\n  sgns: {}", "")
    assert "search" in project.stale()
    assert project.tick() is True
    assert project.stale() == set()
    project.add_data(1)
    assert project.tick() is True
    assert len(trial_runs(project)) == 1
    assert "c6w1" in project.champion()
    assert w2v.load(project.registry.champion_folder()).dim == 16  # so that it can be promoted

    note = project.workspace / "results/search/toy.json"
    note.write_text(json.dumps(json.loads(note.read_text()) | {"time": 0}))
    assert project.materialize("search").success
    assert len(trial_runs(project)) == 2


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("{dims: [1]}", "Did you mean `dim`"),
        ("{fold_case: [true, false]}", "another `fold_case` could not be compared"),
        ("{window: {low: 5}}", "Write a range as"),
        ("{hidden: [5, 6]}", "`hidden` has no effect"),
        ("{window: {low: 0, high: 4}}", "`window` cannot be 0"),
    ],
)
def test_a_faulty_space_is_refused_before_any_trial(project, space, message):
    assert message in project.w2v("search", "--set", f"search.space={space}", status=1)
