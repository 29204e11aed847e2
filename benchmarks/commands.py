"""Times whole commands in a new workspace, with their peak memory. Linux only."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import MIN_COUNT, REFERENCE, W2V, Table, arguments, encoded, measured

from pipelines.retention import disk_use


def enlarged(source: str, copies: int, file: Path) -> None:
    """Each further copy of the text respells its rarer words, so that the vocabulary grows."""
    with encoded(source) as (_, corpus), file.open("w", encoding="utf-8") as out:
        words, ids = np.array(corpus.vocabulary.words, object), corpus.ids[corpus.ids >= 0]
        random = np.random.default_rng(0)
        for copy in range(copies):
            spellings = np.concatenate([words, *(words + f"{mark}{copy}" for mark in "qxz")])
            varied = (random.random(len(ids)) < np.where(ids < 3000, 0.01, 1.0)) * (copy > 0)
            choices = ids + len(words) * varied * random.integers(1, 4, len(ids))
            for line in np.array_split(choices, len(ids) // 1000):
                out.write(" ".join(spellings[line]) + "\n")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--copies", type=int, default=1, help="run on a corpus this many times as long"
    )
    options, table = parser.parse_args(), Table()
    with tempfile.TemporaryDirectory() as scratch:
        source, os.environ["W2V_HOME"] = options.corpus, f"{scratch}/home"
        if options.copies > 1:
            enlarged(options.corpus, options.copies, Path(source := f"{scratch}/enlarged.txt"))
        settings = REFERENCE | {"min_count": MIN_COUNT, "benchmarks": json.dumps(options.sets)}
        run = ["run", source, *(f"--set={name}={value}" for name, value in settings.items())]

        def time(name: str, words: list[str]) -> None:
            taken, resident, own = measured([*W2V, *words])
            table.row(
                {
                    "command": name,
                    "seconds": taken,
                    "peak GB": resident,
                    "without mapped files": own,
                }
            )

        time("`w2v run`", run)
        time("`w2v run`, all cached", run)
        [result] = json.loads(subprocess.check_output([*W2V, *run, "--json"]))
        words = json.loads(Path(result["model"], "words.json").read_bytes())
        time("`w2v similar`", ["similar", words[len(words) // 100], "--model", result["model"]])
        for each in options.sets:
            time(f"`w2v evaluate {Path(each).name}`", ["evaluate", each])
        time("`w2v --help`", ["--help"])
        print(
            f"\n{len(words):,} words; training took {result['metrics']['training_seconds']:.1f} s"
        )
        for part in ("cache", "cache/model", "mlflow"):
            print(f"{part}: {disk_use(Path(scratch, 'home', part)) / 1e9:.3f} GB")


if __name__ == "__main__":
    main()
