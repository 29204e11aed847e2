import pickle

import faiss
import numpy as np
import pandas as pd
import pytest
import torch
from gensim.models import KeyedVectors
from scipy.stats import ortho_group

import w2v
from tests.corpora import SESSIONS, model_of, planted_lines, write_lines, write_sessions
from w2v.placement import largest
from w2v.serving import Service
from w2v.vectors import embedding, search
from w2v.vectors.search import unit_rows


@pytest.fixture(scope="module")
def pair():
    """The same vectors, of uneven lengths, as ours and as gensim's."""
    random, words = np.random.default_rng(0), [f"w{n}" for n in range(3000)]
    vectors = (random.normal(size=(3000, 12)) * random.uniform(0.1, 9, (3000, 1))).astype("f")
    peer = KeyedVectors(12)
    peer.add_vectors(words, vectors)
    return model_of(words, vectors), peer


def foreign(folder, *keys):
    """Each key has an axis of its own."""
    rows = (
        f"{key} {' '.join(map(str, row))}\n"
        for key, row in zip(keys, np.eye(len(keys)), strict=True)
    )
    (folder / "v.vec").write_text(f"{len(keys)} {len(keys)}\n" + "".join(rows))
    return w2v.load(folder / "v.vec")


def test_every_query_gives_gensims_answer(pair):
    model, peer = pair
    vector, some = np.arange(12, dtype="f"), ["w5", "w900", "w77", "w2999"]
    for ours, theirs in [
        (model.similar("w1"), peer.most_similar("w1")),
        (model.similar(some, 3, negative="w8"), peer.most_similar(some, ["w8"], topn=3)),
        (model.similar([], negative=some), peer.most_similar(negative=some)),
        (model.similar(["w1", vector]), peer.most_similar(["w1", vector])),
        (model.similar("w999", among=50), peer.most_similar("w999", restrict_vocab=50)),
        (model.analogy("w1", "w2", "w3"), peer.most_similar(["w2", "w3"], ["w1"])),
        (model.nearest(vector), peer.similar_by_vector(vector)),
    ]:
        assert [word for word, _ in ours] == [word for word, _ in theirs]
        assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
    assert model.similar("w1", among=[*some, "none"])[0][0] == peer.most_similar_to_given(
        "w1", some
    )
    assert model.similarity("w1", "w2") == pytest.approx(peer.similarity("w1", "w2"), abs=1e-6)
    for start in range(20):
        words = [*model.words[start : start + 5], "none"]
        assert model.odd_one_out(words) == peer.doesnt_match(words)
        assert model.similarity(words, some) == pytest.approx(
            peer.n_similarity(words, some), abs=1e-5
        )
    assert np.array_equal(model[some], peer[some])
    assert list(model) == peer.index_to_key
    np.testing.assert_allclose(model.embed(some), peer.get_mean_vector(some, pre_normalize=False))


