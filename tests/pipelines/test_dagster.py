"""What Dagster shows is what a rebuild would give."""

import threading
from types import SimpleNamespace

import dagster as dg
import fsspec
import numpy as np
from fsspec.implementations.memory import MemoryFileSystem

import w2v
from pipelines.defs.versions import relink
from pipelines.stages import model as model_stage
from pipelines.stages import sharing
from pipelines.tracking import live
from pipelines.tracking.store import Store
from pipelines.workspace.results import Results
from tests.corpora import plan_of, planted_lines
from tests.pipelines.conftest import short_name
from w2v import defaults

STAGES = ("subsampling", "noise_table", "model", "evaluation", "recalibration")
LAST = {"champion", "report"}


def of_variant(name):
    return {f"{name}/{stage}" for stage in STAGES}


def materialized(result):
    return {short_name(e.asset_key) for e in result.get_asset_materialization_events()}


def test_an_edit_makes_exactly_its_followers_stale(project, monkeypatch):
    project.edit("sgns: {}", "sgns: {}\n  cbow: {architecture: cbow}")
    project.run()
    text = (project.folder / "w2v.yaml").read_text()
    for old, new, stale in [
        ("threads: 1", "threads: 2", set()),
        ("sgns: {}", "sgns: {window: 5, seed: 1}", set()),
        ("sgns: {}", "sgns: {window: 2}", of_variant("sgns") | LAST),
        ("keep: 1", "metric: pairs", LAST),
        (
            "keep: 1",
            "min_count: 3",
            {"vocabulary"} | of_variant("sgns") | of_variant("cbow") | LAST,
        ),
    ]:
        (project.folder / "w2v.yaml").write_text(text.replace(old, new))
        assert project.stale() == stale, new
    (project.folder / "w2v.yaml").write_text(text.replace("threads: 1", "threads: 2"))
    assert all(result["cached"] for result in project.run())
    (project.folder / "data/0.txt").rename(project.folder / "data/renamed.txt")
    assert project.stale() == set()
    with (project.folder / "pairs.csv").open("a") as file:
        file.write("c1w1,c1w2,1\n")
    assert project.stale() == {"sgns/evaluation", "cbow/evaluation"} | LAST
    monkeypatch.setattr(defaults, "subsample", lambda tokens: 0.01)
    assert of_variant("sgns") < project.stale()
    assert not project.run("--variant", "sgns")[0]["cached"]


def test_whatever_is_built_is_shown_as_built(project):
    assert materialized(project.materialize("corpus")) == {"corpus"}
    assert project.stale() == set()
    project.add_data(1)
    assert project.stale() == {"corpus", "tokens", "vocabulary"} | of_variant("sgns") | LAST
    built = materialized(project.materialize("sgns/evaluation"))
    assert built == {"corpus", "tokens", "vocabulary"} | of_variant("sgns") - {"sgns/recalibration"}
    assert project.stale() == {"sgns/recalibration"} | LAST
    assert materialized(project.materialize("champion")) == {"champion"}
    project.materialize("report")
    project.w2v("promote", "--rollback")
    assert project.stale() == {"report"}
    project.materialize("report")
    project.registry.client.set_registered_model_alias("toy", "champion", "2")  # as in MLflow's UI
    assert project.stale() == {"report"}


def test_the_launchpad_overrides_only_what_it_names(project):
    loaded = project.definitions
    project.edit("epochs: 3", "epochs: 2")
    project.materialize("sgns/model", config={"sgns": {"noise_exponent": 0.0}}, definitions=loaded)
    model = w2v.load(
        project.workspace / "cache" / Results(project.workspace).variant("toy/sgns").model
    )
    assert (np.ptp(model.weights["log_noise"]), model.settings.epochs) == (0, 2)
    assert project.mlflow_runs()[0].data.tags["w2v.experiment"] == "true"
    assert "sgns/model" in project.stale()


def test_progress_reaches_the_log_and_mlflow_during_training(project, monkeypatch):
    tell, seen = live.LiveProgress.__call__, []

    def tell_and_look(self, status):
        tell(self, status)
        seen.append(len(self.store.client.get_metric_history(self.run_id, "loss")))

    monkeypatch.setattr(live, "EPOCH_SECONDS", 0)
    monkeypatch.setattr(live.LiveProgress, "__call__", tell_and_look)
    project.edit("epochs: 3", "epochs: 4")
    result = project.materialize("sgns/model")
    assert {1, 2, 3} <= set(seen)
    losses = Store(project.workspace).client.get_metric_history(
        project.mlflow_runs()[0].info.run_id, "loss"
    )
    assert sorted(point.step for point in losses) == [1, 2, 3, 4]
    with project.workspace.dagster() as instance:
        lines = [entry.user_message for entry in instance.all_logs(result.run_id)]
    assert any(
        all(part in line for part in ("sgns: epoch 3/4, loss", "words/s", "left")) for line in lines
    )


def test_a_cached_asset_does_not_wait_for_another_training(project, monkeypatch):
    fit, outcomes = model_stage.fit, []

    def fit_after_a_cached_run(*arguments):
        outcomes.append(project.materialize("sgns/evaluation").success)
        outcomes.append(project.tick())
        return fit(*arguments)

    monkeypatch.setattr(model_stage, "fit", fit_after_a_cached_run)
    project.edit("sgns: {}", "sgns: {}\n  slow: {seed: 2}")
    assert project.materialize("slow/model").success
    assert outcomes == [True, "A run of this corpus is still going on."]


