# mypy: disable-error-code="no-untyped-def"
"""Reading and updating matrix rows, a block of columns at a time, so that any `dim` fits.

Here and in the other kernel files, `V` is the `Variant` that is being compiled.
"""

import triton
import triton.language as tl

BAG_STRIDE = tl.constexpr(4)  # a bag's rows that are asked for before any is waited for


@triton.jit
def _cells(matrix, rows, used, column, V: tl.constexpr):
    columns = column + tl.arange(0, V.columns)
    pointers = matrix + rows.to(tl.int64)[:, None] * V.dim + columns[None, :]
    return pointers, used[:, None] & (columns < V.dim)[None, :]


@triton.jit
def load_rows(matrix, rows, used, column, V: tl.constexpr):
    """Reads past the first-level cache, which other programs' updates do not refresh."""
    pointers, real = _cells(matrix, rows, used, column, V)
    return tl.load(pointers, mask=real, other=0.0, cache_modifier=".cg")


@triton.jit
def store_rows(matrix, rows, used, column, values, V: tl.constexpr):
    pointers, real = _cells(matrix, rows, used, column, V)
    tl.store(pointers, values, mask=real)


@triton.jit
def add_to_rows(matrix, rows, used, column, steps, V: tl.constexpr):
    pointers, real = _cells(matrix, rows, used, column, V)
    tl.atomic_add(pointers, steps, mask=real, sem="relaxed")


@triton.jit
def product(left, right):
    """Multiplies in half precision, which every tensor core takes, and sums in single."""
    return tl.dot(left.to(tl.float16), right.to(tl.float16))


@triton.jit
def word_vectors(inputs, lookups, bag_width, words, used, column, V: tl.constexpr):
    """Each word's input row, or the mean of its bag's rows."""
    if V.bags:
        bags = lookups.bag_rows + words.to(tl.int64) * bag_width
        sizes = tl.load(lookups.bag_sizes + words, mask=used, other=0)
        vectors = tl.zeros((words.shape[0], V.columns), tl.float32)
        first, largest = 0, tl.max(sizes)
        while first < largest:
            for member in tl.static_range(BAG_STRIDE):
                present = first + member < sizes
                rows = tl.load(bags + first + member, mask=present, other=0)
                vectors += load_rows(inputs, rows, present, column, V)
            first += BAG_STRIDE
        vectors /= tl.maximum(sizes, 1)[:, None]
    else:
        vectors = load_rows(inputs, words, used, column, V)
    return vectors


@triton.jit
def add_to_words(inputs, lookups, bag_width, words, used, column, steps, V: tl.constexpr):
    """Adds each word's whole step, damped, to its input row or to every row of its bag."""
    if V.bags:
        bags = lookups.bag_rows + words.to(tl.int64) * bag_width
        sizes = tl.load(lookups.bag_sizes + words, mask=used, other=0)
        member, largest = 0, tl.max(sizes)
        while member < largest:
            rows = tl.load(bags + member, mask=member < sizes, other=0)
            damping = tl.load(lookups.input_damping + rows)[:, None]
            add_to_rows(inputs, rows, member < sizes, column, damping * steps, V)
            member += 1
    else:
        damping = tl.load(lookups.input_damping + words)[:, None]
        add_to_rows(inputs, words, used, column, damping * steps, V)
