"""Texts to vectors, as a step of a scikit-learn pipeline."""

import os
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from w2v.api import train
from w2v.arrays import Array
from w2v.errors import UserError, WrongTypeError
from w2v.models.base import Model
from w2v.models.loading import load
from w2v.vectors.lookup import is_missing


class Embedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Trains word vectors on the texts that it is fitted to, and gives each text their mean.

    A text is a string or a list of tokens. A parameter that is None has the default of `w2v.train`,
    and `settings` takes any other of its keywords. With a `model`, or the path of one, it trains
    nothing. The fitted model is `model_`.
    """

    def __init__(
        self,
        dim: int | None = None,
        *,
        architecture: str | None = None,
        window: int | None = None,
        epochs: int | None = None,
        min_count: int | None = None,
        subwords: bool | None = None,
        threads: int | None = None,
        seed: int | None = None,
        settings: dict[str, Any] | None = None,
        model: Model | str | os.PathLike[str] | None = None,
    ) -> None:
        self.dim, self.architecture, self.window, self.epochs = dim, architecture, window, epochs
        self.min_count, self.subwords, self.threads, self.seed = min_count, subwords, threads, seed
        self.settings, self.model = settings, model

    def fit(self, X: Any, y: Any = None) -> Self:
        chosen = {k: v for k, v in self.get_params(deep=False).items() if v is not None}
        model, chosen = chosen.pop("model", None), chosen.pop("settings", {}) | chosen
        if model is None:
            texts = [text for text in _texts(X) if not is_missing(text)]
            self.model_ = train(pd.Series(texts, dtype=object), **chosen)
        elif chosen:
            raise UserError(f"`{min(chosen)}` has no effect with a trained `model`. Remove it.")
        else:
            self.model_ = model if isinstance(model, Model) else load(model)
        self._n_features_out = self.model_.dim
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.embed_many(_texts(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.non_deterministic = self.model is None and self.threads != 1
        tags.transformer_tags.preserves_dtype = []
        return tags


def _texts(given: Any) -> Any:
    """A table of one column, as a `ColumnTransformer` may pass on, stands for that column."""
    if isinstance(given, str | bytes) or getattr(given, "shape", ())[1:] not in ((), (1,)):
        raise WrongTypeError("Give a list of texts, or one column of them.")
    return np.asarray(given, object)[:, 0] if getattr(given, "ndim", 1) == 2 else given
