"""Opens a model folder, or another tool's vectors."""

import os
from pathlib import Path

import numpy as np

from w2v.data.cleaning import Cleaning, Tokenizer
from w2v.data.corpus import TrainingData
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError
from w2v.io.model_folders import read_weights, require_whole
from w2v.io.registry import fetched, is_registered
from w2v.io.vector_files import read_vectors
from w2v.models.base import Model
from w2v.models.correction import Correction
from w2v.models.families import family_named


def load(path: str | os.PathLike[str], tokenizer: Tokenizer | None = None) -> Model:
    """Open a model folder, a vectors file, or a model in MLflow such as `models:/wiki@champion`.

    A model never imports its own `tokenizer`.
    """
    if is_registered(path):
        with fetched(os.fspath(path)) as folder:  # mapped files outlive their names
            return load(folder, tokenizer)
    if Path(path).is_dir():
        model = read_model(Path(path))
        require_whole(Path(path))
    else:
        model = _read_vectors(path)
    model.tokenizer = tokenizer
    return model


def read_model(folder: Path) -> Model:
    """Opens a model folder without comparing its checksums."""
    try:
        weights, description = read_weights(folder)
        vocabulary, settings = Vocabulary.load(folder), description["settings"]
        if not len(vocabulary) == len(vocabulary.counts) == len(weights["inputs"]):
            raise ValueError("its words and vectors differ in number")
        family = family_named(settings["architecture"]) if settings else Model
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


def _read_vectors(path: str | os.PathLike[str]) -> Model:
    words, matrix = read_vectors(path)
    lexicon = Lexicon(cleaning=Cleaning(fold_case=all(word == word.lower() for word in words)))
    unknown_counts = np.zeros(len(words), np.int64)
    return Model(Vocabulary(words, unknown_counts, lexicon), {"inputs": matrix})
