"""`w2v.train`: the whole path from a source to a model, with nothing cached."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from w2v import defaults
from w2v.corpus.cleaning import Cleaner, Tokenizer, import_tokenizer
from w2v.corpus.preparation import Prepared, prepare_text
from w2v.corpus.rules import complete_rules, with_stop_words
from w2v.corpus.sessions import prepare_sessions
from w2v.corpus.sources import find_files
from w2v.corpus.tokenising import tokenise_file, tokenise_lists
from w2v.errors import UserError
from w2v.model import Model
from w2v.objectives import OBJECTIVES
from w2v.settings import CorpusSettings, Reading, Training, split_settings
from w2v.training.fitting import fit
from w2v.training.plan import Plan

Source = str | os.PathLike[str] | Iterable[Iterable[str]]


def train(
    source: Source, *, checkpoints: str | os.PathLike[str] | None = None, **settings: Any
) -> Model:
    """Train on a file, folder, glob or URL, or on token lists, which are taken as they are.

    Takes every corpus and variant setting. With a `checkpoints` folder, the same call goes on
    where an interrupted one stopped.
    """
    settings = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}
    tokenizer = settings.get("tokenizer") if callable(settings.get("tokenizer")) else None
    if tokenizer:
        name = getattr(tokenizer, "__qualname__", type(tokenizer).__name__)
        settings["tokenizer"] = f"{getattr(tokenizer, '__module__', None) or 'builtins'}:{name}"
    corpus_values, training_values = split_settings(settings, CorpusSettings, Training)
    if corpus_values.get("sessions"):
        training_values = defaults.session_variant(training_values)
    training = Training.parse(training_values)
    # Text is held out only where the correction cannot do without it.
    if OBJECTIVES[training.objective].score != "rank" and not training.mask_session:
        corpus_values.setdefault("holdout", 0)
    if not isinstance(source, str | os.PathLike):
        if stray := corpus_values.keys() & {*Reading.model_fields, "sessions"}:
            raise UserError(f"`{stray.pop()}` has no effect on token lists. Remove it.")
        corpus_values["tokenized"] = True
    corpus_settings = CorpusSettings.parse(corpus_values)

    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        prepared = prepare(source, corpus_settings, Path(scratch), tokenizer)
        corpus = prepared.encode(corpus_settings, Path(scratch, "corpus"))
        plan = Plan.of(corpus.vocabulary, training)
        model = fit(corpus, plan, Path(checkpoints) if checkpoints else None)
    model.tokenizer = tokenizer or import_tokenizer(corpus_settings)
    return model


def prepare(
    source: Source, settings: CorpusSettings, folder: Path, tokenizer: Tokenizer | None = None
) -> Prepared:
    if not isinstance(source, str | os.PathLike):
        rules = with_stop_words(settings.cleaning)
        parts = [tokenise_lists(source, Cleaner(rules), folder / "lists")]
        return prepare_text(parts, settings, rules, folder)
    files = find_files(source)
    if settings.sessions:
        return prepare_sessions(files, settings, folder)
    cleaner = Cleaner(complete_rules(settings, files), tokenizer or import_tokenizer(settings))
    parts = [
        tokenise_file(file, settings, cleaner, folder / "files" / str(number))
        for number, file in enumerate(files)
    ]
    return prepare_text(parts, settings, cleaner.rules, folder)
