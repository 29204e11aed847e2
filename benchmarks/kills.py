"""Kills `w2v run` at random moments, and checks each time that the next run makes all well.

The runs go round text, sessions, baskets and triples. Half of the kills are followed by a clean.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import w2v
from pipelines.tracking.registry import Registry
from pipelines.tracking.runs import search_runs
from pipelines.tracking.store import Store
from pipelines.workspace.folder import Workspace
from w2v.io.model_folders import require_whole

W2V = [sys.executable, "-m", "pipelines"]
QUIET = {"stdout": subprocess.DEVNULL}


def champion_problems(store: Store, corpus: str) -> list[str]:
    from mlflow.pyfunc import load_model  # after our store has turned its telemetry off

    registry = Registry(store, corpus)
    if (champion := registry.champion()) is None:
        return ["there is no champion"]
    require_whole(registry.folder(champion), thorough=True)
    served = load_model(registry.client.get_model_version(corpus, champion.number).source)
    word = w2v.load(registry.folder(champion)).words[0]
    return [] if served.predict({"text": [word]}).known[0] else ["the champion is broken"]


def store_problems(store: Store) -> list[str]:
    found = [
        f"MLflow run {r.info.run_id} is running" for r in search_runs(store, "status = 'RUNNING'")
    ]
    with store.workspace.dagster() as instance:
        unfinished = [run for run in instance.get_runs() if not run.is_finished]
    return found + [f"Dagster run {run.run_id} is {run.status}" for run in unfinished]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="a small text file")
    parser.add_argument("events", help="a table of session, item and time, enough for a champion")
    parser.add_argument("triples", help="a small file of triples")
    parser.add_argument("--kills", type=int, default=100)
    options, moments, failures = parser.parse_args(), random.Random(0), 0
    text, events, triples = (
        str(Path(p).resolve()) for p in (options.text, options.events, options.triples)
    )
    columns = {"session": "session", "item": "item"}
    corpora = {
        "text": {"source": text},
        "sessions": {"source": events, "sessions": columns | {"time": "time"}},
        "baskets": {"source": events, "sessions": columns},
        "graph": {"source": triples, "triples": True, "epochs": 20},
    }
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        store = Store(Workspace.current())

        def start(name: str, seed: int) -> subprocess.Popen[bytes]:
            """A new seed and share make each run read, train, log and contend for the alias."""
            own = corpora[name] | {"seed": seed, "holdout": 0.1 + 0.01 * (seed % 5)}
            Path("w2v.yaml").write_text(f"corpora: {{{name}: {own}}}")
            return subprocess.Popen([*W2V, "run"], **QUIET)

        durations, killed, seed = {}, 0, 0
        for name in corpora:
            started = time.perf_counter()
            start(name, 0).wait()
            durations[name] = time.perf_counter() - started
        while killed < options.kills:
            name = list(corpora)[killed % len(corpora)]
            # The first quarter goes on imports.
            victim, moment = (
                start(name, seed := seed + 1),
                moments.uniform(0.25, 1) * durations[name],
            )
            try:
                victim.wait(moment)
                durations[name] = moment
                continue
            except subprocess.TimeoutExpired:
                victim.kill()
                victim.wait()
            found = champion_problems(store, name)
            if killed // len(corpora) % 2 and subprocess.call([*W2V, "clean", "--keep=1"], **QUIET):
                found.append("cleaning failed")
            found += ["the next run failed"] * bool(start(name, seed).wait())
            found += champion_problems(store, name) + store_problems(store)
            killed, failures = killed + 1, failures + bool(found)
            print(
                f"{name} killed at {moment:4.1f} s: {'; '.join(found) or 'recovered'}", flush=True
            )
    raise SystemExit(failures)


if __name__ == "__main__":
    main()
