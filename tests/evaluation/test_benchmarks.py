import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from gensim.models import KeyedVectors

import w2v
from evaluation.tasks import datasets
from evaluation.tasks.benchmark_files import read_benchmark
from tests.corpora import model_of

RANDOM = np.random.default_rng(0)
WORDS = [f"w{n}" for n in range(40)]
MODEL = model_of(WORDS, RANDOM.normal(size=(40, 6)))
PEER = KeyedVectors(6)
PEER.add_vectors(WORDS, MODEL.vectors)


@pytest.fixture
def read(tmp_path):
    def read(text, name="set.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return read_benchmark(str(tmp_path / name))

    return read


def test_similarity_agrees_with_gensim(read, tmp_path):
    rows = [
        (*RANDOM.choice([*WORDS, "oov"], 2, replace=False), RANDOM.integers(5)) for _ in range(200)
    ]
    score = read("".join(f"{a}\t{b}\t{gold}\n" for a, b, gold in rows)).score(MODEL)["set"]
    _, spearman, unknown = PEER.evaluate_word_pairs(tmp_path / "set.txt")
    assert (score.value, score.coverage) == pytest.approx(
        (spearman[0], 1 - unknown / 100), abs=1e-3
    )


def test_analogies_agree_with_gensim(read, tmp_path):
    given = [RANDOM.choice(WORDS, 3, replace=False).tolist() for _ in range(150)]
    lines = [f"{a} {b} {c} {PEER.most_similar_cosmul([b, c], [a])[0][0]}\n" for a, b, c in given]
    scores = read("".join([": One\n", *lines[:50], ": two\n", *lines[50:]])).score(MODEL)
    accuracy, (first, *_) = PEER.evaluate_word_analogies(tmp_path / "set.txt")
    assert 0.3 < scores["set"].value == pytest.approx(accuracy)
    assert scores["set/one"].value == pytest.approx(len(first["correct"]) / 50)
    assert scores["set_3cosmul"].value == 1


def test_one_answerable_analogy_in_ten_shows_its_coverage(read):
    answer = MODEL.analogy("w0", "w1", "w2")[0][0]
    scores = read(f"w0 w1 w2 {answer}\n" + "w0 w1 w2 oov\n" * 9).score(MODEL)
    assert (scores["set"].value, scores["set"].coverage, scores["set_all"].value) == (1, 0.1, 0.1)


@pytest.mark.parametrize(
    "text",
    [
        "score,word1,word2,\n1.5,nan,007,0\n2,NA,1e5,1\n3,null,x,2\n",
        "nan 007 1.5\nNA 1e5 2\nnull x 3\n",
        "nan 007 1,5\nNA 1e5 2,0\nnull x 3,0\n",
        "# A comment, with a comma\nnan\t007\t1.5\r\nNA\t1e5\t2\r\n\r\nnull\tx\t3",
        "\ufeffMy pairs;;\n;;\nWord 1;Word 2;Score\nnan;007;1,5\nNA;1e5;2\nnull;x;3\n",
        ',word1,word2,similarity\n0,"nan",007,1.5\n1,NA,1e5,2\n2,null,x,3\n',
        "word1\tword2\tPOS\tSimLex999\tconc\nnan\t007\tA\t1.5\t9\nNA\t1e5\tN\t2\t9\nnull\tx\tV\t3\t9\n",
    ],
)
def test_similarity_files_as_people_save_them(read, text):
    benchmark = read(text)
    assert benchmark.pairs == [("nan", "007"), ("NA", "1e5"), ("null", "x")]
    assert benchmark.gold.tolist() == [1.5, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "1.\ta\na.\tfar\nb.\tnear\nb\n2.\ta\na.\tfar\nb.\tnear\na\n3.\toov\na.\tfar\nb.\tnear\na\n",
        "question,answer,0,1\na,near,far,near\na,far,far,near\noov,far,far,near\n",
    ],
)
def test_synonym_questions_in_both_layouts(read, text):
    score = read(text).score(model_of(["a", "near", "far"], [[1, 0], [1, 1], [0, 1]]))["set"]
    assert (score.value, score.coverage) == (0.5, 2 / 3)


def test_pairs_without_gold_get_cosines(read):
    benchmark = read("word1,word2\nw0,w1\nw0,oov\n")
    np.testing.assert_allclose(
        benchmark.cosines(MODEL), [PEER.similarity("w0", "w1"), np.nan], rtol=1e-5
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a\tb\t\nc\td\t2\ne\tf\t3\n", "line 1"),
        ("a b 1\nc d 2\ne f high\n", "line 3"),
        (": s\na b c\n", "line 2"),
        ("a b 1 2\n", "`score`"),
    ],
)
def test_malformed_files_name_the_line(read, text, message):
    with pytest.raises(w2v.UserError, match=message):
        read(text)


def test_a_named_set_is_downloaded_once_and_verified(tmp_path, monkeypatch):
    (tmp_path / "men.txt").write_bytes(content := b"a b 1\nc d 2\n")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/men.txt"
    monkeypatch.setenv("W2V_DOWNLOADS", str(tmp_path / "downloads"))
    with server:
        monkeypatch.setitem(
            datasets.BENCHMARKS, "men", datasets.Download(url, "sha256:" + "0" * 64)
        )
        with pytest.raises(w2v.UserError, match="wrong checksum"):
            read_benchmark("men")
        checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
        monkeypatch.setitem(datasets.BENCHMARKS, "men", datasets.Download(url, checksum))
        read_benchmark("men")
        server.shutdown()
    assert read_benchmark("men").pairs == [("a", "b"), ("c", "d")]


def test_a_row_of_unusual_white_space_is_empty(tmp_path):
    (tmp_path / "a.txt").write_text("a b 1\n\x1e\nc d 2\n")
    assert read_benchmark(str(tmp_path / "a.txt")).gold.tolist() == [1, 2]
