import contextlib
import os
import textwrap
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gensim
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath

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
    [
        b"",
        b"some prose here\n",
        b"3 2\na 1 2\n",
        b"a 1 2\nb 1\n",
        b"a 1 nan\n",
        b"2 2\na \0\0\0",
        b"2 2\na 1 2 3\nb 4 5 6\n",
        b"2 3\na 1 2\nb 3 4\n",
        b"3 2\na 1 2\nb 0.5 3 4\nc 1 2\n",
        b"0.25\t1\t2\n-0.5\t3\t4\n",
        b"2 1\n" + 2 * b"a \0\0\x80?\0\0\x80?\n",
        b"2 3\n" + 2 * b"a \0\0\x80?\0\0\x80?\n",
    ],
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


@pytest.mark.parametrize("binary", [False, True])
def test_odd_keys_limits_and_small_blocks(tmp_path, binary, monkeypatch):
    words, peer = (
        ["a", " ", "é" * 30, "1.5", *["web 2.0", "top 10"] * (not binary)],
        KeyedVectors(5),
    )
    peer.add_vectors(words, VECTORS[: len(words)])
    peer.save_word2vec_format(file := tmp_path / "v", binary=binary)
    monkeypatch.setattr("w2v.io.vector_files.reading.BLOCK_BYTES", 90)
    for limit in (None, 2, 99):
        model = w2v.load(file, limit=limit)
        assert (model.words, model.vectors.tolist()) == (
            words[:limit],
            peer.vectors[:limit].tolist(),
        )
    file.write_bytes(file.read_bytes().replace("é ".encode(), b"\xc3 "))  # as word2vec.c cuts words
    assert w2v.load(file).words[2] == "é" * 29 + "\\xc3"


def test_keys_in_another_encoding_never_merge(tmp_path):
    (file := tmp_path / "v.vec").write_bytes("3 1\nbýt 1\nbát 2\nbít 3\n".encode("cp852"))
    with pytest.raises(w2v.UserError, match="encoding="):
        w2v.load(file)
    assert w2v.load(file, encoding="cp852").words == ["být", "bát", "bít"]


@pytest.mark.parametrize(
    "name",
    [
        "lee_fasttext",
        "lee_fasttext_new",
        "non_ascii_fasttext",
        "cp852_fasttext",
        "crime-and-punishment",
        "toy-model",
        "toy-model-pretrained",
    ],
)
def test_fasttext_models_give_gensims_vectors_also_for_unseen_words(name, tmp_path):
    file, encoding = datapath(f"{name}.bin"), "cp852" if "852" in name else "utf-8"
    peer, model = load_facebook_vectors(file, encoding), w2v.load(file, encoding=encoding)
    assert model.words == peer.index_to_key
    np.testing.assert_allclose(model.vectors, peer.vectors, atol=1e-5)
    w2v.load(file, encoding=encoding, limit=9).save(tmp_path)
    unseen = ["nightlyish", "хозяюшка", "ß", "日本語🙂", "x" * 70]
    for each in (model, w2v.load(tmp_path)):
        np.testing.assert_allclose(each[unseen], peer[unseen], atol=1e-5)
        np.testing.assert_allclose(each.embed_many(unseen[:2]), peer[unseen[:2]], atol=1e-5)
    assert w2v.load(tmp_path).words == model.words[:9]


def test_a_cut_fasttext_model_and_a_pickle_are_refused(tmp_path):
    (tmp_path / "cut.bin").write_bytes(Path(datapath("toy-model.bin")).read_bytes()[:1500])
    with pytest.raises(w2v.UserError, match="ends early"):
        w2v.load(tmp_path / "cut.bin")
    peer = KeyedVectors(5)
    peer.add_vectors(WORDS, VECTORS)
    peer.save(str(tmp_path / "v.model"))
    with pytest.raises(w2v.UserError, match="pickle") as caught:
        w2v.load(tmp_path / "v.model")
    with contextlib.chdir(tmp_path):
        exec(textwrap.dedent(str(caught.value).partition("\n")[2]), {"gensim": gensim})
    assert w2v.load(tmp_path / "vectors.bin").words == WORDS


def test_one_file_of_a_zipped_download_is_named_by_its_path(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("1d.txt", "a 1\n")
        archive.writestr("2d.txt", "a 1 2\n")
    with pytest.raises(w2v.UserError, match=r"glove\.zip/2d\.txt"):
        w2v.load(tmp_path / "glove.zip")
    assert w2v.load(tmp_path / "glove.zip/2d.txt").dim == 2


def test_parquet_holds_any_key(tmp_path):
    model = model_of(["bank charges", "a\nb"], VECTORS[:2])
    for _ in range(2):
        model.export(file := tmp_path / "v.parquet")
    table, again = pd.read_parquet(file), w2v.load(file)
    assert table.word.tolist() == again.words == model.words
    assert np.stack(table.vector).tolist() == again.vectors.tolist() == VECTORS[:2].tolist()


def test_nothing_is_replaced_by_a_smaller_part_of_itself(model, tmp_path):
    model.export(file := tmp_path / "a.parquet")
    assert np.array_equal(w2v.load(file).counts, model.counts)
    with pytest.raises(w2v.UserError, match="beyond `limit`"):
        w2v.load(file, limit=5).export(file)
    pd.read_parquet(file).assign(note="mine").to_parquet(file)
    with pytest.raises(w2v.UserError, match="not an earlier export"):
        model.export(file)
    model.save(tmp_path / "full")
    with pytest.raises(w2v.UserError, match="full precision"):
        model.save(tmp_path / "full", quantised=True)
