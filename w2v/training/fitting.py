"""From an encoded corpus and settings to a finished model."""

import logging
from collections.abc import Callable
from pathlib import Path

from w2v.corpus.encoding import Corpus
from w2v.correction import correction_for
from w2v.engines.choice import choose_engine
from w2v.model import Model
from w2v.resources import peak_memory
from w2v.training.checkpoint import Checkpoint
from w2v.training.loop import Trained, run_epochs
from w2v.training.plan import Plan
from w2v.training.progress import progress_bar
from w2v.training.workers import run_workers

log = logging.getLogger(__name__)


def fit(
    corpus: Corpus,
    plan: Plan,
    checkpoints: Path | None = None,
    title: str = "Training",
    store: Callable[[Model], None] = lambda model: None,
) -> Model:
    """The checkpoint is discarded only once `store` has the model."""
    plan = choose_engine(plan)
    log.info("Training with %s", plan.settings.public.model_dump(exclude_none=True))
    checkpoint = Checkpoint(checkpoints, plan, corpus.ids) if checkpoints else None
    with progress_bar(title, plan.epochs) as progress:
        if plan.settings.workers > 1:
            trained = run_workers(plan, corpus, progress, checkpoints)
        else:
            trained = run_epochs(plan, corpus.ids, progress, checkpoint)
    model = _finished_model(plan, corpus, trained)
    store(model)
    if checkpoint:
        checkpoint.discard()
    return model


def _finished_model(plan: Plan, corpus: Corpus, trained: Trained) -> Model:
    weights = dict(trained.weights)
    if plan.bags:
        weights["ngrams"] = weights["inputs"][len(plan.vocabulary) :]
        weights["inputs"] = plan.bags.means(weights["inputs"])
    if plan.tree:
        weights["tree"] = plan.tree.children
    if plan.noise:
        weights["log_noise"] = plan.noise.log_probabilities
    usage = {"peak_memory_bytes": peak_memory(), "peak_device_bytes": trained.peak_device_bytes}
    settings = plan.settings.public.changed(learning_rate=trained.learning_rate)
    model = Model(plan.vocabulary, weights, settings, trained.history, notes=usage)
    model.correction = correction_for(model, corpus)
    return model
