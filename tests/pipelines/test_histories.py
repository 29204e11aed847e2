"""Drives a tiny workspace through random histories, and checks it after every step.

For a longer search: W2V_HISTORIES=20 W2V_STEPS=40 pytest tests/pipelines/test_histories.py
"""

import os
import random
import re

import dagster as dg
import numpy as np
import pytest
import yaml

import w2v
from pipelines.promotion.references import open_model
from pipelines.tracking.runs import VERDICT
from tests.corpora import planted_lines, write_lines
from tests.pipelines.conftest import Project, short_name
from w2v.io.model_folders import require_whole

VARIANTS = ("a", "b")
PARENTS = {"corpus": ["source"], "tokens": ["corpus"], "vocabulary": ["tokens"]}
for v in VARIANTS:
    PARENTS |= {f"{v}/{table}": ["vocabulary"] for table in ("subsampling", "noise_table")}
    PARENTS[f"{v}/model"] = [f"{v}/subsampling", f"{v}/noise_table"]
    PARENTS |= {f"{v}/{measure}": [f"{v}/model"] for measure in ("evaluation", "recalibration")}
PARENTS["champion"] = [f"{v}/evaluation" for v in VARIANTS]
PARENTS["report"] = [
    "champion",
    *(f"{v}/{m}" for v in VARIANTS for m in ("evaluation", "recalibration")),
]
PARENTS = {asset: [*{"source", *parents}] for asset, parents in PARENTS.items()}


def ancestors(asset):
    return {each for parent in PARENTS.get(asset, ()) for each in (parent, *ancestors(parent))}


