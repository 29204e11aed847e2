import json
import re

import dagster as dg
import pandas as pd
import pytest

import w2v
from evaluation.leaderboard import format_number
from pipelines.tracking.store import Store
from tests.corpora import planted_lines, stuttering_lines, write_lines
from tests.w2v.engines.engines import TRITON, needs_triton


def test_a_run_is_whole_in_both_stores(original):
    [run], [dagster_run] = original.mlflow_runs(), original.dagster_runs()
    client = Store(original.workspace).client
    assert dagster_run.is_success
    assert (run.info.run_id, run.info.status) == (original.first["run_id"], "FINISHED")
    assert {"dim": "16", "engine": "numba", "device": "cpu"}.items() <= run.data.params.items()
    assert run.inputs.dataset_inputs[0].dataset.name == "toy"
    assert len(client.get_metric_history(run.info.run_id, "loss")) == 3
    metrics, everything = run.data.metrics, original.first["metrics"]
    assert len(metrics) <= 13
    assert {
        "heldout_mrr",
        "validation_heldout_similarity",
        "random_similarity",
        "pairs",
    } <= metrics.keys()
    assert all(metrics[name] == everything[name] for name in metrics.keys() & everything.keys())
    assert metrics["pairs"] > 0.8
    assert everything["perplexity_corrected"] < everything["perplexity_baseline"]
    assert {"plots", "report.html"} <= {a.path for a in client.list_artifacts(run.info.run_id)}
    scores = client.load_table(run.info.experiment_id, "tables/evaluation.json", [run.info.run_id])
    assert scores.set_index("score").low["pairs"] == pytest.approx(everything["pairs_low"])


def test_a_registered_version_says_why(project):
    project.add_data(1)
    project.edit("sgns: {}", "sgns: {}\n  poor: {learning_rate: 0.0001}")
    project.run()
    reason = project.registry.client.get_model_version("toy", "2").description
    assert re.search(r"sgns ranks first with .* ahead of poor, which is more than noise", reason)
    assert "Passed `no_worse`" in reason
    marks = {run.info.run_name: run.data.tags.get("champion") for run in project.mlflow_runs()}
    assert marks == {"sgns": None, "sgns #2": "★ version 2", "poor": None}
    project.w2v("promote", "--rollback")
    marks = {run.info.run_name: run.data.tags.get("champion") for run in project.mlflow_runs()}
    assert marks == {"sgns": "★ version 1, on other data", "sgns #2": None, "poor": None}


def test_only_what_changed_is_done_again(project, original):
    [again] = project.run()
    assert (again["cached"], again["run_id"]) == (True, original.first["run_id"])
    [shard] = (project.workspace / "cache/file").iterdir()
    written = (shard / "ids.i32").stat().st_mtime_ns
    project.add_data(1)
    assert not project.run()[0]["cached"]
    assert (shard / "ids.i32").stat().st_mtime_ns == written
    assert len(list(shard.parent.iterdir())) == 2


