"""Data of any size: text with planted topics, and how well a model found them; events; graphs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, Split, TrainingData
from w2v.data.ids import BREAK
from w2v.data.token_writer import TokenWriter
from w2v.data.vocabulary import Vocabulary
from w2v.io.files import write_json
from w2v.models.base import Model
from w2v.resources import thread_map, usable_cores

SESSIONS = {"session": "s", "item": "i", "time": "t"}  # the columns of `events`
TOPICS = 1000
ON_TOPIC = 0.4  # the share of a line's words, but for the commonest, which have no topic


def _planted_lines(tokens: int, words: int, line: int) -> Iterator[Array]:
    """Word n belongs to topic n mod TOPICS, and the frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    for block in row_blocks(tokens // line, line):
        shape = block.stop - block.start, line + 1
        ids = (words ** random.random(shape) - 1).astype(np.int32)
        on_topic = (random.random(shape, np.float32) < ON_TOPIC) & (ids >= TOPICS)
        ids += on_topic * (random.integers(TOPICS, size=(shape[0], 1)) - ids % TOPICS)
        ids[:, -1] = BREAK
        yield ids


def spelt(ids: Array) -> memoryview:
    """As text, with a line feed for each break."""
    words = pc.binary_join_element_wise("w", pa.array(ids.ravel()).cast(pa.string()), " ", "")
    text = pc.if_else(ids.ravel() == BREAK, "\n", words)
    return memoryview(text.buffers()[2])[: pc.sum(pc.binary_length(text)).as_py()]


def planted_text(file: Path, tokens: int, words: int) -> Path:
    with file.open("wb") as out, thread_map(usable_cores()) as map_threads:
        out.writelines(map_threads(spelt, _planted_lines(tokens, words, 1000)))
    return file


def events(rows: int) -> Iterable[str]:
    """Sessions of 20 events, in which an item tends to follow the one before it."""
    random = np.random.default_rng(0)
    steps = np.where(np.arange(rows) % 20, random.zipf(2, rows), random.integers(rows, size=rows))
    items = steps.cumsum() % (rows // 20)
    times = np.datetime64("2024-01-01T00:00:00") + np.arange(rows) // 2
    yield "s,i,t\n"
    for n, (item, time) in enumerate(zip(items, times, strict=True)):
        yield f"{n // 20},sku{item},{time}\n"


def triples(rows: int) -> Iterable[str]:
    entities = rows // 8
    return (
        f"e{n % entities}\tr{n % 11}\te{(n + 7 * (n % 11) + 1) % entities}\n" for n in range(rows)
    )


def edges(rows: int) -> Iterable[str]:
    nodes, steps = rows // 10, np.random.default_rng(0).integers(1, 50, rows).tolist()
    return (f"n{n % nodes}\tn{(n + step) % nodes}\n" for n, step in enumerate(steps))


def planted_corpus(folder: Path, tokens: int, words: int, line: int = 1000) -> Corpus:
    counts = np.zeros(words, np.int64)
    with (folder / "train.i32").open("wb") as file:
        for ids in _planted_lines(tokens, words, line):
            counts += np.bincount(ids[:, :-1].ravel(), minlength=words)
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
