"""Writes `stored.tar.xz`: what w2v 0.1.0 stored, with the answers that it gave.

Run it with that release's `w2v` and `pipelines` on the path: `python make.py`.
"""

import contextlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import w2v

PROJECT = """
corpora:
  toy: {source: text.txt, holdout: 0.2, dim: 4, epochs: 4, variants: [plain, tree, subwords, lm]}
  shop: {source: shop.csv, sessions: {session: s, item: i, time: t}, dim: 4, variants: [default]}
  baskets: {source: shop.csv, sessions: {session: s, item: i}, dim: 4, variants: [default]}
  graph: {source: graph.txt, triples: true, holdout: 0.2, dim: 4, variants: [default]}
variants:
  plain: {architecture: cbow}
  tree: {objective: hierarchical_softmax}
  subwords: {subwords: true, objective: hinge}
  lm: {architecture: nnlm}
"""
MODELS = {
    **{f"toy/{name}": ("a1", "a2") for name in ("plain", "tree", "subwords", "lm")},
    "shop/default": ("a1", "a2"),
    "baskets/default": ("a1", "a2"),
    "graph/default": ("a1", "in"),
}
COMMANDS = ["compare", "similar a1 --model toy", "predict a1 a2"]


def answers(model, context):
    found = {
        "vector": dict(enumerate(model.embed("a1 b1 a11").tolist())),
        "similar": dict(model.similar("a1", 3)),
        "recommend": dict(model.recommend(*context, k=3)),
        "losses": model.history.loss.to_dict(),
    }
    return {f"{name} {key}": value for name, own in found.items() for key, value in own.items()}


def command(words):
    return subprocess.check_output([sys.executable, "-m", "pipelines", *words.split()], text=True)


def make():
    random = np.random.default_rng(0)
    lines = [[f"{key}{n}" for n in random.choice(6, 4, replace=False)] for key in "abcdef" * 150]
    events = [f"{n},{item},{n}\n" for n, line in enumerate(lines) for item in line]
    Path("text.txt").write_text("\n".join(map(" ".join, lines)))
    Path("shop.csv").write_text("s,i,t\n" + "".join(events))
    Path("graph.txt").write_text("".join(f"{a} in {b}\n" for a, b, *_ in lines))
    Path("w2v.yaml").write_text(PROJECT)
    results = json.loads(command("run --json"))
    folders = {f"{r['corpus']}/{r['variant']}": Path(r["model"]) for r in results}
    for name, folder in folders.items():
        w2v.load(folder).save(f"models/{name}")
    # The workspace that is kept has one corpus, because plots take up room.
    shutil.rmtree(".w2v")
    Path("w2v.yaml").write_text(
        "corpora: {toy: {source: text.txt, holdout: 0.2, dim: 4, epochs: 1}}"
    )
    command("run")
    recorded = {
        "models": {name: answers(w2v.load(f"models/{name}"), MODELS[name]) for name in MODELS},
        "commands": {words: command(words) for words in COMMANDS},
    }
    Path("answers.json").write_text(json.dumps(recorded))


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name("stored.tar.xz")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        make()
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(".")
