import numpy as np
import pytest

import w2v
from tests.corpora import planted_lines, prepare, write_lines
from w2v.data import ids
from w2v.data.corpus import PARTS


def sides(lines, folder, **settings):
    prepared = prepare(lines, folder, tokenized=True, **settings)
    return [set(map(tuple, prepared.part(part).lines())) for part in PARTS]


def test_text_stays_in_its_part_as_the_corpus_and_the_holdout_grow(tmp_path):
    old, new = planted_lines(3000), planted_lines(3000, clusters=9, seed=1)
    train, validation, test = parts = sides(old, tmp_path / "old", holdout=0.1)
    grown = sides(new + old, tmp_path / "grown", holdout=0.1)
    assert [len(validation), len(test)] == pytest.approx([150, 150], rel=0.2)
    assert train | validation | test == set(map(tuple, old))
    assert sum(map(len, parts)) == len(set(map(tuple, old)))
    assert all(before <= after for before, after in zip(parts, grown, strict=True))
    assert not validation & sides(old, tmp_path / "more", holdout=0.3)[2]


def test_a_long_line_is_held_out_in_blocks_wherever_reading_pauses(tmp_path, monkeypatch):
    line = [f"w{n}" for n in range(60_000)]
    _, validation, test = sides([line], tmp_path / "whole", holdout=0.2)
    monkeypatch.setattr(ids, "BLOCK", 2500)
    train, *grown = sides([[*line, "more"]], tmp_path / "grown", holdout=0.2)
    assert {len(block) for block in validation | test} == {1000}
    assert [validation, test] == [part - {("more",)} for part in grown]
    assert sum(map(len, train.union(*grown))) == 60_001


def test_repeated_lines_are_dropped_across_files(tmp_path):
    write_lines(tmp_path / "in" / "1.txt", [["a", "b"], ["b", "a"], ["A", "b!"]])
    write_lines(tmp_path / "in" / "2.txt", [["c"], ["a", "b"]])
    prepared = prepare(tmp_path / "in", tmp_path / "out", drop_repeats=True, holdout=0)
    assert list(prepared.part("train").lines()) == [["a", "b"], ["b", "a"], ["c"]]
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
