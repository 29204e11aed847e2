"""Simulates a month of nightly retraining on a growing export, through the schedule's own ticks.

One night the export has its words shuffled, one night it is cut off, and one night the cleaning
changes. Each night's model is also compared with the champion on a benchmark set, which the
pipeline does not see, as an independent answer to whether it was worse.
"""

import argparse
import random
import tempfile
from pathlib import Path

import dagster as dg
from common import Table

import w2v
from evaluation.tasks.benchmark_files import read_benchmark
from evaluation.tasks.benchmarks import Benchmark
from pipelines.defs.build import project_definitions
from pipelines.promotion.references import current_champion, open_model
from pipelines.retention import disk_use
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.io.sources import single_file

NIGHTS, FIRST_BYTES = 30, 500_000
EVENTS = {11: "shuffled", 17: "truncated", 22: "stop words"}
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def export(text: str, night: int, full_by: int) -> str:
    size = FIRST_BYTES + (len(text) - FIRST_BYTES) * min(1, (night - 1) / (full_by - 1))
    grown = text[: text.rfind("\n", 0, int(size)) + 1]
    if night > full_by:  # the corpus has stopped growing, but still changes
        grown += f"The export of night {night} ends here.\n"
    if EVENTS.get(night) == "truncated":
        return grown[: len(grown) // 2]
    if EVENTS.get(night) == "shuffled":
        words = grown.split()
        random.Random(0).shuffle(words)
        return "\n".join(" ".join(words[at : at + 50]) for at in range(0, len(words), 50))
    return grown


def tick(folder: Path, workspace: Workspace) -> bool:
    definitions = project_definitions(folder / "w2v.yaml", workspace.root)
    schedule = definitions.resolve_schedule_def("train_text_schedule")
    with workspace.dagster() as instance:
        repository = definitions.get_repository_def()
        context = dg.build_schedule_context(instance, repository_def=repository)
        [request] = schedule.evaluate_tick(context).run_requests or []
        job = definitions.resolve_job_def("train_text")
        return job.execute_in_process(
            QUIET, instance, raise_on_error=False, tags=request.tags
        ).success


def lead(model: w2v.Model, champion: w2v.Model, benchmark: Benchmark) -> str:
    """The model's lead over the champion on the questions that both answer, at 95%."""
    new, old = (benchmark.score(each)[benchmark.name] for each in (model, champion))
    low, high = new.lead_over(old)
    return f"{(low + high) / 2:+.3f} ±{(high - low) / 2:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="raw English text of several megabytes")
    parser.add_argument("benchmark", help="a similarity set, to judge the models by")
    parser.add_argument("--nights", type=int, default=NIGHTS, help="those after 30 do not grow")
    options, table, faults = parser.parse_args(), Table(), 0
    text, benchmark = (
        "".join(single_file(options.corpus).blocks()),
        read_benchmark(options.benchmark),
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, workspace, cleaning = Path(scratch), Workspace(Path(scratch, ".w2v")), {}
        for night in range(1, options.nights + 1):
            event = EVENTS.get(night, "")
            cleaning = {"stop_words": "english"} if event == "stop words" else cleaning
            corpus = {"source": "export.txt", "schedule": "0 3 * * *", "keep": 3} | cleaning
            (folder / "w2v.yaml").write_text(f"corpora: {{text: {corpus}}}")
            (folder / "export.txt").write_text(tonight := export(text, night, NIGHTS))
            before = current_champion(workspace, "text")
            champion = before and w2v.load(before.folder)
            succeeded = tick(folder, workspace)
            promoted = current_champion(workspace, "text") != before
            model = open_model("text/default", workspace).model
            checks = Results(workspace).noted("decision/text")["verdict"]["checks"]
            faults += not succeeded or promoted == (event in ("shuffled", "truncated"))
            table.row(
                {
                    "night": f"{night} {event}",
                    "MB of text": len(tonight) / 1e6,
                    "words": f"{len(model.words):,}",
                    "promoted": "yes" if promoted else "no",
                    "failed checks": " ".join(name for name, passed, _ in checks if not passed),
                    f"lead on {benchmark.name}": lead(model, champion, benchmark)
                    if champion
                    else "",
                    "MB on disk": f"{disk_use(workspace.root) / 1e6:.0f}",
                }
            )
    raise SystemExit(faults)


if __name__ == "__main__":
    main()
