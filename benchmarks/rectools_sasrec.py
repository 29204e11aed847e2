"""RecTools' SASRec under `split: last_item`. Run it in an environment that has `rectools[torch]`.

Its sizes are those that suit a CPU, and its rate is three times its default, which learns faster.
"""

import argparse
import time

import numpy as np
import pandas as pd
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", help="a CSV file of session, item and position, in that order")
    parser.add_argument("--minutes", type=float, default=10, help="of training")
    options = parser.parse_args()
    events = pd.read_csv(options.events, header=0, names=["user_id", "item_id", "position"])
    events = events.assign(weight=1.0, datetime=pd.to_datetime(events.position, unit="D"))
    from_end = events.groupby("user_id").position.rank(ascending=False)
    training, known = (Dataset.construct(events[from_end > held]) for held in (2, 1))
    answers = events[from_end == 1]
    model = SASRecModel(
        n_blocks=2, n_heads=2, n_factors=64, dropout_rate=0.3, session_max_len=20, lr=0.003
    )
    epoch, spent = 0, 0.0
    while spent < 60 * options.minutes:
        started = time.perf_counter()
        model.fit_partial(training, min_epochs=1, max_epochs=1)
        epoch, spent = epoch + 1, spent + time.perf_counter() - started
        ranks = model.recommend(answers.user_id, known, 10, True).merge(answers)["rank"]
        hits, gain = len(ranks) / len(answers), (1 / np.log2(1 + ranks)).sum() / len(answers)
        print(f"epoch {epoch}, {spent:.0f} s: hit rate {hits:.4f}, NDCG {gain:.4f}", flush=True)


if __name__ == "__main__":
    main()
