"""The model as a function of a table: what MLflow's pyfunc flavour loads and serves."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from w2v.data.cleaning import import_tokenizer
from w2v.errors import UserError
from w2v.io.model_folders import require_whole
from w2v.models.base import Model
from w2v.models.loading import load
from w2v.settings import unknown_name

TASKS = ("vector", "similar", "predict")
DEFAULT_PARAMS = {"task": "vector", "k": 10}
REQUIREMENTS = ("numpy", "pandas", "pydantic", "regex", "icu4py")


class Service:
    """Answers each row's `text`. If none of it is known, `known` is false and the vector zero."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        options: dict[str, Any] = DEFAULT_PARAMS | (params or {})
        if options["task"] not in TASKS:
            raise UserError(unknown_name("task", options["task"], TASKS))
        answers = [
            self._answer(text, options["task"], options["k"]) for text in _texts(model_input)
        ]
        return pd.DataFrame(answers, columns=["known", "vector", "words", "scores"])

    def _answer(
        self, text: str, task: str, k: int
    ) -> tuple[bool, list[float], list[str], list[float]]:
        vector = self.model.embed(text)
        if vector is None:
            return False, np.zeros(self.model.dim).tolist(), [], []
        ranked = []
        if task == "similar":
            ranked = self.model.nearest(vector, k, exclude=self.model.tokens(text))
        elif task == "predict":
            ranked = self.model.recommend(text, k=k)
        return True, vector.tolist(), [word for word, _ in ranked], [score for _, score in ranked]


def _texts(given: Any) -> list[str]:
    """From one text, a list of them, or a table's column `text` or only column."""
    if isinstance(given, dict):
        given = {name: np.atleast_1d(column) for name, column in given.items()}
    elif isinstance(given, str | np.ndarray):
        given = np.atleast_1d(given).tolist()
    table = pd.DataFrame(given, dtype=object)
    if "text" not in table and len(table.columns) > 1:
        raise UserError("Give a list of texts, or a table with the column `text`.")
    column = table["text"] if "text" in table else table.iloc[:, 0] if table.size else []
    return ["" if pd.isna(text) is True else str(text) for text in column]


def _load_pyfunc(path: str) -> Service:
    """A logged model brings its own code anyway, so here its tokeniser may be imported."""
    model = load(path)
    require_whole(Path(path), thorough=True)
    model.tokenizer = import_tokenizer(model.vocabulary.lexicon.cleaning)
    return Service(model)
