import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import rankdata

from evaluation.tasks.ranking import fair_ranks, log_totals


@pytest.mark.parametrize("width", [37, 4096, 5003])
def test_ranks_and_totals_agree_with_scipy_on_narrow_and_wide_rows(width):
    random = np.random.default_rng(0)
    logits = (20 * random.standard_normal((5, width))).round(1).astype(np.float32)
    logits[0, :9], logits[1, -1], logits[2] = -np.inf, 500, -700
    rows, targets = random.integers(5, size=40), random.integers(width, size=40)
    expected = rankdata(-logits, axis=1)[rows, targets]
    np.testing.assert_array_equal(fair_ranks(logits, rows, targets), expected)
    for part in (logits, logits[:, 3:], logits[:, ::2], logits.astype(np.float64)):
        np.testing.assert_allclose(log_totals(part), logsumexp(part.astype(float), 1), atol=1e-4)
    logits[3, 11] = np.nan
    assert np.isnan(log_totals(logits)[3])
