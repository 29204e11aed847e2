"""L1 distances on the CPU."""

from functools import partial

import numpy as np

from w2v.arrays import Array
from w2v.compiling import jit_cached


@partial(jit_cached, fastmath={"reassoc"})
def nearness(landings: Array, entities: Array) -> Array:
    """Minus the L1 distances. SciPy's `cdist` takes several times as long."""
    found = np.empty((len(landings), len(entities)), np.float32)
    for j in range(len(entities)):
        for i in range(len(landings)):
            distance = np.float32(0)
            for k in range(entities.shape[1]):
                distance += abs(landings[i, k] - entities[j, k])
            found[i, j] = -distance
    return found