class History:
    """Keeps its own account of what each asset was made from, without the product's keys."""

    def __init__(self, folder, seed):
        self.project, self.random = Project(folder), random.Random(seed)
        self.files, self.added = {}, 0
        self.corpus = {"holdout": 0.2, "stop_words": None, "min_count": None, "threads": 1}
        self.variants = {"a": {"seed": 1}, "b": {"seed": 2}}
        self.made = {}  # each asset's settings, its parents' versions, and its own version
        self.finished = {}  # the vectors of each variant's latest model
        self.had_champion = False
        self.add_file()
        self.save()

    def save(self):
        shared = {"source": "data", "schedule": "* * * * *", "keep": 1, "dim": 8, "epochs": 4}
        project = {"corpora": {"toy": shared | self.corpus}, "variants": self.variants}
        (self.project.folder / "w2v.yaml").write_text(yaml.safe_dump(project))

    # What a rebuild would give.

    def settings(self, asset):
        """Its own, and those of all that comes before it."""
        own = {
            "tokens": (self.corpus["holdout"], self.corpus["stop_words"]),
            "vocabulary": self.corpus["min_count"],
        } | {f"{v}/subsampling": sorted(self.variants[v].items()) for v in VARIANTS}
        lineage = {
            each.replace("noise_table", "subsampling") for each in (asset, *ancestors(asset))
        }
        return repr([own[each] for each in sorted(lineage & own.keys())])

    def rebuilt(self, asset):
        return repr(sorted(self.files.items())), self.settings(asset)

    def version(self, asset):
        if asset == "source":
            return self.rebuilt(asset)
        if asset == "champion" and asset in self.made:
            return self.project.registry.aliases().get("champion")
        return self.made[asset][2] if asset in self.made else None

    def is_stale(self, asset):
        now = self.settings(asset), list(map(self.version, PARENTS[asset]))
        return self.made.get(asset, ())[:2] != now

    def note(self, run_id):
        with self.project.workspace.dagster() as instance:
            entries = instance.all_logs(run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
        for made in (entry.asset_materialization for entry in entries):
            asset = short_name(made.asset_key)
            parents = list(map(self.version, PARENTS[asset]))
            self.made[asset] = self.settings(asset), parents, self.rebuilt(asset)
            if asset.endswith("/model"):
                model = w2v.load(made.metadata["folder"].path)
                self.finished[asset.partition("/")[0]] = np.array(model.vectors)

    def can_build(self, asset):
        sound = [v for v in VARIANTS if self.variants[v].get("learning_rate") != 99]
        readable = asset == "corpus" or "corrupt" not in self.files.values()
        variant = asset.partition("/")[0]
        needs_a_model = asset.endswith(("model", "evaluation", "recalibration"))
        if asset in ("champion", "report"):
            return readable and bool(sound)
        return readable and (variant in sound or not needs_a_model)

    # The steps.

    def add_file(self):
        self.added += 1
        name, self.files[f"{self.added:03}.txt"] = f"{self.added:03}.txt", self.added
        write_lines(self.project.folder / "data" / name, planted_lines(250, 4, 6, seed=self.added))

    def remove_file(self):
        corrupt = [name for name, content in self.files.items() if content == "corrupt"]
        if len(self.files) == 1:
            self.add_file()
        del self.files[name := (corrupt or sorted(self.files))[0]]
        (self.project.folder / "data" / name).unlink()

    def corrupt_file(self):
        self.files[name := self.random.choice(sorted(self.files))] = "corrupt"
        (self.project.folder / "data" / name).write_bytes(b"c0w0 \xff\xfe\0")

    def edit_corpus(self):
        name, values = self.random.choice(
            [
                ("holdout", (0.1, 0.2, 0.3)),
                ("stop_words", (None, ["c0w0"])),
                ("min_count", (None, 3)),
                ("threads", (1, 2)),
            ]
        )
        self.corpus[name] = self.random.choice([v for v in values if v != self.corpus[name]])

    def edit_variant(self):
        change = self.random.choice([{}, {"dim": 6}, {"architecture": "cbow"}, {"window": 2}])
        name = self.random.choice(VARIANTS)
        self.variants[name] = {"seed": self.variants[name]["seed"]} | change

    def break_variant(self):
        self.variants[self.random.choice(VARIANTS)]["learning_rate"] = 99

    def materialize(self, assets=None):
        assets = assets or self.random.sample(sorted(PARENTS), self.random.randint(1, 3))
        result = self.project.materialize(*assets)
        self.note(result.run_id)
        for asset in filter(self.can_build, assets):
            assert not self.is_stale(asset)
            assert self.made[asset][2] == self.rebuilt(asset)

    def materialize_all(self):
        self.materialize(list(PARENTS))

    def tick(self):
        if isinstance(self.project.tick(), bool):
            self.note(self.project.dagster_runs()[0].run_id)
        assert not [
            asset
            for asset in PARENTS
            if self.can_build(asset) and self.made[asset][2] != self.rebuilt(asset)
        ]

    def promote(self):
        if self.finished:
            self.project.w2v("promote", f"toy/{self.random.choice(sorted(self.finished))}")

    def roll_back(self):
        if previous := self.project.registry.aliases().get("previous"):
            assert f"now version {previous} " in self.project.w2v("promote", "toy", "--rollback")

    def clean(self):
        self.project.w2v("clean", "--keep", 1)

    # What must hold.

    def check_staleness(self):
        stale = self.project.stale()
        assert stale == set(filter(self.is_stale, PARENTS))
        differing = {a for a in PARENTS if a not in self.made or self.made[a][2] != self.rebuilt(a)}
        assert differing <= stale
        # The others were made from a parent's other version, as after an edit that was undone.
        for asset in stale - differing:
            assert self.made[asset][1] != list(map(self.version, PARENTS[asset]))

    def check_nothing_is_lost(self):
        for variant, vectors in self.finished.items():
            model = open_model(f"toy/{variant}", self.project.workspace).model
            assert np.array_equal(model.vectors, vectors)
        registry = self.project.registry
        for number in registry.aliases().values():
            require_whole(registry.folder(registry.version(number)), thorough=True)

    def check_champion(self):
        project, champion = self.project, self.project.registry.champion()
        assert champion or not self.had_champion
        if champion is None:
            return
        self.had_champion = True
        for command in (["similar", "c1w1"], ["compare"], ["export", "v.bin"]):
            assert re.findall(r"version (\d+)", project.w2v(*command)) == [champion.number]
        assert np.array_equal(
            w2v.load(project.folder / "v.bin").vectors, project.champion().vectors
        )
        tags = {run.info.run_id: run.data.tags.get(VERDICT, "") for run in project.mlflow_runs()}
        claims = {
            run_id: tag for run_id, tag in tags.items() if tag.startswith(("Promoted", "Chosen"))
        }
        assert list(claims) == [champion.run_id]
        assert f"version {champion.number} " in claims[champion.run_id]


WEIGHTS = {
    History.add_file: 3,
    History.remove_file: 2,
    History.corrupt_file: 1,
    History.edit_corpus: 3,
    History.edit_variant: 3,
    History.break_variant: 1,
    History.materialize: 4,
    History.materialize_all: 3,
    History.tick: 3,
    History.promote: 2,
    History.roll_back: 2,
    History.clean: 2,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("W2V_HISTORIES", 1))))
def test_any_history(seed, tmp_path, abridged):
    history = History(tmp_path, seed)
    count = int(os.environ.get("W2V_STEPS", len(WEIGHTS)))
    # Every kind of step comes once, among as many others as there is room for.
    steps = [
        *WEIGHTS,
        *history.random.choices([*WEIGHTS], [*WEIGHTS.values()], k=count - len(WEIGHTS)),
    ]
    history.random.shuffle(steps)
    for step in [History.materialize_all, *steps]:
        print(step.__name__)
        step(history)
        history.save()
        history.check_staleness()
        history.check_champion()
        history.check_nothing_is_lost()
