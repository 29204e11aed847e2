"""What the benchmarks share: the reference settings, scoring, and tables for the manual."""

import argparse
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from evaluation.tasks.benchmark_files import read_benchmarks
from evaluation.tasks.benchmarks import Benchmark
from w2v.data.corpus import Corpus, Prepared
from w2v.data.given import as_source
from w2v.data.kind import kind_of, parse_corpus
from w2v.models.base import Model
from w2v.models.families import make_plan, parse_variant
from w2v.models.fitting import fit
from w2v.resources import usable_cores

REFERENCE = {
    "dim": 100,
    "window": 5,
    "negatives": 5,
    "epochs": 5,
    "learning_rate": 0.05,
    "subsample": 1e-4,
    "noise_exponent": 0.75,
    "threads": 2,
}
MIN_COUNT = 5
W2V = [sys.executable, "-m", "pipelines"]


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", help="a text file")
    parser.add_argument("sets", nargs="*", help="similarity and analogy files")
    return parser


def benchmark_sets(options: argparse.Namespace) -> list[Benchmark]:
    return read_benchmarks(options.sets)


@contextmanager
def encoded(source: str, holdout: float = 0) -> Iterator[tuple[Prepared, Corpus]]:
    kind, settings = parse_corpus({"min_count": MIN_COUNT, "holdout": holdout})
    with tempfile.TemporaryDirectory() as scratch:
        prepared = kind.prepare(as_source(source), settings, Path(scratch))
        yield prepared, kind.encode(prepared, settings, Path(scratch, "corpus"))


def train(corpus: Corpus, **settings: Any) -> Model:
    variant = parse_variant(settings, kind_of(corpus.vocabulary))
    return fit(corpus, make_plan(corpus.vocabulary, variant))


def seconds(model: Model) -> float:
    return float(model.history.seconds.sum())


def quality(model: Model, sets: list[Benchmark]) -> dict[str, float]:
    """On the words of the vocabulary, so that models with subwords face the same questions."""
    model = Model(model.vocabulary, {"inputs": model.vectors})
    return {each.name: each.score(model)[each.name].value for each in sets}


def measured(command: list[str], **options: Any) -> tuple[float, float, float]:
    """A command's seconds, and its peak memory in GB with and without mapped files."""
    started, resident, own = time.perf_counter(), 0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, **options)
    while process.poll() is None:
        memory = process.memory_info()
        resident, own = max(resident, memory.rss), max(own, memory.rss - memory.shared)
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, resident / 1e9, own / 1e9


class Table:
    """Prints Markdown, a row at a time."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        cpuinfo = Path("/proc/cpuinfo")
        lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
        names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
        print(f"\n{(names or [platform.machine()])[0]}, {usable_cores()} cores\n")

    def row(self, values: dict[str, Any]) -> None:
        if not self.columns:
            self.columns = list(values)
            print("|", " | ".join(self.columns), "|\n|" + " --- |" * len(values))
        print(
            "|", " | ".join(_cell(values.get(name, "")) for name in self.columns), "|", flush=True
        )


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"
