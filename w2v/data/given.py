"""What a caller of the library gives as data, as the source that a kind reads."""

import io
import logging
import os
import sys
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Any

from w2v.data.cleaning import Tokenizer
from w2v.data.kind import Source
from w2v.errors import UserError
from w2v.io.records import cell_text
from w2v.io.source_file import SourceFile
from w2v.io.sources import find_files

Data = Any  # a path or a list of them, a pandas Series or DataFrame, or lists of tokens

log = logging.getLogger(__name__)


def as_source(data: Data, tokenizer: Tokenizer | None = None) -> Source:
    if isinstance(data, list) and data and isinstance(data[0], dict):
        data = import_module("pandas").DataFrame(data, dtype=object)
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
        rows = map(_as_row, paths) if isinstance(paths, Iterable) else paths
        return Source(rows=rows, tokenizer=tokenizer)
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


def _as_row(row: Any) -> Any:
    if isinstance(row, dict) or hasattr(row, "columns"):  # it would be read as its keys
        raise UserError(
            f"A {type(row).__name__} is no list of tokens. Give one DataFrame, or a list of dicts."
        )
    return row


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
