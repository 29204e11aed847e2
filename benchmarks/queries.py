"""The rows of `features.py` on the library's queries. Every answer is compared with gensim's."""

import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from gensim.models import KeyedVectors
from gensim.utils import simple_preprocess

import w2v
from w2v.data.vocabulary import Vocabulary
from w2v.io.sources import single_file
from w2v.vectors.search import unit_rows

QUERIES, LOOPED, DOCUMENTS, DOCUMENT_WORDS = 10_000, 250, 100_000, 50


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best of the times, and the answer."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = call()
        seconds.append(time.perf_counter() - started)
    return min(seconds), answer


def grown(model: w2v.Model, size: int) -> w2v.Model:
    """Its vectors again and again with noise, under made-up keys."""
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


def compare(model: w2v.Model, texts: list[str], folder: Path, row: Callable[..., None]) -> None:
    """`row` takes a job, our seconds, a peer and its seconds."""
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
