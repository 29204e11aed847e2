"""Checks and times every engine on every device that it finds, at the reference settings.

On the CPU, torch gets the batch size that it would get on a GPU, so its quality is a GPU's.
Needs neither Dagster nor MLflow.
"""

import numpy as np
import torch
from common import REFERENCE, Table, arguments, benchmark_sets, encoded, quality, seconds, train

TOLERANCE = 0.02


def places() -> list[tuple[str, str, str]]:
    found = [("numba", "cpu", "CPU")]
    if torch.cuda.is_available():
        return found + [(e, "cuda", torch.cuda.get_device_name()) for e in ("torch", "triton")]
    return [
        *found,
        ("torch", *(("mps", "MPS") if torch.backends.mps.is_available() else ("cpu", "CPU"))),
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--architecture", default="skipgram")
    options = parser.parse_args()
    sets, table, standard, verdicts = benchmark_sets(options), Table(), None, []
    with encoded(options.corpus) as (_, corpus):
        for engine, device, name in places():
            model = train(
                corpus, engine=engine, device=device, architecture=options.architecture, **REFERENCE
            )
            scores, loss = quality(model, sets), model.history.loss.iloc[-1]
            standard = standard or scores | {"loss": loss}
            close = all(scores[each] >= standard[each] - TOLERANCE for each in scores)
            verdicts.append(close and np.isclose(loss, standard["loss"], rtol=0.05))
            speed = model.history.words_per_second[1:].median()  # the first epoch compiles
            # Each window reads and writes its context rows and its output rows once.
            kept = np.average(np.exp(model.predictor.log_keep), weights=model.counts)
            row_bytes = 8 * REFERENCE["dim"] * (REFERENCE["window"] + REFERENCE["negatives"] + 2)
            table.row(
                {"engine": engine, "device": name, "batch": model.settings.batch_size or ""}
                | {"seconds": seconds(model), "M words/s": speed / 1e6}
                | {"row GB/s": speed * kept * row_bytes / 1e9, "loss": loss}
                | scores
                | {"check": "passed" if verdicts[-1] else "FAILED"}
            )
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
