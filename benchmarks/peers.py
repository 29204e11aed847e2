"""Trains with w2v and with gensim or the fastText program in turn, on the same tokens.

We run before and after the peer, so that a machine whose speed drifts is fair to both.
"""

import re
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from common import (
    MIN_COUNT,
    REFERENCE,
    Table,
    arguments,
    benchmark_sets,
    encoded,
    quality,
    seconds,
    train,
)
from gensim.models import Word2Vec

import w2v
from w2v.data.cleaning import Cleaning
from w2v.data.corpus import Prepared
from w2v.data.vocabulary import Lexicon, Vocabulary

CASES: dict[str, dict[str, Any]] = {
    "skipgram": {},
    "cbow": {"architecture": "cbow"},
    "dim300": {"dim": 300},
    "negatives15": {"negatives": 15},
    "hierarchical": {
        "objective": "hierarchical_softmax",
        "negatives": None,
        "noise_exponent": None,
        "learning_rate": 0.025,
    },
    "subwords": {"subwords": True},
}


def folded(prepared: Prepared) -> Path:
    """gensim drops the end of a long line, so the peers get 1,000 tokens a line."""
    file = prepared.folder / "folded.txt"
    with file.open("w", encoding="utf-8") as out:
        for line in prepared.part("train").lines():
            out.writelines(
                " ".join(line[at : at + 1000]) + "\n" for at in range(0, len(line), 1000)
            )
    return file


def gensim(text: Path, settings: dict[str, Any]) -> tuple[w2v.Model, float, float]:
    """The model, and the seconds of counting and of training."""
    peer = Word2Vec(
        vector_size=settings["dim"],
        window=settings["window"],
        negative=settings["negatives"] or 0,
        hs=not settings["negatives"],
        sg=settings.get("architecture") != "cbow",
        alpha=settings["learning_rate"],
        sample=settings["subsample"],
        min_count=MIN_COUNT,
        workers=settings["threads"],
    )
    started = time.perf_counter()
    peer.build_vocab(corpus_file=str(text))
    counted = time.perf_counter()
    peer.train(
        corpus_file=str(text), total_words=peer.corpus_total_words, epochs=settings["epochs"]
    )
    trained = time.perf_counter()
    vocabulary = Vocabulary(
        peer.wv.index_to_key, np.ones(len(peer.wv)), Lexicon(cleaning=Cleaning())
    )
    return w2v.Model(vocabulary, {"inputs": peer.wv.vectors}), counted - started, trained - counted


def fasttext(text: Path, settings: dict[str, Any]) -> tuple[w2v.Model, float, float]:
    """Training runs from its first progress line to its last."""
    flags = {"dim": "dim", "ws": "window", "neg": "negatives", "epoch": "epochs"}
    flags |= {"lr": "learning_rate", "t": "subsample", "thread": "threads"}
    command = [
        "fasttext",
        "skipgram",
        "-input",
        str(text),
        "-output",
        str(text.parent / "fasttext"),
    ]
    command += [word for flag, name in flags.items() for word in (f"-{flag}", str(settings[name]))]
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        times = [time.perf_counter() for line in process.stderr if re.match("Progress", line)]
    return w2v.load(text.parent / "fasttext.vec"), times[0] - started, times[-1] - times[0]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["skipgram", "cbow"])
    parser.add_argument("--epochs", type=int, default=REFERENCE["epochs"])
    options = parser.parse_args()
    sets, table = benchmark_sets(options), Table()
    with encoded(options.corpus) as (prepared, corpus):
        text, words = folded(prepared), prepared.part("train").total * options.epochs
        for case in options.cases:
            settings = REFERENCE | {"epochs": options.epochs} | CASES[case]
            peer = fasttext if case == "subwords" else gensim
            settings["vectors"] = "input" if case in ("hierarchical", "subwords") else "sum"
            ours = [train(corpus, seed=1, **settings)]
            theirs, counting, their_seconds = peer(text, settings)
            ours.append(train(corpus, seed=2, **settings))
            rows = {
                peer.__name__: ([theirs], their_seconds),
                "w2v": (ours, mean(map(seconds, ours))),
            }
            if ours[0].settings.vectors != "input":
                inputs = [replace(m, settings=m.settings.changed(vectors="input")) for m in ours]
                rows["w2v, `vectors: input`"] = inputs, rows["w2v"][1]
            for system, (models, taken) in rows.items():
                scores = [quality(model, sets) for model in models]
                table.row(
                    {"case": case, "system": system, "seconds": taken}
                    | {"M words/s": words / taken / 1e6, "ratio": their_seconds / taken}
                    | {name: mean(each[name] for each in scores) for name in scores[0]}
                    | {"counting seconds": counting if system == peer.__name__ else ""}
                )


if __name__ == "__main__":
    main()
