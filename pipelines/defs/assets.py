"""The asset graph of one corpus."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from pipelines.defs import checks
from pipelines.defs.metadata import leaderboard_table, stage_metadata
from pipelines.defs.resource import resource_key
from pipelines.messages import explanation
from pipelines.project.spec import CorpusSpec, identifier
from pipelines.run import CorpusRun
from pipelines.tracking.store import explained

Result = dg.MaterializeResult[Any]
Step = Callable[[CorpusRun], Result]


def _asset(
    spec: CorpusSpec,
    step: Step,
    deps: list[dg.AssetsDefinition],
    variant: str = "",
    check: str = "",
) -> dg.AssetsDefinition:
    """The step's name and docstring become the asset's."""
    corpus = identifier(spec.name)
    key = dg.AssetKey([corpus, *([identifier(variant)] if variant else []), step.__name__])

    @dg.asset(
        key=key,
        deps=deps,
        description=step.__doc__,
        group_name=corpus,
        kinds={identifier(variant)[:60]} if variant else None,  # the graph shows no key prefix
        required_resource_keys={resource_key(spec)},
        check_specs=[dg.AssetCheckSpec(check, asset=key)] if check else None,
    )
    def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult:  # type: ignore[type-arg]
        try:
            with explained():
                return step(getattr(context.resources, resource_key(spec)))
        except Exception as error:
            if message := explanation(error):
                raise dg.Failure(message) from None
            raise

    return materialize


def corpus(run: CorpusRun) -> Result:
    """The source's files, each with a digest of its content."""
    _ = run.stages.inputs.fingerprint  # taken now: a later change must cause another run
    return dg.MaterializeResult(metadata=stage_metadata(run.stages.corpus))


def tokens(run: CorpusRun) -> Result:
    """The cleaned tokens, split for training, validation and test."""
    stage = run.stages.tokens
    return dg.MaterializeResult(
        metadata=stage_metadata(stage), check_results=[checks.cleaning(run.spec.kind, stage)]
    )


def vocabulary(run: CorpusRun) -> Result:
    """The words that get vectors, and the corpus as their ids."""
    stage = run.stages.vocabulary
    return dg.MaterializeResult(
        metadata=stage_metadata(stage), check_results=[checks.coverage(stage)]
    )


def champion(run: CorpusRun) -> Result:
    """The model that services read. The best variant replaces it if sound and no worse."""
    verdict = run.decide_champion()
    findings = {check.name: check.finding for check in verdict.checks}
    metadata = {"verdict": verdict.text, **findings}
    return dg.MaterializeResult(metadata=metadata, check_results=[checks.promotion(verdict)])


def report(run: CorpusRun) -> Result:
    """One page with the leaderboard, calibration, a map and a neighbour search."""
    stage = run.publish_report()
    address = run.store.run_address(run.tracked(run.best.variant.name))
    links: dict[str, Any] = {
        "leaderboard": leaderboard_table(run.board),
        "report": dg.MetadataValue.url(f"{address}/artifacts/report.html"),
        "file": dg.MetadataValue.path(run.report_file),
    }
    if run.verdict and not run.spec.experiment:
        run.results.note(f"fingerprint/{run.spec.name}", run.stages.inputs.fingerprint)
    return dg.MaterializeResult(metadata=links | stage_metadata(stage))


def _variant_assets(
    spec: CorpusSpec, name: str, words: dg.AssetsDefinition
) -> list[dg.AssetsDefinition]:
    def table(kind: str) -> Step:
        def step(run: CorpusRun) -> Result:
            return dg.MaterializeResult(metadata=stage_metadata(run.variants[name].tables[kind]))

        step.__name__, step.__doc__ = kind, spec.variants[name].tables[kind]
        return step

    def model(run: CorpusRun) -> Result:
        """The trained model, logged as one MLflow run."""
        link = {"mlflow_run": dg.MetadataValue.url(run.store.run_address(run.tracked(name)))}
        return dg.MaterializeResult(metadata=link | stage_metadata(run.variants[name].model))

    def evaluation(run: CorpusRun) -> Result:
        """Scores on held-out data and on the benchmarks."""
        return dg.MaterializeResult(metadata=stage_metadata(run.evaluated(name)))

    def recalibration(run: CorpusRun) -> Result:
        """How far the probabilities can be trusted, raw and corrected."""
        return dg.MaterializeResult(metadata=stage_metadata(run.recalibrated(name)))

    tables = [_asset(spec, table(kind), [words], name) for kind in spec.variants[name].tables]
    trained = _asset(spec, model, tables or [words], name)
    return [
        *tables,
        trained,
        *(_asset(spec, s, [trained], name) for s in (evaluation, recalibration)),
    ]


def corpus_assets(spec: CorpusSpec) -> list[dg.AssetsDefinition]:
    ingested = _asset(spec, corpus, [])
    cleaned = _asset(spec, tokens, [ingested], check="cleaning")
    words = _asset(spec, vocabulary, [cleaned], check="coverage")
    variants = [_variant_assets(spec, name, words) for name in spec.variants]
    evaluations, recalibrations = ([assets[at] for assets in variants] for at in (-2, -1))
    decided = _asset(spec, champion, evaluations, check="promotion")
    reported = _asset(spec, report, [decided, *recalibrations])
    return [
        ingested,
        cleaned,
        words,
        *(asset for assets in variants for asset in assets),
        decided,
        reported,
    ]
