import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import w2v
from tests.corpora import planted_lines

LINES = planted_lines(300)
TEXTS, LABELS = [" ".join(line).upper() for line in LINES], [line[0][:2] for line in LINES]


@pytest.mark.parametrize(
    "texts", [TEXTS, LINES, np.array(TEXTS)], ids=["strings", "lists", "array"]
)
def test_it_is_tuned_in_a_pipeline(texts):
    pipeline = make_pipeline(
        w2v.Embedder(epochs=20, settings={"subsample": 0}), LogisticRegression()
    )
    search = GridSearchCV(pipeline, {"embedder__dim": [1, 12]}, cv=2).fit(texts, LABELS)
    assert search.best_params_ == {"embedder__dim": 12}
    assert pickle.loads(pickle.dumps(search)).score(texts, LABELS) == 1


@pytest.mark.parametrize("column", ["text", ["text"]])
def test_a_trained_model_embeds_a_column(model, column):
    frame = pd.DataFrame({"text": ["c0w0", None]}, index=[5, 7])
    step = make_column_transformer((w2v.Embedder(model=model), column)).set_output(
        transform="pandas"
    )
    found = clone(step).fit_transform(frame)
    assert np.array_equal(found, [model["c0w0"], np.zeros(16)])
    assert (found.index.tolist(), found.columns[0]) == ([5, 7], "embedder__embedder0")


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_that_do_not_feed_it_numbers():
    assert {r["status"] for r in estimator_checks.check_estimator(w2v.Embedder())} == {"passed"}
    for name in (
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "valid_tag_types",
        "mixin_order",
        "transformers_unfitted",
    ):
        getattr(estimator_checks, f"check_{name}")("Embedder", w2v.Embedder())
    embedder = w2v.Embedder(4, threads=1)
    assert np.array_equal(
        embedder.fit_transform(TEXTS), clone(embedder).fit(TEXTS).transform(TEXTS)
    )
