"""A scikit-learn classifier that trains on a share of the negatives, and corrects for that."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import (
    _safe_indexing,
    check_array,
    check_random_state,
    column_or_1d,
    get_tags,
    indexable,
)
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from w2v.arrays import Array
from w2v.recalibration import check_rate, recalibrate


class DownsampledClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fits `estimator` on all positives and a share of the negatives, and corrects its output.

    The negative class is the more frequent of the two. The default estimator is logistic
    regression. Features are passed on untouched, so a pipeline still gets its data frame.
    """

    def __init__(
        self, estimator: Any = None, negative_rate: float = 0.1, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.negative_rate = negative_rate
        self.random_state = random_state

    def _inner(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        check_rate(self.negative_rate)
        validate_data(self, X, y, skip_check_array=True)
        X, y = indexable(X, column_or_1d(y, warn=True))
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The target is {kind}.")
        self.classes_, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(self.classes_) < 2:
            raise ValueError(f"Training needs two classes, and y has {len(self.classes_)} class.")
        self._negative = int(sizes.argmax())
        negatives = np.flatnonzero(labels == self._negative)
        count = max(1, round(self.negative_rate * len(negatives)))
        kept = labels != self._negative
        kept[check_random_state(self.random_state).choice(negatives, count, replace=False)] = True
        weights = _check_sample_weight(sample_weight, y, ensure_non_negative=True)
        if len(set(labels[kept & (weights > 0)].tolist())) < 2:
            raise ValueError("Training needs both classes, and one has only weights of zero.")
        self.negative_rate_ = weights[negatives] @ kept[negatives] / weights[negatives].sum()
        rows = np.flatnonzero(kept)
        X = X if hasattr(X, "__getitem__") else np.asarray(X)
        if not hasattr(X, "columns") and not isinstance(self._inner(), Pipeline):
            # A faulty number must not go unnoticed just because its row was dropped.
            finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
            check_array(X, accept_sparse=True, ensure_all_finite=finite)
        inner = clone(self._inner())
        name = f"{inner.steps[-1][0]}__" if isinstance(inner, Pipeline) else ""
        options = {} if sample_weight is None else {f"{name}sample_weight": weights[rows]}
        self.estimator_ = inner.fit(_safe_indexing(X, rows), y[rows], **options)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        seen = self.estimator_.predict_proba(X)[:, 1 - self._negative]
        positive = recalibrate(seen, self.negative_rate_)
        columns = [positive, 1 - positive] if self._negative else [1 - positive, positive]
        return np.column_stack(columns)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._inner()).input_tags
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # on small, balanced data, downsampling only hurts
        return tags
