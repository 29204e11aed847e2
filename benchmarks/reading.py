"""Times the reading of tables at two sizes, and tries each limit under a cap of 1 GB and 5 s."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from common import Table
from synthetic import SESSIONS, events, triples

MOST_GB, MOST_SECONDS = 1, 5
READ = """
import json, pathlib, resource, sys, tempfile, w2v
from w2v.data.given import as_source
from w2v.data.kind import parse_corpus
from pipelines.project.file import load_project
file, settings, refusal = sys.argv[1], json.loads(sys.argv[2]), ""
try:
    with tempfile.TemporaryDirectory() as scratch:
        if file.endswith(".yaml"):
            load_project(file, None)
        kind, parsed = parse_corpus(settings)
        kind.prepare(as_source(file), parsed, pathlib.Path(scratch))
except w2v.UserError as error:
    refusal = str(error).replace(file, "FILE")
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([int(peak.split()[1]) / 1e6, refusal]))
"""


def texts(rows: int, form: str) -> Iterable[str]:
    words = np.random.default_rng(0).zipf(1.3, (1000, 40)) % 50_000
    lines = [" ".join(f"word{n}" for n in line) for line in words]
    yield "id,text\n" * ("{" not in form)
    yield from (form % (n, lines[n % 1000]) for n in range(rows))


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
TABLES = {
    "events.csv": (events, 500_000, {"sessions": SESSIONS}),
    "texts.csv": (lambda rows: texts(rows, '%d,"%s, too"\n'), 50_000, {}),
    "texts.jsonl": (lambda rows: texts(rows, '{"id": %d, "text": "%s"}\n'), 50_000, {}),
    "triples.tsv": (triples, 100_000, {"triples": True}),
}
TOO_LARGE = {
    "50 MB line.jsonl": ['{"text": "', *["a b " * 250_000] * 50, '"}'],
    "300 MB cell.csv": ["id,text\n1,", *["a b " * 250_000] * 300],
    "300 MB cell of lines.csv": ['id,text\n1,"', *["a b\n" * 250_000] * 300, '"\n'],
    "300 MB word.txt": ["a" * 1_000_000] * 300,
    "nested.jsonl": ['{"a": ' * 100_000, "1", "}" * 100_000],
    "a million columns.csv": ["a," * 1_000_000, "\n", "b c d," * 1_000_000, "\n"],
    "aliases.yaml": [ALIASES],
    "nested.yaml": ["[" * 100_000],
    "100 MB.yaml": ["#" * 1_000_000] * 100,
}


def read(file: Path, content: Iterable[str], settings: dict) -> dict:
    with file.open("w") as stream:
        stream.writelines(content)
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", READ, file, json.dumps(settings)])
    seconds, (peak, refusal) = time.perf_counter() - started, json.loads(output)
    row = {"file": file.name, "MB": file.stat().st_size / 1e6, "seconds": seconds, "peak GB": peak}
    file.unlink()
    return row | {"refusal": refusal[:70]}


def main() -> None:
    table, faults = Table(), 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, (make, rows, settings) in TABLES.items():
            for size in (rows, 10 * rows):
                table.row(read(Path(scratch, name), make(size), settings))
        for name, content in TOO_LARGE.items():
            table.row(row := read(Path(scratch, name), content, {}))
            faults += (
                not row["refusal"] or row["seconds"] > MOST_SECONDS or row["peak GB"] > MOST_GB
            )
    raise SystemExit(faults)


if __name__ == "__main__":
    main()
