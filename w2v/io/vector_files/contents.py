"""What a file of vectors holds, and how its keys become text."""

import logging
from typing import NamedTuple

from w2v.arrays import Array

CUT_KEY_BYTES = 48  # word2vec.c cuts longer words, even in the middle of a character
MOST_UNDECODED = 1e-4  # as in vectors that were trained on a crawl of the web

log = logging.getLogger(__name__)


class Contents(NamedTuple):
    words: list[str]
    matrix: Array
    counts: Array | None = None
    ngrams: Array | None = None  # of a fastText model, whose `matrix` does not include them yet
    ngram_lengths: tuple[int, int] = (0, 0)


def decoded(keys: list[bytes], encoding: str) -> list[str]:
    """A few keys may be no text. They keep their bytes as escapes, so that none merge."""
    try:
        return [key.decode(encoding) for key in keys]
    except UnicodeDecodeError:
        words = [key.decode(encoding, "backslashreplace") for key in keys]
    bad = [
        word
        for key, word in zip(keys, words, strict=True)
        if len(key) < CUT_KEY_BYTES and word != key.decode(encoding, "ignore")
    ]
    if len(bad) > MOST_UNDECODED * len(keys):
        raise ValueError(
            f"the key `{bad[0]}` is not {encoding} text. If the file is whole, name its encoding, "
            'as in `w2v.load(FILE, encoding="cp1252")`'
        )
    log.warning("Some keys are not %s text, and are spelt with escapes.", encoding)
    return words
