"""`w2v.train`: the whole path from a source to a model, with nothing cached."""

import io
import logging
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from w2v.data.cleaning import Tokenizer, import_tokenizer
from w2v.data.kind import Source, corpus_setting_names, parse_corpus
from w2v.errors import UserError
from w2v.io.records import cell_text
from w2v.io.source_file import SourceFile
from w2v.io.sources import find_files
from w2v.models.base import Model
from w2v.models.families import make_plan, parse_variant, variant_setting_names
from w2v.models.fitting import fit
from w2v.settings import split_settings

Data = Any  # a path or a list of them, a pandas Series or DataFrame, or lists of tokens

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
    if corpus_settings.holdout is None and not training.needs_validation:
        corpus_settings = corpus_settings.changed(holdout=0.0)

    with tempfile.TemporaryDirectory(prefix="w2v-") as scratch:
        prepared = kind.prepare(as_source(source, tokenizer), corpus_settings, Path(scratch))
        whole, account = kind.check_reading(prepared.statistics)
        log.log(logging.INFO if whole else logging.WARNING, "%s", account)
        corpus = kind.encode(prepared, corpus_settings, Path(scratch, "corpus"))
        plan = make_plan(corpus.vocabulary, training)
        model = fit(corpus, plan, Path(checkpoints) if checkpoints else None)
    model.tokenizer = tokenizer or import_tokenizer(model.vocabulary.lexicon.cleaning)
    return model


def as_source(data: Data, tokenizer: Tokenizer | None = None) -> Source:
    pandas = sys.modules.get("pandas")
    if (
        pandas
        and isinstance(data, pandas.Series)
        and not data.map(pandas.api.types.is_list_like).any()
    ):
        data = data.to_frame("text").reset_index(drop=True)
    if pandas and isinstance(data, pandas.DataFrame):
        return Source([_as_file(data)], tokenizer=tokenizer)
    paths: Any = [data] if isinstance(data, str | os.PathLike) else data
    if not (
        isinstance(paths, list | tuple)
        and paths
        and all(isinstance(p, str | os.PathLike) for p in paths)
    ):
        return Source(rows=paths, tokenizer=tokenizer)
    try:
        listings = [find_files(path) for path in paths]
    except UserError as error:
        hint = " Give texts as a pandas Series, or as lists of tokens." * (paths is data)
        raise UserError(f"{error}{hint}") from None
    if skipped := [name for listing in listings for name in listing.skipped]:
        log.info("Skipped: %s", ", ".join(skipped))
    return Source(
        list({f.name: f for listing in listings for f in listing}.values()), tokenizer=tokenizer
    )


def _as_file(frame: Any) -> SourceFile:
    """A data frame is read as the Parquet file that it would make."""
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    if not frame.columns.is_unique:
        raise UserError("The data frame has two columns with the same name. Rename one.")
    mixed = {
        name: frame[name].map(cell_text, "ignore") for name in frame if frame[name].dtype == object
    }
    content = frame.assign(**mixed).to_parquet(index=False)
    return SourceFile("The data frame", "frame.parquet", partial(io.BytesIO, content))