@pytest.mark.parametrize("seed", range(10))
def test_the_largest_are_those_of_a_full_sort(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(1000, size=(3, random.integers(1, 30_000))).astype("f")
    rows[0].sort()
    places, values = largest(rows, count := random.integers(1, 30))
    assert np.array_equal(values, -np.sort(-rows)[:, :count])
    assert np.array_equal(np.take_along_axis(rows, places, 1), values)
    assert all(len(set(row)) == len(row) for row in places)


def test_neighbours_are_those_of_faiss_in_any_tiles(pair, monkeypatch):
    model, flat = pair[0], faiss.IndexFlatIP(12)
    monkeypatch.setattr(search, "TILE_CELLS", 50_000)
    flat.add(unit_rows(model.vectors))
    cosines, rows = flat.search(unit_rows(model.vectors), 4)
    table = model.neighbours(k=3)
    assert table.columns.tolist() == ["word", "rank", "neighbour", "score"]
    assert table.neighbour.tolist() == [f"w{row}" for row in rows[:, 1:].ravel()]
    np.testing.assert_allclose(table.score, cosines[:, 1:].ravel(), atol=1e-5)
    assert table[3:6][["word", "rank"]].to_numpy().tolist() == [["w1", 1], ["w1", 2], ["w1", 3]]
    assert model.neighbours("W1", 3).neighbour.tolist() == table.neighbour[3:6].tolist()
    assert len(model.neighbours([])) == 0
    assert len(model_of("abc", np.ones((3, 2))).neighbours().query("word != neighbour")) == 6


def test_an_approximate_search_reports_its_true_recall(pair):
    vectors = pair[0].vectors
    assert pair[0].neighbours(exact=False).attrs["recall"] == 1  # it has no clusters to gain from
    model = model_of(pair[0].words, vectors[:, :4])
    exact, rough = (model.neighbours(exact=exact) for exact in (True, False))
    recall = len(exact.merge(rough, on=["word", "neighbour"])) / len(exact)
    assert exact.attrs["recall"] == 1 > recall > 0.93
    assert rough.attrs["recall"] == pytest.approx(recall, abs=0.015)


@pytest.mark.parametrize("swap", [False, True])
def test_a_key_is_found_in_any_letter_case(tmp_path, swap):
    lower, upper = ["straße", "οδός", "ışık", "istanbul"], ["Straße", "Οδός", "Işık", "İstanbul"]
    keys, typed = (upper, lower) if swap else (lower, upper)
    model = foreign(tmp_path, *keys)
    for words in (typed, [word.upper() for word in lower]):
        assert np.array_equal(model[words], np.eye(4))
        assert np.array_equal(model.embed_many(f"({word})." for word in words), np.eye(4))


def test_the_key_as_typed_comes_first_and_then_the_nearest_and_commonest(tmp_path):
    model = foreign(tmp_path, "US", "Us", "Apple", "apple", "Maße", "Masse", "sık")
    typed = ["us", "Us", "Apple", "APPLE", "masse", "maße", "Sık", "sik"]
    assert list(map(model.find, typed)) == [0, 1, 2, 3, 5, 4, 6, None]


def test_our_cleaning_is_never_imposed_on_foreign_keys(tmp_path):
    keys = ["<user>", "c++", "e-mail", "user", "c", "mail", ",", "web 2.0"]
    foreign(tmp_path, *keys).save(tmp_path / "saved")
    for model in (w2v.load(tmp_path / "v.vec"), w2v.load(tmp_path / "saved")):
        assert np.array_equal([model.embed(key) for key in keys], np.eye(8))
        assert np.array_equal(model.embed_many(keys), np.eye(8))
        assert model.tokens('"C++," (e-mail). user/mail') == ["C++", "e-mail", "user", "mail"]
        assert "c#" not in model


TEXTS = [
    "C0w0, c1w1!",
    "",
    "zebra",
    "c0w0\n\nnew york\r\n",
    None,
    np.nan,
    pd.NA,
    "c0w0\0c2w2 \ud83d 音乐",
    "c0w1x",
]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"subwords": True},
        {"phrases": True},
        {"tokenized": True},
        {"fold_case": False},
        {"tokenizer": str.split},
        {"stop_words": ["c0w0"]},
    ],
    ids=str,
)
def test_a_batch_is_embedded_as_each_text_is(tmp_path, settings, monkeypatch):
    lines = [[*line, "new", "york"][: 8 + n % 3] for n, line in enumerate(planted_lines(200))]
    model = w2v.train(write_lines(tmp_path / "a.txt", lines), dim=4, epochs=1, **settings)
    texts = [t for t in TEXTS if "\0" not in str(t) or not settings]
    expected = [np.zeros(4) if (v := model.embed(text)) is None else v for text in texts]
    for size in (1 << 20, 10):
        monkeypatch.setattr(embedding, "BLOCK_CHARACTERS", size)
        for given in (texts, pd.Series(texts, dtype=object), iter(texts)):
            np.testing.assert_allclose(model.embed_many(given), expected, atol=1e-6)
    [listed, _] = model.embed_many([["c1w1", "c2w2"], "c1w1"])
    np.testing.assert_allclose(listed, (model["c1w1"] + model["c2w2"]) / 2, atol=1e-6)
    assert (model.embed_many([]).shape, model.embed_many(texts).dtype) == ((0, 4), np.float32)


