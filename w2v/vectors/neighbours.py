"""Many words' neighbours as one table."""

import numpy as np
import pandas as pd

from w2v.arrays import Array


def neighbour_table(
    words: list[str], asked: list[str], own: Array, rows: Array, cosines: Array, recall: float
) -> pd.DataFrame:
    """`rows` has one too many for each word, since it may have found its `own` row."""
    others = rows != own[:, None]
    others[others.all(axis=1), -1] = False
    k = rows.shape[1] - 1
    table = pd.DataFrame(
        {
            "word": pd.array(asked, "str").repeat(k),
            "rank": np.tile(np.arange(1, k + 1), len(asked)),
            "neighbour": pd.array(words, "str").take(rows[others]),
            "score": cosines[others],
        }
    )
    table.attrs["recall"] = recall
    return table
