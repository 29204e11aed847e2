import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.models import KeyedVectors

import w2v
from tests.corpora import model_of

WORDS = ["nan", "null", "NA", "007", "1e5", "naïve", "日本", "a\xa0b"]
VECTORS = np.random.default_rng(0).normal(size=(8, 5)).astype(np.float32)


@pytest.mark.parametrize("name", ["v.txt", "v.vec", "v.bin", "v.bin.gz", "v.txt.bz2"])
def test_gensim_reads_our_files_and_we_read_its(tmp_path, name):
    path, binary = str(tmp_path / name), ".bin" in name
    model_of(WORDS, VECTORS).export(path)
    peer, ours = KeyedVectors.load_word2vec_format(path, binary=binary), w2v.load(path)
    peer.save_word2vec_format(path, binary=binary)
    theirs = w2v.load(path)
    assert peer.index_to_key == ours.words == theirs.words == WORDS
    for vectors in (peer.vectors, ours.vectors, theirs.vectors):
        assert np.array_equal(vectors, VECTORS)


@pytest.mark.parametrize(
    "text",
    ["a 1 2\n. . . 3 4\n", "\ufeff2 2\r\na 1 2 \r\n. . . 3 4 \r\n\r\n", "a\t1\t2\n. . .\t3\t4"],
)
def test_text_vectors_as_other_tools_write_them(tmp_path, text):
    (tmp_path / "glove.txt").write_bytes(text.encode())
    model = w2v.load(tmp_path / "glove.txt")
    assert (model.words, model["A"].tolist()) == (["a", ". . ."], [1, 2])
    with pytest.raises(w2v.UserError, match="output matrix"):
        model.predict("a")


@pytest.mark.parametrize(
    "content",
    [b"", b"some prose here\n", b"3 2\na 1 2\n", b"a 1 2\nb 1\n", b"a 1 nan\n", b"2 2\na \0\0\0"],
)
def test_broken_vector_files_are_refused(tmp_path, content):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(w2v.UserError, match=r"Cannot read .*v\.txt as vectors"):
        w2v.load(tmp_path / "v.txt")


def test_a_token_that_the_format_cannot_hold_leaves_the_old_file(tmp_path):
    (tmp_path / "v.txt").write_text("1 1\nold 1\n")
    with pytest.raises(w2v.UserError, match="'bank charges'"):
        model_of(["a", "bank charges"], VECTORS[:2]).export(tmp_path / "v.txt")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["1 1\nold 1\n"]


def test_the_projector_gets_vectors_and_words(tmp_path):
    model_of(WORDS, VECTORS).export(tmp_path / "v.tsv")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "v.tsv"), VECTORS, rtol=1e-5)
    rows = (tmp_path / "v.metadata.tsv").read_text().splitlines()
    assert [row.split("\t")[0] for row in rows] == ["word", *WORDS]


@pytest.mark.parametrize("name", ["a.txt", "a.tsv", "a.bin"])
def test_an_export_replaces_only_an_earlier_one(tmp_path, name):
    model, file = model_of(WORDS, VECTORS), tmp_path / name
    for text in ("the cat sat\n", "1 2\n3 4\n2 4\n"):
        file.write_text(text)
        with pytest.raises(w2v.UserError, match="not an earlier export"):
            model.export(file)
        assert file.read_text() == text
    file.write_text("")
    model.export(file)
    model_of("ab", np.eye(2)).export(file)
    assert file.stat().st_size < 30


def test_links_pipes_and_modes_are_kept(tmp_path):
    model, file, link, pipe = model_of(WORDS, VECTORS), *(tmp_path / name for name in "abc")
    file.touch(0o600)
    link.symlink_to(file)
    model.export(link)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        model.export(pipe)
    assert received.result() == file.read_bytes() != b""
    assert pipe.is_fifo()


def test_no_cell_of_the_projectors_metadata_is_a_formula(tmp_path):
    model_of(["=SUM(1)", "@a", "-5", "a-b"], np.eye(4)).export(tmp_path / "v.tsv")
    rows = (tmp_path / "v.metadata.tsv").read_text().splitlines()[1:]
    assert [row.split("\t")[0] for row in rows] == ["'=SUM(1)", "'@a", "-5", "a-b"]
