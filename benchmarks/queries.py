"""Queries and loading beside gensim and FAISS, on a corpus's own vectors and on a million.

The million are its vectors with noise, under made-up keys. Every answer is compared with gensim's.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from common import MIN_COUNT, REFERENCE, Table
from gensim.models import KeyedVectors
from gensim.utils import simple_preprocess

import w2v
from w2v.data.vocabulary import Vocabulary
from w2v.io.sources import single_file
from w2v.vectors.search import unit_rows

QUERIES, LOOPED, DOCUMENTS, DOCUMENT_WORDS = 20_000, 500, 100_000, 50


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best of the times, and the answer."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = call()
        seconds.append(time.perf_counter() - started)
    return min(seconds), answer


def grown(model: w2v.Model, size: int) -> w2v.Model:
    random, rows = np.random.default_rng(0), np.arange(size - len(model)) % len(model)
    noise = random.standard_normal((len(rows), model.dim), np.float32) * model.vectors.std() / 2
    words = [*model.words, *(f"{model.words[row]}_{at}" for at, row in enumerate(rows.tolist()))]
    vocabulary = Vocabulary(words, np.arange(size, 0, -1), model.vocabulary.lexicon)
    return w2v.Model(
        vocabulary, {"inputs": np.vstack([model.vectors, model.vectors[rows] + noise])}
    )


def documents(source: str) -> list[str]:
    words = "".join(single_file(source).blocks()).split()
    texts = [
        " ".join(words[at : at + DOCUMENT_WORDS]) for at in range(0, len(words), DOCUMENT_WORDS)
    ]
    return list(islice(cycle(texts), DOCUMENTS))


def require_same(ours: list[Any], theirs: list[Any]) -> None:
    """Words may change places only where their cosines are equal."""
    np.testing.assert_allclose([c for _, c in ours], [c for _, c in theirs], atol=1e-5)
    assert len(dict(ours).keys() - dict(theirs).keys()) <= 1


def compare(model: w2v.Model, texts: list[str], folder: Path, table: Table) -> None:
    def row(job: str, ours: float, peer: str, theirs: float) -> None:
        times = {"ms": 1000 * ours, "peer": peer, "its ms": 1000 * theirs, "ratio": theirs / ours}
        table.row({"words": f"{len(model):,}", "job": job} | times)

    for name in ("text.vec", "binary.bin"):
        model.export(file := folder / f"{len(model)}-{name}")
        ours, loaded = timed(lambda file=file: w2v.load(file), 2)
        binary = name.endswith(".bin")
        theirs, peer = timed(
            lambda f=file, b=binary: KeyedVectors.load_word2vec_format(f, binary=b)
        )
        assert loaded.words == peer.index_to_key
        assert np.array_equal(loaded.vectors, peer.vectors)
        row(f"load {name.partition('.')[0]}", ours, "gensim", theirs)
        file.unlink()

    a, b, c, d = model.words[300:304]
    for job, mine, other in [
        ("similar", lambda: model.similar(a), lambda: peer.most_similar(a)),
        (
            "analogy",
            lambda: model.similar([a, b], negative=[c]),
            lambda: peer.most_similar([a, b], [c]),
        ),
        (
            "among",
            lambda: model.similar(a, among=30_000),
            lambda: peer.most_similar(a, restrict_vocab=30_000),
        ),
        ("similarity", lambda: model.similarity(a, b), lambda: peer.similarity(a, b)),
        (
            "of sets",
            lambda: model.similarity([a, b], [c, d]),
            lambda: peer.n_similarity([a, b], [c, d]),
        ),
        (
            "odd one out",
            lambda: model.odd_one_out([a, b, c, d]),
            lambda: peer.doesnt_match([a, b, c, d]),
        ),
    ]:
        (ours, answer), (theirs, expected) = timed(mine, 100), timed(other, 100)
        if isinstance(answer, list):
            require_same(answer, expected)
        else:
            assert answer == expected or abs(answer - expected) < 1e-5
        row(job, ours, "gensim", theirs)

    asked, job = model.words[:QUERIES], f"neighbours of {QUERIES:,}"
    ours, found = timed(lambda: model.neighbours(asked, exact=True))
    theirs, looped = timed(
        lambda: [peer.most_similar(word) for word in asked[:: QUERIES // LOOPED]]
    )
    for at, expected in zip(range(0, QUERIES, QUERIES // LOOPED), looped, strict=True):
        require_same(found[["neighbour", "score"]][10 * at : 10 * at + 10].to_numpy(), expected)
    row(job, ours, f"gensim, from {LOOPED}", theirs * QUERIES / LOOPED)
    flat = faiss.IndexFlatIP(model.dim)
    flat.add(units := unit_rows(model.vectors))
    row(job, ours, "FAISS, exact", timed(lambda: flat.search(units[:QUERIES], 11))[0])
    if len(model) > 10 * QUERIES:
        seconds, found = timed(lambda: model.neighbours(model.words[::5], exact=False))
        job = f"neighbours of a fifth, with recall {found.attrs['recall']:.3f}"
        row(job, seconds, f"our exact, from {QUERIES:,}", ours * len(model) / 5 / QUERIES)

    def gensim_means(lists: Any) -> Any:
        return np.array([peer.get_mean_vector(t or [""], pre_normalize=False) for t in lists])

    theirs, _ = timed(lambda: gensim_means(map(simple_preprocess, texts)))
    for name, each in (("own", model), ("imported", loaded)):
        ours, means = timed(lambda each=each: each.embed_many(texts))
        tokens = (list(map(each.spelling, each.tokens(text))) for text in texts[:1000])
        np.testing.assert_allclose(means[:1000], gensim_means(tokens), atol=1e-4)
        row(f"embed {DOCUMENTS:,} texts, {name}", ours, "gensim", theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a text file to train on")
    parser.add_argument("raw", help="prose with case and punctuation, to embed")
    parser.add_argument("--words", type=int, nargs="*", default=[1_000_000])
    options, table = parser.parse_args(), Table()
    model, texts = (
        w2v.train(options.corpus, **REFERENCE, min_count=MIN_COUNT),
        documents(options.raw),
    )
    with tempfile.TemporaryDirectory() as scratch:
        compare(model, texts, Path(scratch), table)
        for size in options.words:
            compare(grown(model, size), texts, Path(scratch), table)


if __name__ == "__main__":
    main()