@pytest.mark.parametrize(
    "query",
    [
        lambda m: m[101],
        lambda m: m[None],
        lambda m: m[["c0w0", 5]],
        lambda m: m.similar([]),
        lambda m: m.similar([["c0w0"]]),
        lambda m: m.similar(["c0w0"], ["c1w1"]),
        lambda m: m.similar("c0w0", 2.5),
        lambda m: m.similar("c0w0", among=0),
        lambda m: m.similar("c0w0", among=["none"]),
        lambda m: m.similarity([], "c0w0"),
        lambda m: m.similarity(["none"], "c0w0"),
        lambda m: m.odd_one_out("c0w0"),
        lambda m: m.nearest([1, 2]),
        lambda m: m.nearest("c0w0"),
        lambda m: m.similar("c0w0", negative="c0w0"),
        lambda m: w2v.shift("old", "new"),
        lambda m: w2v.load(m),
        lambda m: m.nearest(np.full(16, np.nan)),
        lambda m: m.embed(b"c0w0"),
        lambda m: m.embed_many("c0w0"),
        lambda m: m.embed_many([5]),
        lambda m: m.embed_many(None),
        lambda m: m.neighbours(["none"]),
        lambda m: m.recommend("c0w0", 5),
        lambda m: m.recommend([]),
    ],
)
def test_a_wrong_argument_is_a_user_error_that_can_leave_a_process(model, query):
    with pytest.raises(w2v.UserError) as caught:
        query(model)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))


def test_one_word_may_be_excluded_and_a_queried_model_pickled(model):
    assert dict(model.nearest(model["c0w0"], exclude="c0w0")) == pytest.approx(
        dict(model.similar("c0w0"))
    )
    assert pickle.loads(pickle.dumps(model)).similar("c0w0") == model.similar("c0w0")


def test_ids_may_be_numbers_or_have_spaces_and_are_served_row_by_row(tmp_path):
    names = {"c0w0": "50", "c0w1": "BANK CHARGES", "c1w0": "BANK"}
    sessions = [[names.get(item, item) for item in line] for line in planted_lines(300)]
    file, columns = write_sessions(tmp_path / "s.csv", sessions), SESSIONS["sessions"]
    model = w2v.train(file, sessions=columns | {"repeats": False}, dim=8, epochs=1)
    assert np.array_equal(model[50], model["50"])
    assert "bank" not in model
    expected = model.recommend("50", "BANK CHARGES", k=3)
    assert model.recommend([50, "BANK CHARGES", "BANK X"], 3) == expected
    top = model.predict("50", "BANK CHARGES").drop(["50", "BANK CHARGES"]).nlargest(3)
    assert dict(expected) == pytest.approx(top.to_dict(), rel=1e-4)
    rows = [[50, "BANK CHARGES"], "none", "50 BANK CHARGES", None, 50.0, []]
    for given in (rows, {"text": rows}, pd.DataFrame({"text": rows, "id": 1})):
        answers = Service(model).predict(given, {"task": "predict", "k": 3})
        assert answers.known.tolist() == [True, False, True, False, True, False]
        assert answers.words[0] == answers.words[2] == list(top.index)
        assert answers.scores[4] == pytest.approx(
            [p for _, p in model.recommend(50, k=3)], rel=1e-4
        )


def test_an_unknown_relation_fails_only_its_own_row():
    model = w2v.train([("a b", "is in", f"e{n}") for n in range(9)], triples=True, epochs=1, dim=4)
    rows = ["a b is in", "e1 none", ["a b", "is in"], "e1"]
    answers = Service(model).predict(rows, {"task": "predict", "k": 2})
    assert answers.known.tolist() == [True, False, True, False]
    assert (
        answers.words[0] == answers.words[2] == [t for t, _ in model.recommend("a b", "is in", k=2)]
    )


def test_torch_gets_rows_for_padding_and_unknown_words(model):
    layer = model.to_torch(freeze=False, padding=True, unknown=True)
    assert np.array_equal(layer.weight[:60].detach(), model.vectors)
    assert (layer.padding_idx, layer.num_embeddings, layer.weight[60].any()) == (60, 62, False)
    np.testing.assert_allclose(layer.weight[-1].detach(), model.vectors.mean(axis=0), atol=1e-6)
    assert torch.equal(model.to_torch()(torch.tensor(3)), torch.tensor(model[model.words[3]]))


def test_alignment_finds_the_rotation_and_reports_its_fit(pair):
    english, words = pair[0], [f"de{n}" for n in range(3000)]
    german = model_of(words, english.vectors @ ortho_group.rvs(12, random_state=0))
    pairs = list(zip(words, english.words, strict=True))
    aligned = w2v.align(german, english, [*pairs[:20], ("no", "w1")])
    np.testing.assert_allclose(aligned.vectors, english.vectors, atol=1e-3)
    assert aligned.alignment == (20, pytest.approx(1))
    wrong = w2v.align(german, english, zip(words[:100], english.words[100:], strict=False))
    assert abs(wrong.alignment.cosine) < 0.3
    with pytest.raises(w2v.UserError, match=r"know 1 .* of the 501"):
        w2v.align(german, english, [pairs[0], *[("no", "w1")] * 500])
