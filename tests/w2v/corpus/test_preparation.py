import numpy as np
import pytest

import w2v
from tests.corpora import planted_lines, write_lines
from w2v.api import prepare
from w2v.corpus import ids
from w2v.settings import CorpusSettings


def sides(lines, folder, **settings):
    prepared = prepare(lines, CorpusSettings(tokenized=True, **settings), folder)
    return [set(map(tuple, side.lines())) for side in (prepared.train, prepared.heldout)]


def test_text_stays_on_its_side_as_the_corpus_grows(tmp_path):
    old, new = planted_lines(3000), planted_lines(3000, clusters=9, seed=1)
    train, heldout = sides(old, tmp_path / "old", holdout=0.1)
    grown_train, grown_heldout = sides(new + old, tmp_path / "grown", holdout=0.1)
    assert len(heldout) == pytest.approx(300, rel=0.2)
    assert train | heldout == set(map(tuple, old))
    assert heldout <= grown_heldout
    assert train <= grown_train


def test_a_long_line_is_held_out_in_blocks_wherever_reading_pauses(tmp_path, monkeypatch):
    line = [f"w{n}" for n in range(60_000)]
    _, heldout = sides([line], tmp_path / "whole", holdout=0.2)
    monkeypatch.setattr(ids, "BLOCK", 2500)
    train, grown = sides([[*line, "more"]], tmp_path / "grown", holdout=0.2)
    assert {len(block) for block in heldout} == {1000}
    assert heldout == grown - {("more",)}
    assert sum(map(len, train | grown)) == 60_001


def test_repeated_lines_are_dropped_across_files(tmp_path):
    write_lines(tmp_path / "in" / "1.txt", [["a", "b"], ["b", "a"], ["A", "b!"]])
    write_lines(tmp_path / "in" / "2.txt", [["c"], ["a", "b"]])
    prepared = prepare(
        tmp_path / "in", CorpusSettings(drop_repeats=True, holdout=0), tmp_path / "out"
    )
    assert list(prepared.train.lines()) == [["a", "b"], ["b", "a"], ["c"]]
    assert prepared.statistics["repeated_tokens_dropped"] == 4


def test_a_word_counts_over_all_files(tmp_path):
    for name in "12":
        write_lines(tmp_path / f"{name}.txt", [["rare", "x", "y", "x", "y"]] * 3)
    model = w2v.train(tmp_path, min_count=5, subsample=0)
    assert dict(zip(model.words, model.counts, strict=True)) == {"x": 12, "y": 12, "rare": 6}


def test_phrases_are_joined_in_the_corpus_and_in_queries(tmp_path):
    lines = planted_lines(500, clusters=1, size=30)
    lines = [
        [*line[:4], *["New", "York", "City"] * (n % 5 == 0), *line[4:]]
        for n, line in enumerate(lines)
    ]
    w2v.train(write_lines(tmp_path / "a.txt", lines), phrases=True, epochs=1).save(tmp_path / "m")
    model = w2v.load(tmp_path / "m")
    assert [word for word in model.words if not word.startswith("c0")] == ["city", "new_york"]
    assert model.tokens("In New York City") == ["in", "new_york", "city"]
    assert np.array_equal(model["New York"], model["new_york"])
