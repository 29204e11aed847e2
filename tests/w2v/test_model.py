import json
import weakref
from pathlib import Path

import numpy as np
import pytest

import w2v
from tests.corpora import planted_lines, write_lines


def test_a_model_is_freed_as_soon_as_it_is_dropped():
    model = w2v.train(planted_lines(100), dim=4, epochs=1)
    model.predict("c0w0")
    alive = weakref.ref(model)
    del model
    assert alive() is None


def test_an_unknown_word_suggests_a_spelling(model):
    for query in (model.similar, model.predict):
        with pytest.raises(KeyError, match=r"'c0w00' is not in the vocabulary.*'c0w0'"):
            query("c0w00")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "hierarchical_softmax"},
        {"subwords": True},
        {"architecture": "nnlm", "batch_size": 64},
    ],
    ids=str,
)
def test_saving_and_rotating_change_no_answer(model, tmp_path, settings):
    trained = w2v.train(planted_lines(300), dim=16, epochs=2, **settings)
    trained.save(tmp_path / "model")
    assert {file.suffix for file in (tmp_path / "model").iterdir()} == {".json", ".npy"}
    loaded = w2v.load(tmp_path / "model")
    assert (loaded.words, loaded.settings) == (trained.words, trained.settings)
    assert loaded.history.equals(trained.history)
    for other in (loaded, w2v.align(loaded, model)):
        np.testing.assert_allclose(
            other.predict("c0w0", "c0w1"), trained.predict("c0w0", "c0w1"), rtol=1e-3
        )
        assert other.similarity("c0w0", "c1w1") == pytest.approx(
            trained.similarity("c0w0", "c1w1"), abs=1e-4
        )


def test_a_model_of_format_version_1_opens():
    model = w2v.load(Path(__file__).parents[1] / "version_1/phrases")
    assert model.predict("Salt").idxmax() == "pepper"
    assert model["New York"].shape == (4,)


def test_queries_are_cleaned_as_the_corpus_was(tmp_path):
    w2v.train(write_lines(tmp_path / "a.txt", [["Straße,", "Café!"]] * 9), subsample=0).save(
        tmp_path / "m"
    )
    model = w2v.load(tmp_path / "m")
    assert model.similar("STRASSE")[0][0] == "café"
    assert np.array_equal(model["Cafe\u0301?"], model["café"])


def test_a_loaded_model_never_imports_its_tokenizer(tmp_path):
    source = write_lines(tmp_path / "a.txt", [["A", "b"]] * 9)
    w2v.train(source, tokenizer="shlex:split", subsample=0).save(tmp_path / "m")
    assert "A" in w2v.load(tmp_path / "m")
    with pytest.raises(w2v.UserError, match="shlex:split"):
        w2v.load(tmp_path / "m").embed("a b")
    assert w2v.load(tmp_path / "m", tokenizer=str.split).tokens("A b") == ["a", "b"]


def test_saving_replaces_a_model_but_nothing_else(model, tmp_path):
    model.save(tmp_path / "model")
    w2v.load(tmp_path / "model").save(tmp_path / "model")
    assert np.array_equal(w2v.load(tmp_path / "model").vectors, model.vectors)
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(w2v.UserError, match="other files"):
        model.save(tmp_path / "model")
    assert (tmp_path / "model" / "notes.txt").exists()


def test_damaged_and_later_models_are_explained(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "inputs.npy").write_bytes((tmp_path / "inputs.npy").read_bytes()[:200])
    with pytest.raises(w2v.UserError, match="damaged"):
        w2v.load(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(w2v.UserError, match="Upgrade"):
        w2v.load(tmp_path)
