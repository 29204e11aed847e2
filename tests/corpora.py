"""Small corpora whose right answers are known."""

import numpy as np

from w2v.corpus.vocabulary import Vocabulary
from w2v.model import Model, unit_rows


def planted_lines(lines=1500, clusters=6, size=10, length=8, seed=0):
    """Each line keeps to one cluster. The word `c2w7` is the eighth of the third."""
    random = np.random.default_rng(seed)
    return [
        [f"c{cluster}w{word}" for word in random.integers(size, size=length)]
        for cluster in random.integers(clusters, size=lines)
    ]


def cluster_purity(model):
    """The share of words whose nearest neighbour is from their own cluster."""
    planted = [word for word in model.words if word.startswith("c")]
    vectors = unit_rows(np.array([model[word] for word in planted]))
    nearest = (vectors @ vectors.T - 3 * np.eye(len(planted))).argmax(axis=1)
    clusters = np.array([word.split("w")[0] for word in planted])
    return (clusters[nearest] == clusters).mean()


def skewed_lines(lines=600, seed=0):
    """Three dozen planted words, and one more that is 90% of the stream."""
    random = np.random.default_rng(seed)
    planted = planted_lines(lines, clusters=4, size=9, length=60, seed=seed)
    return [[word if random.random() < 0.1 else "the" for word in line] for line in planted]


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
