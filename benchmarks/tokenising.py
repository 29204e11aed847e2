"""From raw text to ids, against gensim's `simple_preprocess` and `build_vocab`. Best of three."""

import io
import time
from collections.abc import Callable

from common import MIN_COUNT, Table, arguments, encoded
from gensim.models import Word2Vec
from gensim.utils import simple_preprocess

from w2v.io.sources import single_file


def ours(source: str) -> None:
    with encoded(source, holdout=0.02):
        pass


def theirs(source: str) -> None:
    with single_file(source).binary() as stream:
        lines = _Lines(io.TextIOWrapper(stream, "utf-8"))
        Word2Vec(min_count=MIN_COUNT, vector_size=1).build_vocab(lines)


class _Lines:
    """gensim refuses a generator, though it reads only once."""

    def __init__(self, text) -> None:
        self.text = text

    def __iter__(self):
        self.text.seek(0)
        return map(simple_preprocess, self.text)


def timed(work: Callable[[str], None], source: str) -> float:
    started = time.perf_counter()
    work(source)
    return time.perf_counter() - started


if __name__ == "__main__":
    source = arguments(__doc__).parse_args().corpus
    rounds = [(timed(theirs, source), timed(ours, source)) for _ in range(3)]
    gensim, w2v = map(min, zip(*rounds, strict=True))
    Table().row({"gensim seconds": gensim, "w2v seconds": w2v, "ratio": gensim / w2v})
