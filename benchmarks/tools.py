"""The rows of `features.py` on what is done with a finished model of text, and with a table."""

from pathlib import Path

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from interfaces import Row, command, python
from queries import timed

import w2v

ANALOGIES, ANALOGY_WORDS, SEARCH_MINUTES = 5000, 1000, 1
GENSIM_ANALOGIES = """import gensim
gensim.models.KeyedVectors.load("gensim.kv").evaluate_word_analogies("analogies.txt")"""
PANDAS = "import pandas; pandas.read_csv('table.csv').to_csv('copy.csv', index=False)"


def keyed_vectors(model: w2v.Model) -> KeyedVectors:
    """Also saved, as `gensim.kv`."""
    peer = KeyedVectors(model.dim)
    peer.add_vectors(model.words, model.vectors)
    peer.save("gensim.kv")
    return peer


def model_tools(row: Row, model: w2v.Model, source: Path) -> None:
    """In the folder of a project, whose champion is `model`."""
    total, updated = timed(lambda: model.update(source, epochs=1))
    row("library", "update", total, "floor: its epoch", float(updated.history.seconds.iloc[-1]))
    aligning = timed(lambda: w2v.align(updated, model))[0]
    row("library", "shift", timed(lambda: w2v.shift(model, updated))[0], "floor: `align`", aligning)

    keyed_vectors(model)
    questions = np.random.default_rng(0).choice(model.words[:ANALOGY_WORDS], (ANALOGIES, 4))
    Path("analogies.txt").write_text("\n".join([": all", *map(" ".join, questions)]), "utf-8")
    ours = command("evaluate", "analogies.txt")
    row("command", f"evaluate {ANALOGIES:,} analogies", ours, "gensim", python(GENSIM_ANALOGIES))
    for job, file, library in (
        ("export", "own.bin", lambda: model.export("library.bin")),
        ("neighbours", "own.parquet", model.neighbours),
    ):
        row("command", job, command(job, file), "floor: the library", timed(library)[0])
    ours = command("search", "--minutes", SEARCH_MINUTES)
    row("command", "search", ours, "its budget", 60.0 * SEARCH_MINUTES)


def recalibration(row: Row, rows: int) -> None:
    pd.DataFrame({"p": np.random.default_rng(0).random(rows)}).to_csv("table.csv")
    options = ["--column", "p", "--negative-rate", "0.1", "--output", "corrected.csv"]
    ours = command("recalibrate", "table.csv", *options)
    row("command", "recalibrate", ours, "pandas, copying it", python(PANDAS))