def test_two_variants_train_at_once_where_the_cores_allow(project, monkeypatch, original):
    fit, both = model_stage.fit, threading.Barrier(2)

    def fit_together(*arguments):
        both.wait(200)
        return fit(*arguments)

    monkeypatch.setattr(sharing, "usable_cores", lambda: 2)
    monkeypatch.setattr(model_stage, "fit", fit_together)
    project.edit("sgns: {}", "a: {vectors: input}\n  b: {seed: 3}")
    a, b = (w2v.load(result["model"]) for result in project.run())
    assert np.array_equal(a.vectors, w2v.load(original.first["model"]).weights["inputs"])
    assert b.settings.seed == 3
    assert project.stale() == set()


def test_the_machine_is_shared_by_cores_and_cards(model, monkeypatch):
    def share(cores, cards, *variants):
        monkeypatch.setattr(sharing, "usable_cores", lambda: cores)
        monkeypatch.setattr(sharing, "card_count", lambda: cards)
        return sharing.share_machine([plan_of(model.vocabulary, **each) for each in variants])

    assert share(8, 0, {}, {}) == (1, None, False)
    assert share(32, 0, {}, {}) == (2, 16, False)
    assert share(4, 0, *[{"threads": 2}] * 3) == (2, 2, False)
    assert share(16, 1, {}, {}).trainings == 1
    assert share(16, 4, {}, {}) == (2, 8, True)
    assert share(16, 2, {"device": "cuda:0"}, {"device": "cuda:1"}) == (2, 8, False)
    assert share(16, 2, {"device": "cuda:1"}, {}).trainings == 1
    assert share(32, 0, {"workers": 2}, {}).trainings == 1


def test_a_schedule_does_not_repeat_a_failure_and_then_goes_green(project):
    assert project.tick() is True
    assert "Neither the data nor" in project.tick()
    (project.folder / "data/bad.txt.gz").write_bytes(b"no gzip")
    assert project.tick() is False
    assert "Nothing has changed since this failure: Cannot read" in project.tick()
    (project.folder / "data/bad.txt.gz").unlink()
    assert project.tick() is True
    assert project.stale() == set()
    assert "Neither the data nor" in project.tick()


def test_a_schedule_waits_for_a_file_that_is_still_written(project, monkeypatch):
    with (project.folder / "data/new.txt").open("w") as file:
        print("c0w0 c0w1", file=file, flush=True)
        assert "new.txt is still being written" in project.tick()
    growing = SimpleNamespace(
        sleep=lambda _: (project.folder / "data/new.txt").write_text("c0w0 c0w1 c0w2")
    )
    monkeypatch.setattr("pipelines.project.inputs.time", growing)
    assert "new.txt is still being written" in project.tick()


def test_a_schedule_tries_again_after_a_failure_that_may_pass(project, monkeypatch):
    project.add_data(1)
    with monkeypatch.context() as patch:
        patch.setattr(model_stage, "fit", lambda *_: bytearray(1 << 60))
        assert project.tick() is False
    assert project.tick() is True


def test_a_schedule_bounds_the_disk(project):
    for seed in (1, 2, 3):
        project.add_data(seed)
        assert project.tick() is True
    root = project.workspace.root
    # The run by hand stays, with the newest scheduled one and the one that is `previous`.
    assert len(list(root.glob("mlflow/**/MLmodel"))) == 2 * 3
    assert len(list(root.glob("mlflow/artifacts/toy/*/artifacts/report.html"))) == 3
    assert len(list(root.glob("cache/model/*"))) == 2
    assert len(list(root.glob("dagster/history/runs/*-*.db"))) == len(project.dagster_runs()) == 2
    assert sorted(int(version.version) for version in project.registry.versions()) == [1, 3, 4]
    assert project.stale() == set()
    assert project.w2v("compare", "--all").count("ranked by") == 3


def test_a_tick_costs_one_listing_of_a_remote_folder(project):
    class Counting(MemoryFileSystem):
        protocol, asked = "counting", 0
        find = fsspec.AbstractFileSystem.find

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix("counting://"))

        def ls(self, path, detail=True, **options):
            Counting.asked += 1
            return [each | {"ETag": "1"} for each in super().ls(path, True)]

        def info(self, path, **options):
            Counting.asked += 1
            return super().info(path) | {"ETag": '"1"'}  # spelt otherwise than in its listing

    fsspec.register_implementation("counting", Counting, clobber=True)
    Counting().pipe(
        {f"/many/{n}.txt": " ".join(line).encode() for n, line in enumerate(planted_lines(40))}
    )
    project.edit("source: data", "source: counting://many")
    assert project.tick() is True
    Counting.asked = 0
    assert "Neither the data nor" in project.tick()
    assert 0 < Counting.asked < 8


def test_a_users_project_merges_ours_and_feeds_it(project):
    @dg.asset(key_prefix="warehouse")
    def export():
        project.add_data(1)

    @dg.asset(deps=[["toy", "champion"]])
    def index():
        return len(project.champion())

    project.edit("keep: 1", "deps: warehouse/export")
    executor = dg.in_process_executor.configured({}, "theirs")
    theirs = dg.Definitions([export, index], jobs=[dg.define_asset_job("all")], executor=executor)
    job = dg.Definitions.merge(theirs, project.definitions).resolve_job_def("all")
    assert job.executor_def.name == "theirs"
    with dg.DagsterInstance.ephemeral() as instance:
        assert job.execute_in_process(instance=instance).output_for_node("index") == 70


def test_links_follow_mlflow_to_another_port(project):
    key = dg.AssetKey(["toy", "sgns", "model_sgns"])
    with project.workspace.dagster() as instance:
        relink(instance, [key], "http://127.0.0.1:5001")
        [record] = instance.fetch_observations(key, limit=1).records
    assert record.asset_observation.metadata["mlflow_run"].url.startswith(
        "http://127.0.0.1:5001/#/"
    )
    assert project.stale() == set()
