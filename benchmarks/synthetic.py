"""A corpus of any size with planted topics, and how well a model found them."""

from pathlib import Path

import numpy as np

from w2v.arrays import row_blocks
from w2v.data.corpus import Corpus, Split, TrainingData
from w2v.data.ids import BREAK
from w2v.data.tokens import TokenWriter
from w2v.data.vocabulary import Vocabulary
from w2v.io.files import write_json
from w2v.models.base import Model

TOPICS = 1000
ON_TOPIC = 0.4  # the share of a line's words, but for the commonest, which have no topic


def planted_corpus(folder: Path, tokens: int, words: int, line: int = 1000) -> Corpus:
    """Word n belongs to topic n mod TOPICS, and the frequencies follow Zipf's law."""
    random, counts = np.random.default_rng(0), np.zeros(words, np.int64)
    with (folder / "train.i32").open("wb") as file:
        for block in row_blocks(tokens // line, line):
            shape = block.stop - block.start, line + 1
            ids = (words ** random.random(shape) - 1).astype(np.int32)
            on_topic = (random.random(shape, np.float32) < ON_TOPIC) & (ids >= TOPICS)
            ids += on_topic * (random.integers(TOPICS, size=(shape[0], 1)) - ids % TOPICS)
            counts += np.bincount(ids[:, :-1].ravel(), minlength=words)
            ids[:, -1] = BREAK
            file.write(ids.data)
    with TokenWriter(folder / "validation"):
        record = TrainingData(
            checksum="synthetic", tokens=tokens, holdout=0, split=Split(boundary=[1])
        )
    write_json(folder / "record.json", record.model_dump())
    Vocabulary([str(word) for word in range(words)], np.maximum(counts, 1)).save(folder)
    return Corpus(folder)


def topic_purity(model: Model) -> float:
    """The share of 200 words, from common to rare, whose nearest neighbour has their topic."""
    sample = np.geomspace(TOPICS, len(model.words) - 1, 200).astype(int)
    nearest = np.array([int(model.similar(str(word), 1)[0][0]) for word in sample])
    return float(np.mean(nearest % TOPICS == sample % TOPICS))
