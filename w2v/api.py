"""`w2v.train`: the whole path from a source to a model, with nothing cached."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

from w2v.data.cleaning import import_tokenizer
from w2v.data.given import Data, as_source
from w2v.data.kind import corpus_setting_names, parse_corpus
from w2v.models.base import Model
from w2v.models.families import make_plan, parse_variant, variant_setting_names
from w2v.models.fitting import fit, refit
from w2v.settings import split_settings

log = logging.getLogger(__name__)


def train(
    source: Data, *, checkpoints: str | os.PathLike[str] | None = None, **settings: Any
) -> Model:
    """Train on files, folders, globs or URLs, on pandas data, or on token lists or triples.

    Takes every corpus and variant setting. With a `checkpoints` folder, the same call goes on
    where an interrupted one stopped.
    """
    settings = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}
    tokenizer = settings.get("tokenizer") if callable(settings.get("tokenizer")) else None
    if tokenizer:
        name = getattr(tokenizer, "__qualname__", type(tokenizer).__name__)
        settings["tokenizer"] = f"{getattr(tokenizer, '__module__', None) or 'builtins'}:{name}"
    of_corpus, of_variant = split_settings(
        settings, corpus_setting_names(), variant_setting_names()
    )
    kind, corpus_settings = parse_corpus(of_corpus)
    training = parse_variant(of_variant, kind)
    wants_all = not corpus_settings.chooses_held_out
    if wants_all and not training.needs_validation:
        corpus_settings = corpus_settings.changed(holdout=0.0)
    folder = Path(checkpoints) if checkpoints else None

    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        prepared = kind.prepare(as_source(source, tokenizer), corpus_settings, Path(scratch))
        whole, account = kind.check_reading(prepared.statistics)
        log.log(logging.INFO if whole else logging.WARNING, "%s", account)
        corpus = kind.encode(prepared, corpus_settings, Path(scratch, "corpus"))
        plan = make_plan(corpus.vocabulary, training)
        model = fit(corpus, plan, folder)
        if wants_all and kind.refits and prepared.lacks_some:
            model = refit(
                model, training, prepared, kind.min_count(prepared, corpus_settings), folder
            )
    model.tokenizer = tokenizer or import_tokenizer(model.vocabulary.lexicon.cleaning)
    return model
