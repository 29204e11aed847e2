"""The model folder: JSON and NumPy files, never a pickle."""

import os
from pathlib import Path

import numpy as np

from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import UserError
from w2v.files import read_json, replacing, write_json
from w2v.model import Model
from w2v.prediction import Correction
from w2v.settings import Training

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
_VOCABULARY_FILES = ("words.json", "lexicon.json", "counts.npy")


def save_model(model: Model, folder: str | os.PathLike[str]) -> None:
    folder = Path(folder).resolve()
    if folder.exists() and not _holds_only_a_model(folder):
        raise UserError(f"{folder} holds other files than a model's. Choose a new or empty folder.")
    with replacing(folder) as draft:
        draft.mkdir()
        write_model(model, draft)


def _holds_only_a_model(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    try:
        weights = [f"{name}.npy" for name in read_json(folder / DESCRIPTION)["weights"]]
        ours = {DESCRIPTION, *_VOCABULARY_FILES, *weights}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    return {file.name for file in folder.iterdir()} <= ours


def write_model(model: Model, folder: Path) -> None:
    model.vocabulary.save(folder)
    for name, array in model.weights.items():
        np.save(folder / f"{name}.npy", array)
    description = {
        "format_version": FORMAT_VERSION,
        "weights": list(model.weights),
        "settings": model.settings and model.settings.model_dump(),
        "correction": model.correction.model_dump(),
        "history": model.epochs,
        "notes": model.notes,
    }
    write_json(folder / DESCRIPTION, description)


def read_model(folder: Path) -> Model:
    if not (folder / DESCRIPTION).exists():
        raise UserError(f"{folder} is no model folder: it has no {DESCRIPTION}. Check the path.")
    try:
        description = read_json(folder / DESCRIPTION)
        if description["format_version"] > FORMAT_VERSION:
            raise UserError(f"{folder} was saved by a later w2v. Upgrade w2v to open it.")
        vocabulary = Vocabulary.load(folder)
        weights = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in description["weights"]
        }
        if not len(vocabulary) == len(vocabulary.counts) == len(weights["inputs"]):
            raise ValueError("its words and vectors differ in number")
        settings = description["settings"] and Training.model_validate(description["settings"])
        correction = Correction.model_validate(description["correction"])
        history, notes = description["history"], description["notes"]
        return Model(vocabulary, weights, settings, history, correction, notes)
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise UserError(
            f"The model in {folder} is damaged: {error}. Copy or train it again."
        ) from None
