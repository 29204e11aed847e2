"""Kills `w2v run` at random moments, and checks each time that the next run makes all well."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pipelines.tracking.registry import CHAMPION, Registry
from pipelines.tracking.runs import search_runs
from pipelines.tracking.store import Store
from pipelines.workspace.folder import Workspace

RUN = [sys.executable, "-m", "pipelines", "run"]


def problems(workspace: Workspace) -> list[str]:
    from mlflow.pyfunc import load_model  # after our store has turned its telemetry off

    store = Store(workspace)
    found = [
        f"MLflow run {r.info.run_id} is running" for r in search_runs(store, "status = 'RUNNING'")
    ]
    with workspace.dagster() as instance:
        found += [
            f"Dagster run {r.run_id} is {r.status}"
            for r in instance.get_runs()
            if not r.is_finished
        ]
    champion = load_model(Registry(store, "text").version(CHAMPION).source)
    return (
        found
        if champion.predict({"text": ["the"]}).known[0]
        else [*found, "the champion is broken"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a small English text file")
    parser.add_argument("--kills", type=int, default=20)
    options, moments, failures = parser.parse_args(), random.Random(0), 0
    source = Path(options.corpus).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)

        def start(seed: int) -> subprocess.Popen[bytes]:
            """A new seed makes each run train, log and contend for the alias."""
            Path("w2v.yaml").write_text(
                f"corpora: {{text: {{source: '{source}', seed: {seed}, epochs: 8}}}}"
            )
            return subprocess.Popen(RUN, stdout=subprocess.DEVNULL)

        started = time.perf_counter()
        start(0).wait()
        duration, killed, seed = time.perf_counter() - started, 0, 0
        while killed < options.kills:
            victim, moment = start(seed := seed + 1), moments.uniform(0, duration)
            try:
                victim.wait(moment)
                duration = moment
                continue
            except subprocess.TimeoutExpired:
                victim.kill()
                victim.wait()
            found = ["the next run failed"] if start(seed).wait() else problems(Workspace.current())
            killed, failures = killed + 1, failures + bool(found)
            print(f"killed at {moment:4.1f} s: {'; '.join(found) or 'recovered'}", flush=True)
    raise SystemExit(failures)


if __name__ == "__main__":
    main()
