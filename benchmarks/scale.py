"""How reading grows with cores and with distinct tokens, and the pipeline with tokens. Linux only.

It needs 25 GB of room in TMPDIR.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import W2V, Table, encoded, measured
from synthetic import planted_text, spelt

from w2v.arrays import row_blocks
from w2v.data.ids import BREAK
from w2v.resources import usable_cores

WORDS = 1_000_000
DISTINCT, COMMON = 50_000_000, 1000
COUNT = """
import pathlib, sys
from w2v.data.corpus import PARTS
from w2v.data.given import as_source
from w2v.data.kind import parse_corpus
kind, settings = parse_corpus({"min_count": 2})
prepared = kind.prepare(as_source(sys.argv[1]), settings, pathlib.Path(sys.argv[2]))
corpus = kind.encode(prepared, settings, pathlib.Path(sys.argv[2], "corpus"))
distinct, common = map(int, sys.argv[3:])
assert len(corpus.vocabulary) == common
assert (prepared.counts_of(corpus.vocabulary.words) == distinct // common).all()
assert sum(int(prepared.part(part).total) for part in PARTS) == 2 * distinct
"""


def cores(folder: Path, given: list[str]) -> None:
    """From the file to the ids, the best of three."""
    whole, parts = planted_text(folder / "text.txt", 50_000_000, WORDS // 10), folder / "parts"
    parts.mkdir()
    subprocess.run(["split", "-n", "l/50", whole, f"{parts}/"], check=True)
    table, allowed = Table(), sorted(os.sched_getaffinity(0))
    sources = {"50 M tokens in one file": whole, "the same in 50 files": parts}
    for name, source in (sources | {Path(each).name: each for each in given}).items():
        seconds = {1 << power: [] for power in range(usable_cores().bit_length())}
        for count in [*seconds] * 3:
            os.sched_setaffinity(0, allowed[:count])
            started = time.perf_counter()
            with encoded(str(source), holdout=0.02):
                seconds[count].append(time.perf_counter() - started)
        os.sched_setaffinity(0, allowed)
        for count, own in seconds.items():
            times = min(seconds[1]) / min(own)
            table.row({"source": name, "cores": count, "seconds": min(own), "times one": times})


def distinct(folder: Path, _: list[str]) -> None:
    """Every other token occurs once, and the rest are a thousand common words in turn."""
    with (file := folder / "text.txt").open("wb") as out:
        for block in row_blocks(DISTINCT // COMMON, 2 * COMMON):
            rare = np.arange(block.start * COMMON, block.stop * COMMON).reshape(-1, COMMON)
            lines = np.stack([rare % COMMON, COMMON + rare], 2).reshape(-1, COMMON // 2)
            out.write(spelt(np.pad(lines, ((0, 0), (0, 1)), constant_values=BREAK)))
    command = [sys.executable, "-c", COUNT, file, folder / "out", str(DISTINCT), str(COMMON)]
    seconds, resident, own = measured(command)
    row = {"distinct tokens": f"{DISTINCT:,}", "seconds": seconds}
    Table().row(row | {"peak GB": resident, "without mapped files": own})


def tokens(folder: Path, _: list[str]) -> None:
    """`w2v run` for one epoch, with the same million words."""
    table, home = Table(), folder / "home"
    for size in (170_000_000, 1_000_000_000):
        file = planted_text(folder / "text.txt", size, WORDS)
        settings = {"epochs": 1, "min_count": 1, "subsample": 1e-4}
        command = [*W2V, "run", file, *(f"--set={k}={v}" for k, v in settings.items())]
        environment = os.environ | {"W2V_HOME": str(home)}
        seconds, resident, own = measured(command, env=environment)
        [result] = json.loads(subprocess.check_output([*command, "--json"], env=environment))
        row = {"tokens": f"{size:,}", "seconds": seconds, "ns a token": 1e9 * seconds / size}
        row |= {"training seconds": result["metrics"]["training_seconds"]}
        cache = sum(f.stat().st_size for f in home.glob("cache/**/*") if f.is_file()) / 1e9
        table.row(row | {"peak GB": resident, "without mapped files": own, "cache GB": cache})
        shutil.rmtree(home)


def main() -> None:
    parser, parts = argparse.ArgumentParser(description=__doc__), [cores, distinct, tokens]
    parser.add_argument("texts", nargs="*", help="real text files, for `cores`")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
    options = parser.parse_args()
    for part in parts:
        if part.__name__ in (options.only or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch), options.texts)


if __name__ == "__main__":
    main()
