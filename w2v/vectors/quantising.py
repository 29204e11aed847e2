"""Matrices at five bits a number, for small model folders."""

import numpy as np

from w2v.arrays import Array, row_blocks

BITS = 5  # a cosine then errs by about 0.005; four bits would double that
MIDDLE = (2**BITS - 1) / 2
_CODES, _ROWS, _COLUMNS = "_codes", "_row_scales", "_column_scales"


def quantised(weights: dict[str, Array]) -> dict[str, Array]:
    """Each matrix becomes its codes and scales. Other arrays stay as they are."""
    stored: dict[str, Array] = {}
    for name, array in weights.items():
        is_matrix = array.ndim == 2 and array.dtype.kind == "f"
        parts = _encode(array) if is_matrix else {"": array}
        stored |= {name + ending: part for ending, part in parts.items()}
    return stored


def restored(stored: dict[str, Array]) -> dict[str, Array]:
    """The weights that `quantised` was given, nearly. Any others are returned as they are."""
    weights = dict(stored)
    for name in (name.removesuffix(_CODES) for name in stored if name.endswith(_CODES)):
        weights[name] = _decode(*(weights.pop(name + end) for end in (_CODES, _ROWS, _COLUMNS)))
    return weights


def _encode(matrix: Array) -> dict[str, Array]:
    """Columns are standardised first, since one that is far larger would take all the levels."""
    sample = matrix[:: 1 + len(matrix) // 10_000]
    spreads = sample.std(axis=0)
    columns = np.array([sample.mean(axis=0), np.where(spreads > 0, spreads, 1)], np.float32)
    codes = np.empty((len(matrix), BITS, -(-matrix.shape[1] // 8)), np.uint8)
    scales = np.empty(len(matrix), np.float32)
    for block in row_blocks(*matrix.shape):
        standard = (matrix[block] - columns[0]) / columns[1]
        scales[block] = np.maximum(np.abs(standard).max(axis=1) / MIDDLE, 1e-30)
        levels = np.rint(standard / scales[block, None] + MIDDLE).astype(np.uint8)
        for bit in range(BITS):
            codes[block, bit] = np.packbits(levels & (1 << bit), axis=1)
    return {_CODES: codes, _ROWS: scales, _COLUMNS: columns}


def _decode(codes: Array, scales: Array, columns: Array) -> Array:
    matrix = np.empty((len(codes), dim := columns.shape[1]), np.float32)
    for block in row_blocks(len(codes), dim, 1 << 18):
        planes = (np.unpackbits(codes[block, bit], 1, dim) << bit for bit in range(BITS))
        matrix[block] = (sum(planes) - np.float32(MIDDLE)) * scales[block, None]
        matrix[block] = matrix[block] * columns[1] + columns[0]
    return matrix
