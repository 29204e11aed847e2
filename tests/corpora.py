"""Small corpora whose right answers are known."""

import numpy as np

from w2v.data.given import as_source
from w2v.data.kind import kind_of, parse_corpus
from w2v.data.vocabulary import Vocabulary
from w2v.models.base import Model
from w2v.models.families import make_plan, parse_variant
from w2v.models.fitting import fit
from w2v.vectors.search import unit_rows


def planted_lines(lines=1500, clusters=6, size=10, length=8, seed=0):
    """Each line keeps to one cluster. The word `c2w7` is the eighth of the third."""
    random = np.random.default_rng(seed)
    return [
        [f"c{cluster}w{word}" for word in random.integers(size, size=length)]
        for cluster in random.integers(clusters, size=lines)
    ]


def planted_edges(count=1200, seed=0):
    """Nearly all within one of eight clusters, whose nodes are named like planted words."""
    random = np.random.default_rng(seed)
    pairs = planted_lines(count, clusters=8, size=25, length=2, seed=seed)
    return [
        [a, b if random.random() < 0.95 else pairs[random.integers(count)][0]] for a, b in pairs
    ]


def cluster_purity(model):
    """The share of words whose nearest neighbour is from their own cluster."""
    planted = [word for word in model.words if word.startswith("c")]
    vectors = unit_rows(np.array([model[word] for word in planted]))
    nearest = (vectors @ vectors.T - 3 * np.eye(len(planted))).argmax(axis=1)
    clusters = np.array([word.split("w")[0] for word in planted])
    return (clusters[nearest] == clusters).mean()


def mean_cosine(first, second):
    """Between the two vectors of each shared word, as they lie."""
    words = [word for word in first if word in second]
    return (unit_rows(first[words]) * unit_rows(second[words])).sum(axis=1).mean()


def skewed_lines(lines=600, seed=0):
    """Three dozen planted words, and one more that is 90% of the stream."""
    random = np.random.default_rng(seed)
    planted = planted_lines(lines, clusters=4, size=9, length=60, seed=seed)
    return [[word if random.random() < 0.1 else "the" for word in line] for line in planted]


def shopping(sessions=2500, items=400, seed=0):
    """Mostly a step along a chain, and else a popular item. Nothing is bought twice."""
    random, popularity = np.random.default_rng(seed), 1 / np.arange(3, items + 3)
    popular = random.choice(items, (sessions, 6), p=popularity / popularity.sum())
    steps = np.where(random.random(popular.shape) < 0.4, random.integers(1, 6, popular.shape), 0)
    for at in range(1, 6):
        popular[:, at] = np.where(
            steps[:, at], (popular[:, at - 1] + steps[:, at]) % items, popular[:, at]
        )
    return [list(dict.fromkeys(map(str, session))) for session in popular.tolist()]


def stuttering_lines():
    """Each line repeats one word, which is far too much for the default rate."""
    return [[f"w{n % 150}"] * 150 for n in range(300)]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def model_of(words, vectors):
    vocabulary = Vocabulary(list(words), np.arange(len(words), 0, -1))
    return Model(vocabulary, {"inputs": np.asarray(vectors, np.float32)})


def prepare(source, folder, **settings):
    kind, parsed = parse_corpus(settings)
    return kind.prepare(as_source(source), parsed, folder)


def encode(source, folder, **settings):
    kind, parsed = parse_corpus(settings)
    return kind.encode(prepare(source, folder, **settings), parsed, folder / "corpus")


def plan_of(vocabulary, **settings):
    return make_plan(vocabulary, parse_variant(settings, kind_of(vocabulary)))


def trained(lines, folder, corpus=None, **settings):
    """A model, and the corpus with the parts that it did not see."""
    corpus = encode(lines, folder, **{"holdout": 0.2} | (corpus or {"min_count": 2}))
    settings = {"dim": 16, "epochs": 5, "threads": 1} | settings
    return fit(corpus, plan_of(corpus.vocabulary, **settings)), corpus


SESSIONS = {"sessions": {"session": "s", "item": "i", "time": "t"}}


def write_sessions(path, sessions):
    rows = (f"{n},{item},{n}\n" for n, session in enumerate(sessions) for item in session)
    path.write_text("s,i,t\n" + "".join(rows))
    return path
