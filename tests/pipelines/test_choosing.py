"""Which variant wins, and on what it is compared with the champion."""

import numpy as np
import pytest

import w2v
from pipelines.tracking.runs import ERROR
from tests.corpora import mean_cosine, planted_edges, planted_lines, write_lines, write_sessions
from w2v import defaults


def test_a_failed_variant_is_named_and_the_others_go_on(project):
    project.add_data(1)
    project.edit("sgns: {}", "sgns: {}\n  wild: {learning_rate: 99, window: 3}")
    output = project.w2v("run", status=1)
    assert "sgns was promoted as version 2" in output
    assert "wild failed: Training diverged" in output
    assert "wild failed: Training diverged" in (project.workspace / "reports/toy.html").read_text()
    [wild] = [run for run in project.mlflow_runs() if run.info.run_name == "wild"]
    assert (wild.info.status, wild.data.params["window"]) == ("FAILED", "3")
    assert float(wild.data.params["learning_rate"]) == 99
    assert "diverged" in wild.data.tags[ERROR]
    assert project.stale() == {"wild/model", "wild/evaluation", "wild/recalibration"}


def test_the_best_variant_that_passes_is_promoted(project, own_modules):
    (project.folder / "my_metric.py").write_text("def size(model):\n    return model.dim\n")
    project.edit("keep: 1", "metric: my_metric:size")
    project.edit("sgns: {}", "wide: {dim: 24}\n  sgns: {seed: 2}")
    output = project.w2v("run")
    assert "break stored vectors. To promote it anyway: w2v promote toy/wide" in output
    assert "sgns was promoted as version 2" in output
    assert "must be made again" in project.w2v("promote", "toy/wide")
    assert project.champion().dim == 24


def test_a_users_metric_ranks_and_guards(project, own_modules):
    (project.folder / "my_metric.py").write_text(
        "def looseness(model):\n"
        "    return [-model.similarity('c0w0', f'c0w{n}') for n in range(1, 10)]\n"
    )
    project.edit("keep: 1", "metric: my_metric:looseness")
    project.edit("sgns: {}", "sgns: {}\n  loose: {vectors: input, epochs: 1, learning_rate: 0.02}")
    scores = {r["variant"]: r["metrics"]["my_metric.looseness"] for r in project.run()}
    champion = project.champion()
    expected = -np.mean([champion.similarity("c0w0", f"c0w{n}") for n in range(1, 10)])
    assert max(scores.values()) == pytest.approx(expected, abs=1e-4)
    (project.folder / "my_metric.py").write_text(
        "def looseness(model):\n    return -model.settings.seed\n"
    )
    own_modules()
    project.edit("holdout: 0.1", "holdout: 0.1\n    seed: 7")
    assert "looseness of -7.000 is clearly worse than the champion's -1.000" in project.w2v("run")


def test_a_higher_automatic_min_count_keeps_the_champions_words(project, monkeypatch):
    rare = [[f"rare{n}", "c0w0", "c0w1"] for n in range(60) for _ in range(3)]
    write_lines(project.folder / "data/rare.txt", rare)
    project.run()
    words = set(project.champion().words)
    monkeypatch.setattr(defaults, "min_count", lambda tokens: 5)
    project.add_data(1)
    write_lines(project.folder / "data/new.txt", [["new", "c0w0"]] * 3)
    assert "promoted as version 3" in project.w2v("run")
    assert len(words) > 100
    assert words < set(project.champion().words)
    assert "new" not in project.champion()
    project.edit("keep: 1", "min_count: 5")
    assert "as common as before, but `min_count` is 5" in project.w2v("run")


@pytest.mark.parametrize(
    "change",
    ["holdout: 0.4", f"holdout: 0.1\n    stop_words: {[f'c{n}w0' for n in range(6)] + ['c0w1']}"],
)
def test_a_champion_that_has_seen_the_test_part_is_replaced_by_its_recipe(project, change):
    project.edit("holdout: 0.1", f"{change}\n    metric: heldout_mrr")
    project.edit("sgns: {}", "poor: {learning_rate: 0.002}")
    assert "clearly worse than that of the champion's recipe on today's data" in project.w2v("run")
    project.edit("poor: {learning_rate: 0.002}", "sgns: {}")
    assert project.run()[0]["cached"]  # as the stand-in
    assert project.registry.aliases()["champion"] == "2"


