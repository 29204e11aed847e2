"""Opens a model folder, or another tool's vectors."""

import os
from pathlib import Path

from w2v.data.cleaning import Tokenizer
from w2v.data.corpus import TrainingData
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError, WrongTypeError
from w2v.io.model_folders import read_weights, require_whole
from w2v.io.registry import fetched, is_registered
from w2v.models.base import Model
from w2v.models.correction import Correction
from w2v.models.families import family_named
from w2v.models.imported.model import Imported
from w2v.vectors.quantising import restored
from w2v.vectors.vectors import check_count


def load(
    path: str | os.PathLike[str],
    tokenizer: Tokenizer | None = None,
    *,
    limit: int | None = None,
    encoding: str = "utf-8",
) -> Model:
    """Open a model folder, a vectors file, or a model in MLflow such as `models:/wiki@champion`.

    Of a file, only the first `limit` words are read, with keys in this `encoding`.
    A model never imports its own `tokenizer`.
    """
    if not isinstance(path, str | os.PathLike):
        raise WrongTypeError(
            f"A {type(path).__name__} is no path. Save it to a file, and name that."
        )
    if is_registered(path):
        with fetched(os.fspath(path)) as folder:  # mapped files outlive their names
            return load(folder, tokenizer, limit=limit)
    if limit is not None:
        check_count(limit, "limit")
    if not Path(path).is_dir():
        model: Model = Imported.read(path, limit, encoding)
    elif limit:
        raise UserError("A model folder is opened whole. Remove `limit`, and query with `among`.")
    else:
        model = read_model(Path(path))
        require_whole(Path(path))
    model.tokenizer = tokenizer
    return model


def read_checked_model(folder: Path) -> Model:
    """Compares every byte with its checksum, for a model that services will depend on."""
    model = read_model(folder)
    require_whole(folder, thorough=True)
    return model


def read_model(folder: Path) -> Model:
    """Opens a model folder without comparing its checksums."""
    try:
        weights, description = read_weights(folder)
        weights = restored(weights)
        vocabulary, settings = Vocabulary.load(folder), description["settings"]
        if not len(vocabulary) == len(vocabulary.counts) == len(weights["inputs"]):
            raise ValueError("its words and vectors differ in number")
        family = family_named(settings["architecture"]) if settings else Imported
        return family(
            vocabulary,
            weights,
            settings and family.Settings.model_validate(settings),
            description["history"],
            Correction.model_validate(description["correction"]),
            [data and TrainingData.model_validate(data) for data in description["trained_on"]],
            description["notes"],
        )
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise UserError(
            f"The model in {folder} is damaged: {error}. Copy or train it again."
        ) from None
