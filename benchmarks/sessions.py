"""Recommenders beside the baselines on a table of events: time, test scores and calibration."""

import argparse
import tempfile
from pathlib import Path

import yaml
from common import Table, seconds

from evaluation.tasks.scoring import evaluate
from w2v.data.given import as_source
from w2v.data.kind import parse_corpus
from w2v.models.families import make_plan, parse_variant
from w2v.models.fitting import fit

METRICS = ("validation_hit_rate_10", "hit_rate_10", "ndcg_10", "hit_rate_20", "ndcg_20")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", help="a table")
    parser.add_argument("columns", help="the setting `sessions`, as YAML")
    parser.add_argument("variants", nargs="*", default=["{}"], help="each as YAML")
    options, table = parser.parse_args(), Table()
    kind, settings = parse_corpus({"sessions": yaml.safe_load(options.columns)})
    with tempfile.TemporaryDirectory() as scratch:
        prepared = kind.prepare(as_source(options.events), settings, Path(scratch))
        corpus = kind.encode(prepared, settings, Path(scratch, "corpus"))
        asked = [line[:-1] for line in corpus.held_out("test").lines() if len(line) > 1]
        for variant in options.variants:
            plan = make_plan(corpus.vocabulary, parse_variant(yaml.safe_load(variant), kind))
            scores = evaluate(model := fit(corpus, plan), corpus)
            promised = model.recommend_many(asked).probability.sum() / len(asked)
            row = {"variant": variant, "seconds": seconds(model)}
            table.row(row | {n: f"{scores[n].value:.4f}" for n in METRICS} | {"top ten": promised})
    for name in scores[METRICS[0]].baselines:
        table.row(
            {"variant": name} | {n: f"{scores[n].baselines[name].value:.4f}" for n in METRICS}
        )


if __name__ == "__main__":
    main()
