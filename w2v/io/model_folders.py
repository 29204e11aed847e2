"""The model folder: JSON and NumPy files, never a pickle."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from w2v.arrays import Array
from w2v.errors import UserError
from w2v.io.checksums import checksums, damaged_file
from w2v.io.files import read_json, replacing, write_json

FORMAT_VERSION = 2
DESCRIPTION = "model.json"
_VOCABULARY_FILES = ("words.json", "lexicon.json", "counts.npy")


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Yields an empty folder that replaces `folder`, unless that holds anything but a model."""
    if folder.exists() and not _holds_only_a_model(folder):
        raise UserError(f"{folder} holds other files than a model's. Choose a new or empty folder.")
    with replacing(folder) as draft:
        draft.mkdir()
        if folder.exists():
            shutil.copymode(folder, draft)
        yield draft


def _holds_only_a_model(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    try:
        weights = [f"{name}.npy" for name in read_json(folder / DESCRIPTION)["weights"]]
        ours = {DESCRIPTION, *_VOCABULARY_FILES, *weights}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    return {file.name for file in folder.iterdir()} <= ours


def write_weights(folder: Path, weights: dict[str, Array], description: dict[str, Any]) -> None:
    for name, array in weights.items():
        np.save(folder / f"{name}.npy", array)
    names = [*_VOCABULARY_FILES, *(f"{name}.npy" for name in weights)]
    files = checksums(folder, (folder / name for name in names))
    contents = {"format_version": FORMAT_VERSION, "weights": list(weights), "files": files}
    write_json(folder / DESCRIPTION, contents | description)


def require_whole(folder: Path, thorough: bool = False) -> None:
    """Compares a model's files with their checksums. Format version 1 has none."""
    if name := damaged_file(folder, read_json(folder / DESCRIPTION).get("files", {}), thorough):
        raise UserError(
            f"The model in {folder} is damaged: {name} is not as it was saved. "
            "Copy or train it again."
        )


def read_weights(folder: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    """The weights, memory-mapped, and the description in today's format."""
    if not (folder / DESCRIPTION).exists():
        raise UserError(f"{folder} is no model folder: it has no {DESCRIPTION}. Check the path.")
    description = read_json(folder / DESCRIPTION)
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was saved by a later w2v. Upgrade w2v to open it.")
    if description.pop("format_version") == 1:
        _migrate_version_1(description)
    names = description.pop("weights")
    arrays = [np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in names]
    return dict(zip(names, arrays, strict=True)), description


def _migrate_version_1(description: dict[str, Any]) -> None:
    """It kept TransE's settings in the notes, and did not say what a model was trained on."""
    if settings := description["notes"].pop("settings", None):
        del settings["engine"]
        description["settings"] = settings | {"architecture": "transe"}
    if description["settings"] and description["settings"].get("hidden") is None:
        description["settings"].pop("hidden", None)
    description["trained_on"] = [None]
