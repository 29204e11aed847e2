"""Settings that follow the size of the corpus, unless the user sets them."""

import math

SAMPLE_SIZES = (10**5, 10**7, 10**9 + 1)  # in tokens; a changed default shows at one of these


def min_count(tokens: int) -> int:
    if tokens < 200_000:
        return 2
    return 5 if tokens < 500_000_000 else 20


def epochs(tokens: int) -> int:
    """15 at 17 million tokens. Smaller corpora gain from more, and a billion tokens need two."""
    return max(1, min(30, round(15 * math.sqrt(17e6 / tokens))))


def subsample(tokens: int) -> float:
    """Words with up to about 500 occurrences are never thinned out."""
    return float(f"{min(0.02, max(1e-4 if tokens < 1e9 else 1e-5, 200 / tokens)):.1g}")
