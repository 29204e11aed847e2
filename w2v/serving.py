"""The model as a function of a table: what MLflow's pyfunc flavour loads and serves."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from w2v.data.cleaning import import_tokenizer
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.numeric_ids import id_text
from w2v.models.base import Model
from w2v.models.loading import read_checked_model
from w2v.models.recommending import Offer, offers_repeats
from w2v.settings import unknown_name
from w2v.vectors.keys import listed
from w2v.vectors.lookup import Text, is_missing
from w2v.vectors.vectors import Ranked, check_count

TASKS = ("vector", "similar", "predict")
EVERYTHING = ["*"]  # MLflow needs a default, and an empty list must not offer everything
REQUIREMENTS = (
    "numpy",
    "pandas",
    "pydantic",
    "regex",
    "icu4py",
    "pyarrow",
    "scipy",
    "threadpoolctl",
)


def default_params(lexicon: Lexicon) -> dict[str, Any]:
    params: dict[str, Any] = {"task": "vector", "k": 10, "among": EVERYTHING, "exclude": []}
    return params | {"repeats": offers_repeats(lexicon)}


class Service:
    """Answers each row's `text`. If none of it is known, `known` is false and the vector zero.

    A recommender then predicts the most popular items.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        options = default_params(self.model.vocabulary.lexicon) | (params or {})
        if options["task"] not in TASKS:
            raise UserError(unknown_name("task", options["task"], TASKS))
        model, task, k, texts = self.model, options["task"], options["k"], _rows(model_input)
        check_count(k)
        among, exclude = (listed(_plain(options[name])) for name in ("among", "exclude"))
        offered = None if among == EVERYTHING else among
        vectors, counts = model.embed_and_count(texts)
        known, ranked = counts > 0, [Ranked() for _ in texts]
        if task == "predict":
            contexts = list(map(model.context_of, texts))
            offer = Offer.of(model, offered, exclude, options["repeats"])
            ranked = [*model.likeliest(contexts, k, offer)]
            known &= np.array(list(map(bool, contexts)), bool)
        elif task == "similar":
            asked = np.flatnonzero(known).tolist()
            own = [model.tokens(texts[at]) + exclude for at in asked]
            found = model.nearest_many(vectors[asked], k, own, offered)
            for at, each in zip(asked, found, strict=True):
                ranked[at] = each
        answers = {
            "known": known,
            "vector": (vectors * known[:, None]).tolist(),
            "words": [[word for word, _ in each] for each in ranked],
            "scores": [[score for _, score in each] for each in ranked],
        }
        if model.vocabulary.lexicon.labels:
            answers["labels"] = [[model.label(word) or "" for word, _ in each] for each in ranked]
        return pd.DataFrame(answers)


def _rows(given: Any) -> list[Text]:
    """From one text, a list of texts or lists, or a table's column `text` or only column."""
    given = _plain(given)
    if isinstance(given, list) and given and all(isinstance(row, dict) for row in given):
        given = pd.DataFrame(given, dtype=object)
    if isinstance(given, dict | pd.DataFrame):
        if "text" not in given and len(given.keys()) != 1:
            raise UserError("Give a list of texts, or a table with the column `text`.")
        given = given["text" if "text" in given else next(iter(given))]
    return [
        [id_text(cell) for cell in row if not is_missing(cell)]
        if isinstance(row, list | tuple)
        else ""
        if is_missing(row)
        else id_text(row)
        for row in map(_plain, listed(_plain(given)))
    ]


def _plain(value: Any) -> Any:
    """MLflow's server makes arrays of lists, and even of single values."""
    return value.tolist() if isinstance(value, np.ndarray) else value


def _load_pyfunc(path: str) -> Service:
    """A logged model brings its own code anyway, so here its tokeniser may be imported."""
    model = read_checked_model(Path(path))
    model.tokenizer = import_tokenizer(model.vocabulary.lexicon.cleaning)
    return Service(model)
