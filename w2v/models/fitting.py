"""From an encoded corpus and a plan to a finished model."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

from w2v.data.corpus import Corpus, Prepared
from w2v.engines.base import Plan
from w2v.models.base import Model
from w2v.models.families import family_named, make_plan
from w2v.resources import peak_memory
from w2v.settings import Training
from w2v.training.checkpoint import Checkpoint
from w2v.training.distributed.workers import Job, cluster_size, run_workers
from w2v.training.loop import Progress, Trained, run_epochs
from w2v.training.progress import Status, Watcher, progress_bar, timed

log = logging.getLogger(__name__)


def fit(
    corpus: Corpus,
    plan: Plan,
    checkpoints: Path | None = None,
    title: str = "Training",
    store: Callable[[Model], None] = lambda model: None,
    watch: Watcher = lambda status: None,
) -> Model:
    """Trains and corrects a model. The checkpoint is discarded only once `store` has it."""
    plan = plan.settled()
    log.info("%s starts with %s", title, plan.settings.public.model_dump(exclude_none=True))
    checkpoint = Checkpoint(checkpoints, plan, corpus.ids) if checkpoints else None
    with progress_bar(title) as show:

        def tell(status: Status) -> None:
            show(status)
            watch(status)

        progress = timed(plan, tell)
        if plan.workers > 1:
            trained = _run_replicas(plan, corpus, progress, checkpoints)
        else:
            trained = run_epochs(plan, corpus, progress, checkpoint)
    model = family_named(plan.settings.architecture)(
        plan.vocabulary,
        plan.finished(trained.weights) | plan.remembered(corpus),
        plan.settings.public.changed(learning_rate=trained.learning_rate, epochs=trained.epochs),
        trained.history,
        trained_on=[corpus.record, *plan.inherited()],
        notes={"peak_memory_bytes": peak_memory(), "peak_device_bytes": trained.peak_device_bytes},
    )
    model.correction = model.fitted_correction(corpus)
    store(model)
    if checkpoint:
        checkpoint.discard()
    return model


def refit(
    model: Model,
    settings: Training,
    prepared: Prepared,
    min_count: int,
    checkpoints: Path | None = None,
    title: str = "Training on all data",
    watch: Watcher = lambda status: None,
) -> Model:
    """Trains again with nothing held out, with the epochs and correction that validation gave."""
    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        corpus = model.kind.encode_whole(prepared.whole, min_count, Path(scratch), model.vocabulary)
        plan = make_plan(corpus.vocabulary, settings.changed(epochs=model.settings.epochs))
        refitted = fit(corpus, plan, checkpoints, title, watch=watch)
    refitted.correction, refitted.notes = model.correction, model.notes
    return refitted


def _class_name(value: object) -> str:
    return f"{type(value).__module__}:{type(value).__name__}"


def _run_replicas(
    plan: Plan, corpus: Corpus, progress: Progress, checkpoints: Path | None
) -> Trained:
    job = Job(
        corpus=corpus.folder,
        classes=(_class_name(plan), _class_name(plan.settings)),
        settings=plan.settings.model_dump(),
        checkpoints=checkpoints,
    )
    if cluster_size() == 1:
        return run_workers(job, progress)
    from w2v.training.distributed.cluster import lead  # loads torch

    return lead(job, progress)
