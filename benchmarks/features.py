"""Times each feature through each interface, on a small and a large input. Linux only.

Beside each row stands a peer, or a floor: the part of the time that w2v cannot avoid. Apart from
the small text, the inputs are synthetic. Commands are timed from the start of their process.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import mlflow
import synthetic
import yaml
from common import W2V, Table, measured, seconds
from interfaces import Row, command, http_server, python
from queries import compare, documents, grown, timed
from tools import keyed_vectors, model_tools, recalibration

import w2v
from pipelines.tracking.environment import MLFLOW_ENVIRONMENT
from w2v.io.source_file import SourceFile
from w2v.io.sources import single_file

ROWS = {"small": 10_000, "large": 500_000}
TABLES = {
    "sessions": (synthetic.events, {"sessions": synthetic.SESSIONS}, ["sku1", "sku2"]),
    "triples": (synthetic.triples, {"triples": True}, ["e1", "r1"]),
    "edges": (synthetic.edges, {"edges": True}, ["n1"]),
}
GENSIM = """import gensim
gensim.models.Word2Vec(corpus_file={!r}, sg=1, epochs={}, sample=1e-4, min_count=3, workers={})"""
GENSIM_QUERY = "import gensim; gensim.models.KeyedVectors.load({!r}, mmap='r').most_similar({!r})"
IMPORTS = "import gc; gc.disable(); import dagster, mlflow; gc.freeze()"
MATERIALIZE = [sys.executable, "-m", "dagster", "job", "execute", "-m", "pipelines.definitions"]


def pipeline(row: Row, source: Path, settings: dict[str, Any]) -> w2v.Model:
    """Trains through the library, the command line and Dagster. Returns the champion."""
    total, model = timed(lambda: w2v.train(source, holdout=0, **settings))
    row("library", "train", total, "floor: its epochs", seconds(model))
    if "subsample" in settings:
        peer = python(GENSIM.format(str(source), settings["epochs"], os.cpu_count()))
        row("library", "train", total, "gensim", peer)
    mlflow.set_tracking_uri(
        f"sqlite:///{Path('.w2v/mlflow/mlflow.db').absolute()}"
    )  # and serves it
    corpora = {"corpora": {"data": {"source": str(source)} | settings}}
    Path("w2v.yaml").write_text(yaml.safe_dump(corpora))
    total, imports = command("run"), python(IMPORTS)
    [result] = json.loads(subprocess.check_output([*W2V, "run", "--json"]))
    row("command", "run", total, "floor: its epochs", result["metrics"]["training_seconds"])
    row("command", "run, cached", command("run"), "floor: `--help`", command("--help"))
    home = os.environ | {"DAGSTER_HOME": str(Path(".w2v/dagster").absolute())}
    total = measured([*MATERIALIZE, "-j", "train_data"], env=home, stderr=subprocess.DEVNULL)[0]
    row("Dagster", "job, cached", total, "floor: imports", imports)
    row("command", "promote", command("promote", "data/default"), "floor: imports", imports)
    row("command", "compare", command("compare"), "floor: imports", imports)
    return w2v.load("models:/data@champion")


def answers(row: Row, model: w2v.Model, context: list[str]) -> None:
    """The same questions through the library, the command line and the served model."""
    served, start = mlflow.pyfunc.load_model("models:/data@champion"), command("--help")
    floor = timed(lambda: model.vectors @ model.vectors[0], 20)[0]
    for task, own, asked in (
        ("similar", model.similar, context[:1]),
        ("predict", model.recommend, context),
    ):
        library = timed(partial(own, *asked), 20)[0]
        row("library", task, library, "floor: one product", floor)
        request = timed(partial(served.predict, [asked], {"task": task}), 20)[0]
        row("served", task, request, "floor: the library", library)
        row("command", task, min(command(task, *asked) for _ in range(2)), "floor: `--help`", start)
    with http_server("models:/data@champion") as post:
        over_http = timed(partial(post, [context], "predict"), 20)[0]
    row("HTTP", "predict", over_http, "floor: served", request)
    many = timed(partial(served.predict, [context] * 1000, {"task": "predict"}))[0]
    row("served", "predict 1,000 rows", many, "the library, in a loop", 1000 * library)


def vectors(row: Row, model: w2v.Model, texts: list[str]) -> None:
    compare(model, texts, Path.cwd(), partial(row, "library"))
    model.save("model")
    peer, word = keyed_vectors(model), model.words[len(model) // 100]
    ours = min(command("similar", word, "--model", "model") for _ in range(5))
    row("command", "similar", ours, "gensim", python(GENSIM_QUERY.format("gensim.kv", word)))
    theirs = timed(lambda: peer.save_word2vec_format("peer.bin", binary=True))[0]
    row("library", "export binary", timed(lambda: model.export("own.bin"))[0], "gensim", theirs)


def text_rows(row: Callable[..., None], size: str, text: SourceFile) -> None:
    """The million words are noisy copies of the small text's, so that they form clusters."""
    file, own = Path("data.txt").absolute(), partial(row, f"{size} text")
    if size == "small":
        file.write_text("".join(text.blocks()), encoding="utf-8")
    else:
        synthetic.planted_text(file, 20_000_000, 200_000)
    settings = {"epochs": 15 if size == "small" else 1, "subsample": 1e-4, "min_count": 3}
    model = pipeline(own, file, settings)
    answers(own, model, model.words[100:101])
    model_tools(own, model, file)
    for each in (model, grown(model, 1_000_000)) if size == "small" else ():
        vectors(partial(row, f"{len(each):,} words"), each, documents(text.path))


def table_rows(row: Row, kind: str, rows: int) -> None:
    if kind == "predictions":
        return recalibration(row, rows)
    (lines, settings, context), file = TABLES[kind], Path("data.txt").absolute()
    file.write_text("".join(lines(rows)))
    return answers(row, pipeline(row, file, settings | {"epochs": 1}), context)


def main() -> None:
    parser, kinds = argparse.ArgumentParser(description=__doc__), ["text", *TABLES, "predictions"]
    parser.add_argument("text", help="a small file of prose, with over 10,000 words of vocabulary")
    parser.add_argument("--sizes", nargs="+", choices=ROWS, default=[*ROWS])
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    options, table = parser.parse_args(), Table()
    text = single_file(str(Path(options.text).absolute()))

    def row(data: str, interface: str, job: str, ours: float, peer: str, theirs: float) -> None:
        own = {"data": data, "interface": interface, "job": job, "ms": 1000 * ours}
        table.row(own | {"peer or floor": peer, "its ms": 1000 * theirs, "ratio": theirs / ours})

    os.environ.pop("W2V_HOME", None)
    os.environ.update(MLFLOW_ENVIRONMENT)
    for package in ("w2v", "evaluation", "pipelines"):  # as pip does when it installs
        compileall.compile_dir(Path(w2v.__file__).parents[1] / package, quiet=1)
    for size, kind in product(options.sizes, options.kinds):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            if kind == "text":
                text_rows(row, size, text)
            else:
                table_rows(partial(row, f"{size} {kind}"), kind, ROWS[size])


if __name__ == "__main__":
    main()
