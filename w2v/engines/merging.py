"""How to combine the changes that several copies of a row went through."""

import numpy as np

from w2v.arrays import Array

SATURATION = 30  # hits after which a row has made most of the move that it is going to make


def merge_factors(hits: Array, copies: int) -> Array:
    """What to scale the sum of the copies' changes by, given each one's hits on a row.

    A rare row's changes are different steps, and add up. A frequent row's are the same step made
    several times, and are averaged. Averaging all would undertrain the rare ones.
    """
    progress = np.maximum(hits, 1e-9) / SATURATION
    return np.expm1(-copies * progress) / (copies * np.expm1(-progress))
