"""From a large block of text to codes, with nothing done for each token in Python."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.arrays import Array
from w2v.data.cleaning import LINE_END, Cleaner

_LINE_FEED = "\0"  # stands in for one while text is split at white space; text never has it

# A form is a run of characters between spaces. This gives each form's list of tokens.
CleanForms = Callable[[pa.Array, Cleaner], pa.Array]


class Coded(NamedTuple):
    words: pa.Array  # distinct
    codes: Array  # for each token its place in `words`, and a break for each line feed


def coded_tokens(tokens: list[str]) -> Coded:
    return _coded(pa.array(tokens, pa.large_string()))


def _coded(tokens: pa.Array) -> Coded:
    first = pa.array([LINE_END], pa.large_string())  # so that its code becomes the break
    coded = pa.concat_arrays([first, tokens]).dictionary_encode()
    return Coded(coded.dictionary[1:], coded.indices.to_numpy()[1:] - 1)


def cleaned_forms(forms: pa.Array, cleaner: Cleaner) -> pa.Array:
    """Cleans one form a line, and ASCII by itself, which is much faster."""
    is_ascii = pc.string_is_ascii(forms).to_numpy(False)
    order, tokens = np.argsort(~is_ascii, kind="stable"), []
    for kind in (is_ascii, ~is_ascii):
        tokens += cleaner.split("\n".join([*forms.filter(kind).to_numpy(False), ""]))
    flat = pa.array(tokens, pa.large_string())
    is_end = pc.equal(flat, LINE_END).to_numpy(False)
    offsets = np.append(0, np.flatnonzero(is_end) - np.arange(len(forms))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, flat.filter(~is_end)).take(np.argsort(order))


def coded_text(block: str, cleaner: Cleaner, clean: CleanForms = cleaned_forms) -> Coded:
    """Where it can, Arrow splits at spaces, and only the distinct forms are cleaned."""
    if not cleaner.splits_at_spaces:
        return coded_tokens(cleaner.split(block))
    marked = pa.array([_LINE_FEED, block.replace("\n", f" {_LINE_FEED} ")])
    forms = pc.ascii_split_whitespace(marked).flatten().dictionary_encode()
    line_feed = pa.array([[LINE_END]], pa.list_(pa.large_string()))
    lists = pa.concat_arrays([line_feed, clean(forms.dictionary[1:], cleaner)])
    words, codes = _coded(lists.values)
    of_forms = pa.ListArray.from_arrays(lists.offsets, codes)
    return Coded(words, of_forms.take(forms.indices[1:]).values.to_numpy())
