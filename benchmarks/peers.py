"""From a file to input vectors, with w2v and with gensim or the fastText program in turn.

We run before and after the peer, so that a machine whose speed drifts is fair to both.
"""

import re
import subprocess
import time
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
    "hierarchical": {
        "objective": "hierarchical_softmax",
        "negatives": None,
        "noise_exponent": None,
        "learning_rate": 0.025,
    },
    "dim300": {"dim": 300},
    "negatives15": {"negatives": 15},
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


def ours(source: str, settings: dict[str, Any]) -> tuple[w2v.Model, float, float]:
    started = time.perf_counter()
    model = w2v.train(source, min_count=MIN_COUNT, vectors="input", device="cpu", **settings)
    return model, time.perf_counter() - started - seconds(model), seconds(model)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES][:3])
    parser.add_argument("--epochs", type=int, default=15)
    options = parser.parse_args()
    sets, table = benchmark_sets(options), Table()
    with encoded(options.corpus) as (prepared, corpus):
        text, words = folded(prepared), prepared.part("train").total * options.epochs
        train(corpus, epochs=1, device="cpu")  # so that no time goes to compiling
        for case in options.cases:
            settings = REFERENCE | {"epochs": options.epochs} | CASES[case]
            peer = fasttext if case == "subwords" else gensim
            runs = {"w2v": [ours(options.corpus, settings | {"seed": 1})]}
            runs[peer.__name__] = [theirs := peer(text, settings)]
            runs["w2v"].append(ours(options.corpus, settings | {"seed": 2}))
            for system, own in reversed(runs.items()):
                models, reading, training = zip(*own, strict=True)
                scores, total = [quality(m, sets) for m in models], mean(reading) + mean(training)
                table.row(
                    {"case": case, "system": system, "seconds": total}
                    | {"ratio": sum(theirs[1:]) / total, "of them training": mean(training)}
                    | {"M words/s": words / mean(training) / 1e6}
                    | {name: mean(each[name] for each in scores) for name in scores[0]}
                )


if __name__ == "__main__":
    main()