def test_a_warm_start_is_never_promoted_on_data_that_it_has_seen(project):
    w2v.train(project.folder / "data", dim=16, epochs=3).save(project.folder / "all")
    project.edit("sgns: {}", "warm: {warm_start: all}")
    output = project.w2v("run")
    assert "warm was refused. Its `warm_start` may have been trained on the held-out" in output
    assert "heldout_mrr" not in output
    w2v.train(project.folder / "data", dim=16, holdout=0.1).save(project.folder / "all")
    assert "heldout_mrr" in project.run()[0]["metrics"]


def test_the_champion_is_no_warm_start_once_it_has_seen_the_held_out_data(project):
    project.edit("holdout: 0.1", "holdout: 0.3\n    warm_start: champion")
    assert "sgns starts cold" in project.w2v("run")
    assert len(project.champion().trained_on) == 1
    assert project.registry.aliases()["champion"] == "2"


def test_sessions_are_refitted_on_the_newest_events_before_they_are_served(empty, abridged):
    (empty.folder / "w2v.yaml").write_text(
        "corpora: {toy: {source: shop.csv, sessions: {session: s, item: i, time: t}, dim: 8, "
        "epochs: 3, batch_size: 256, threads: 1, warm_start: champion}}"
    )
    sessions = planted_lines(length=3) + [["new", "c0w0"]] * 5
    write_sessions(empty.folder / "shop.csv", sessions)
    winner = w2v.load(empty.run()[0]["model"])
    assert "new" not in winner
    assert empty.champion().counts.sum() == sum(map(len, sessions))
    assert empty.champion().correction == winner.correction
    write_sessions(empty.folder / "shop.csv", sessions + planted_lines(100, length=3, seed=1))
    [result] = empty.run()
    assert len(w2v.load(result["model"]).trained_on) == 2  # from the winner, which has not seen it
    assert result["metrics"]["hit_rate_10"] > 0.7
    assert empty.registry.aliases()["champion"] == "2"


def test_runs_on_other_data_are_not_ranked_together(project):
    project.add_data(1)
    project.run()
    assert project.w2v("compare").count("ranked by") == 1
    assert project.w2v("compare", "--all").count("ranked by") == 2


@pytest.mark.parametrize("kind", ["triples", "edges"])
def test_a_grown_graph_is_refitted_and_promoted_in_the_champions_space(empty, abridged, kind):
    def write(name, edges):
        write_lines(
            empty.folder / "data" / name,
            [[a, "knows", b] if kind == "triples" else [a, b] for a, b in edges],
        )

    settings = f"source: data, {kind}: true, holdout: 0.2, dim: 16, epochs: 8, threads: 1"
    (empty.folder / "w2v.yaml").write_text(f"corpora:\n  toy: {{{settings}}}\n")
    write("1.txt", planted_edges())
    assert "promoted as version 1" in empty.w2v("run")
    first = empty.champion()
    write("2.txt", [*planted_edges(400, seed=1), *([f"leaf{n}", "c0w0"] for n in range(30))])
    assert "promoted as version 2" in empty.w2v("run")
    assert all(f"leaf{n}" in empty.champion() for n in range(30))
    assert mean_cosine(first, empty.champion()) > 0.8


def test_an_edit_to_the_data_of_a_users_metric_scores_again(project, own_modules):
    (project.folder / "my_metric.py").write_text(
        "def listed(model):\n"
        "    print('scored', file=open('log.txt', 'a'), flush=True)\n"
        "    return [word in model for word in open('wanted.txt').read().split()]\n"
    )
    project.edit("keep: 1", "metric: my_metric:listed")
    for wanted, share in (("c0w0", 1), ("c0w0 unicorn", 0.5)):
        (project.folder / "wanted.txt").write_text(wanted)
        assert project.run()[0]["metrics"]["my_metric.listed"] == share
    assert project.tick() == "Neither the data nor the settings have changed."
