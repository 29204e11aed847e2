import pytest

import w2v
from evaluation.tasks.benchmark_files import read_benchmark
from pipelines.project.file import SAMPLE, load_project, parse_overrides
from w2v.io.sources import single_file
from w2v.models.families import make_plan


def load(empty, text, *assignments):
    (empty.folder / "w2v.yaml").write_text(text)
    return load_project(
        str(empty.folder / "w2v.yaml"), empty.workspace, parse_overrides(list(assignments))
    )


def test_values_mean_what_they_say(empty):
    [corpus] = load(
        empty,
        "corpora: {2024: {source: a.txt, stop_words: [no, 007], "
        "benchmarks: [men, b.csv], dim: 8}}\n"
        "variants:\n  plain:\n  grid: {subsample: 1e-4, dim: [4, 5], subwords: [true, false]}",
    )
    assert corpus.settings.stop_words == ["no", "007"]
    assert corpus.options.benchmarks == ["men", str(empty.folder / "b.csv")]
    assert [v.settings.dim for v in corpus.variants.values()] == [8, 4, 4, 5, 5]
    assert corpus.variants["grid-dim=4,subwords=true"].settings.subsample == 1e-4
    assert not corpus.experiment
    assert not corpus.overridden({"plain": {"dim": 8, "seed": 1}}).experiment


def test_blocks_can_be_merged_and_triples_switched_off(empty):
    [corpus] = load(
        empty,
        "corpora: {a: {source: [x, y], triples: false}}\n"
        "variants: {one: &one {dim: 8, seed: 2}, two: {<<: *one, dim: 9}}",
    )
    assert [(v.settings.dim, v.settings.seed) for v in corpus.variants.values()] == [(8, 2), (9, 2)]


def test_a_sweep_keeps_files_of_the_same_name_apart(empty):
    [corpus] = load(empty, "corpora: {a: {source: x}}\nvariants: {v: {noise: [a/w, b/w]}}")
    assert list(corpus.variants) == ["v-noise=w.1", "v-noise=w.2"]


@pytest.mark.parametrize("own", [{"dim": 50}, {"objective": "bpr"}, {"architecture": "skipgram"}])
def test_a_variant_of_sessions_means_what_it_does_in_the_library(empty, own):
    file, columns = empty.folder / "a.csv", {"session": "s", "item": "i"}
    file.write_text("s,i\n" + "".join(f"{n // 3},{n % 7}\n" for n in range(90)))
    [corpus] = load(
        empty, f"corpora: {{a: {{source: a.csv, sessions: {columns}}}}}\nvariants: {{v: {own}}}"
    )
    model = w2v.train(file, sessions=columns, **own)
    assert make_plan(
        model.vocabulary, corpus.variants["v"].settings
    ).settings == model.settings.changed(engine="auto", device="auto")
    tuned = model.settings.architecture, model.settings.objective, model.settings.learning_rate
    assert (tuned == ("cbow", "sampled_softmax", 0.1)) == ("dim" in own)


def test_overrides_beat_the_file_and_make_an_experiment(empty):
    text = "corpora: {a: {source: a.csv, sessions: {session: s, item: i}}}\nvariants: {v: {dim: 3}}"
    [corpus] = load(empty, text, "dim=7", "sessions.time=t")
    assert (corpus.variants["v"].settings.dim, corpus.settings.sessions.time) == (7, "t")
    assert corpus.experiment


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpora: [", "not valid YAML"),
        ("corpora: " + "[" * 100, "20 levels"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "too large",
        ),
        ("corpora: &a {a: *a}", "not valid YAML"),
        ("corpora: {a: {source: x, vector_size: 5}}", "Did you mean `dim`"),
        ("corpus: {a: {}}", "Did you mean `corpora`"),
        ("corpora: {a: {}}", "`source` is missing"),
        ("corpora: {a: a.txt}", "must hold settings"),
        ("corpora: {a: {source: x}, a: {source: y}}", "`a` appears twice"),
        ("corpora: {a-b: {source: x}, a_b: {source: y}}", "too alike"),
        ('corpora: {"a\'b": {source: x}}', "cannot be named"),
        ("corpora: {a: {source: x, variants: [v]}}", "no variant `v`"),
        ("corpora: {a: {source: x}}\nvariants: {v: {min_count: 2}}", "setting of a corpus"),
        ("corpora: {a: {source: x}}\nvariants: {v: {dim: []}}", "from 1 to 200"),
        ("corpora: {a: {source: x, triples: true, phrases: true}}", "no effect on these triples"),
    ],
)
def test_mistakes_in_the_file(empty, text, message):
    with pytest.raises(w2v.UserError, match=message):
        load(empty, text)


def test_the_sample_covers_its_analogies(empty):
    [sample] = load_project(SAMPLE, empty.workspace)
    words = set("".join(single_file(sample.options.source[0]).blocks()).split())
    assert {
        word for q in read_benchmark(sample.options.benchmarks[0]).questions for word in q
    } <= words
    assert len(sample.variants) == 2