def test_queries(original, tmp_path):
    assert len(re.findall(r"c1w\d", original.w2v("similar", "C1W1", "-k", 5))) == 5
    assert "c2w" in original.w2v("analogy", "c0w0", "c0w1", "c2w0", "-k", 1, "--model", "toy")
    assert "lift" in original.w2v("predict", "c1w1", "c1w2", "--model", "toy/sgns")
    original.w2v("export", tmp_path / "v.bin", "--model", original.first["model"])
    [score] = json.loads(
        original.w2v("evaluate", "pairs.csv", "--json", "--model", tmp_path / "v.bin")
    )
    assert score["value"] == original.first["metrics"]["pairs"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["similar", "zebra"], "'zebra' is not in the vocabulary"),
        (["similar", "c0w0", "--model", "toy/other"], "toy/sgns"),
        (["run", "missing.txt"], "no file at"),
        (["run", "--set", "dimm=3"], "Did you mean `dim`"),
        (["run", "--set", "dim"], "KEY=VALUE"),
        (["run", "--set", "min_count=9999"], "Lower `min_count`"),
        (["run", "--set", "learning_rate=99"], "diverged"),
        (["run", "--set", "metric=pair"], "Did you mean `pairs`"),
        (["run", "--set", "schedule=nightly"], "cannot schedule"),
        (["run", "--variant", "sgn"], "Did you mean `sgns`"),
        (["init", "data"], "exists already"),
        (["promote", "--rollback"], "no earlier champion"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistake_prints_one_message(project, arguments, message):
    [line] = re.sub("^Using .*\n", "", project.w2v(*arguments, status=1)).splitlines()
    assert message in line
    assert not list(project.workspace.root.rglob(".partial-*"))
    assert all(run.info.status != "RUNNING" for run in project.mlflow_runs())


def test_a_sweep_has_short_names_is_compared_and_promotes_nothing(project):
    results = project.run("--set", "noise_exponent=[-0.5, 1]")
    assert [r["variant"] for r in results] == ["sgns-noise_exponent=-0.5", "sgns-noise_exponent=1"]
    runs = {run.info.run_id: run for run in project.mlflow_runs()}
    assert [runs[r["run_id"]].info.run_name for r in results] == ["sgns -0.5", "sgns 1"]
    page = (project.workspace / "reports/toy.experiment.html").read_text()
    raw = [format_number(r["metrics"]["perplexity_raw"]) for r in results]
    assert f"from -0.5 to 1, raw perplexity goes from {raw[0]} to {raw[1]}" in page
    assert "noise_exponent=" not in (project.workspace / "reports/toy.html").read_text()
    assert project.w2v("compare").count("\nsgns") == 4  # with the line on the champion
    assert project.registry.aliases() == {"champion": "1"}


def test_init_then_run_shows_words_as_text(empty, abridged):
    hostile = '<b>&"</script>[red]'
    write_lines(empty.folder / "my notes.txt", [[*line, hostile] for line in planted_lines(300)])
    empty.w2v("init", "my notes.txt")
    output = empty.w2v("run", "--set", "tokenized=true", "--set", "epochs=3")
    assert all(word in output for word in ("my_notes", "sgns", "cbow", "unigram baseline", "Next"))
    assert hostile in empty.w2v("similar", "c0w0", "-k", 99)
    page = (empty.workspace / "reports/my_notes.html").read_text()
    assert r"\u003cb\u003e\u0026" in page
    assert "<b>" not in page
    assert page.count("</script>") == 1
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_a_few_lines_are_enough_to_run(empty, abridged):
    (empty.folder / "tiny.txt").write_text("the cat sat\nthe dog sat\n")
    assert w2v.load(empty.run("tiny.txt")[0]["model"]).words == ["sat", "the"]


def test_variants_of_every_kind_share_a_leaderboard(project):
    project.edit(
        "sgns: {}",
        "tree: {objective: hierarchical_softmax}\n  lm: {architecture: nnlm, batch_size: 128}",
    )
    tree, language_model = (result["metrics"] for result in project.run())
    assert tree["heldout_mrr"] > tree["unigram_mrr"]
    assert "heldout_mrr" not in language_model
    assert {"next_word_perplexity", "ngram_perplexity", "pairs"} <= language_model.keys()


@needs_triton
@pytest.mark.slow
def test_the_fused_kernel_takes_a_tiny_corpus_to_a_logged_model(empty, abridged):
    write_lines(empty.folder / "tiny.txt", planted_lines(100, clusters=3, size=4))
    settings = TRITON | {"dim": 8, "epochs": 3, "holdout": 0.3}
    [result] = empty.run("tiny.txt", *(f"--set={key}={value}" for key, value in settings.items()))
    assert result["metrics"]["heldout_mrr"] > 1.4 * result["metrics"]["unigram_mrr"]
    [run] = empty.mlflow_runs()
    assert (run.info.status, run.data.params["engine"]) == ("FINISHED", "triton")


def test_a_warning_from_training_reaches_the_terminal_once(empty, abridged):
    write_lines(empty.folder / "a.txt", stuttering_lines())
    output = empty.w2v("run", "a.txt", "--set=subsample=0", "--set=epochs=3")
    assert output.count("Training diverged at `learning_rate` 0.05, and starts again") == 1


def test_sessions(empty):
    rows = [
        (n, item, f"Item {item}", n)
        for n, line in enumerate(planted_lines(length=3))
        for item in line
    ]
    pd.DataFrame(rows, columns=list("silt")).to_csv(empty.folder / "shop.csv", index=False)
    [result] = empty.run(
        "shop.csv",
        "--set",
        "sessions={session: s, item: i, time: t, label: l}",
        "--set",
        "dim=8",
        "--set",
        "epochs=3",
    )
    assert (
        result["metrics"]["hit_rate_10"] > 0.7 > 0.3 > result["metrics"]["popularity_hit_rate_10"]
    )
    with empty.workspace.dagster() as instance:
        [seen] = instance.fetch_observations(dg.AssetKey(["shop", "corpus"]), limit=1).records
    assert seen.asset_observation.metadata["rows_used"].value == len(rows)
    assert "Item c1w" in empty.w2v("predict", "c1w1", "c1w2", "-k", 1)


def test_triples(empty, abridged):
    triples = [
        (f"p{n}", kind, f"{kind}{n % 8}") for n in range(150) for kind in ("city", "team", "school")
    ]
    write_lines(empty.folder / "graph.txt", triples)
    (empty.folder / "w2v.yaml").write_text(
        "corpora: {graph: {source: graph.txt, triples: true, dim: 16, epochs: 30}}"
    )
    assert empty.run()[0]["metrics"]["hits_10"] > 0.7
    assert "city3" in empty.w2v("predict", "p3", "city", "--repeats", "-k", 1, "--model", "graph")


def test_a_corpus_may_be_named_by_a_number(empty, abridged):
    [result] = empty.run(write_lines(empty.folder / "2024.txt", planted_lines(100)))
    assert result["corpus"] == "2024"
