"""From a large block of text to ids, with as little as possible done for each token in Python."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.arrays import Array
from w2v.data.cleaning import LINE_END, Cleaner
from w2v.data.ids import BREAK, ragged_positions

_LINE_FEED = "\0"  # stands in for one while text is split at white space; text never has it

Register = Callable[[list[str]], Array]  # gives distinct tokens their ids


def text_ids(block: str, cleaner: Cleaner, register: Register) -> Array:
    """The ids of its tokens, with a break for each line feed."""
    if cleaner.splits_at_spaces:
        return _ids_by_distinct_forms(block, cleaner, register)
    return token_ids(cleaner.split(block), register)


def token_ids(tokens: list[str], register: Register) -> Array:
    coded = pa.array([LINE_END, *tokens], pa.large_string()).dictionary_encode()
    ids = np.append(np.int32(BREAK), register(coded.dictionary[1:].to_pylist()))
    return ids[coded.indices.to_numpy()[1:]].astype(np.int32, copy=False)


def _ids_by_distinct_forms(block: str, cleaner: Cleaner, register: Register) -> Array:
    """Arrow splits at spaces and finds the distinct forms. Only those pass through Python."""
    marked = pa.array([_LINE_FEED, block.replace("\n", f" {_LINE_FEED} ")])
    coded = pc.ascii_split_whitespace(marked).flatten().dictionary_encode()
    # ASCII is cleaned much faster by itself. The line feed is the first form, and stays so.
    is_ascii = pc.string_is_ascii(coded.dictionary).to_numpy(False)
    plain, other = (coded.dictionary.filter(kind).to_pylist() for kind in (is_ascii, ~is_ascii))
    plain[0] = ""
    # One form a line: its tokens come out followed by a break, which only the line feed keeps.
    tokens = cleaner.split("\n".join([*plain, ""])) + cleaner.split("\n".join([*other, ""]))
    cleaned = token_ids(tokens, register)
    ends = np.flatnonzero(cleaned == BREAK)
    places = np.where(is_ascii, np.cumsum(is_ascii), len(plain) + np.cumsum(~is_ascii)) - 1
    starts = np.append(0, ends[:-1] + 1)[places]
    sizes = ends[places] - starts
    sizes[0] = 1
    codes = coded.indices.to_numpy()[1:]
    counts = sizes.astype(np.int32)[codes]
    ids = np.repeat(cleaned[starts][codes], counts)
    # That is right for each form's first token. Few forms have more.
    several = np.flatnonzero(counts > 1)
    within, landing = ragged_positions(counts[several]), (np.cumsum(counts) - counts)[several]
    source = np.repeat(starts[codes[several]], counts[several]) + within
    ids[np.repeat(landing, counts[several]) + within] = cleaned[source]
    return ids
