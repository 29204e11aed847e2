"""A recommender on synthetic catalogues: the cost of training, and of one served request."""

import argparse
import time

import numpy as np
import pandas as pd
from common import Table, seconds

import w2v
from w2v.serving import Service

SESSION, REQUESTS = 20, 300


def events(items: int) -> pd.DataFrame:
    """Each session steps through neighbouring items, and each item occurs about twice."""
    random, sessions = np.random.default_rng(0), 2 * items // SESSION
    walks = np.arange(sessions)[:, None] * SESSION // 2 + np.arange(SESSION)
    columns = {
        "session": random.permutation(sessions).repeat(SESSION),
        "item": walks.ravel() % items,
    }
    return pd.DataFrame(columns).assign(time=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[100_000, 1_000_000])
    options, table = parser.parse_args(), Table()
    columns = {name: name for name in ("session", "item", "time")}
    for items in options.items:
        model = w2v.train(events(items), sessions=columns, epochs=1, holdout=0)
        service, times = Service(model), []
        for first in range(REQUESTS):
            started = time.perf_counter()
            service.predict([list(range(first, first + SESSION))], {"task": "predict"})
            times.append(1000 * (time.perf_counter() - started))
        table.row(
            {
                "items": len(model),
                "events/s": model.counts.sum() / seconds(model),
                "peak GB": model.notes["peak_memory_bytes"] / 1e9,
                "median ms": float(np.median(times)),
                "99% ms": float(np.percentile(times, 99)),
            }
        )


if __name__ == "__main__":
    main()
