import json

import numpy as np
import pandas as pd
import pytest

import w2v
from tests.corpora import SESSIONS, model_of, planted_lines, write_sessions

READERS = {
    "csv": pd.read_csv,
    "tsv.gz": lambda file: pd.read_csv(file, sep="\t"),
    "jsonl": lambda file: pd.read_json(file, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("ending", READERS)
def test_neighbours_replace_only_an_earlier_table_and_keep_text_as_text(empty, ending):
    model_of(["=SUM(1)", 'a "b",\tc', "-5"], [[1, 0], [1, 0.1], [0, 1]]).save(empty.folder / "m")
    file = empty.folder / f"n.{ending}"
    for k in (2, 1):
        empty.w2v("neighbours", file, "--k", k, "--model", "m")
    formula = "'" * ("sv" in ending) + "=SUM(1)"
    assert READERS[ending](file).iloc[:, :3].to_numpy().tolist() == [
        [formula, 1, 'a "b",\tc'],
        ['a "b",\tc', 1, formula],
        ["-5", 1, 'a "b",\tc'],
    ]
    file.write_text("word,note\nmy,own\n")
    assert "another name" in empty.w2v("neighbours", file, "--model", "m", status=1)


def test_shift_and_a_quantised_export(empty, model):
    model.save(empty.folder / "a")
    names = {"c0w0": "c1w0", "c1w0": "c0w0"}
    model_of([names.get(word, word) for word in model], model.vectors).export(
        empty.folder / "b.bin"
    )
    first, second, *_ = json.loads(empty.w2v("shift", "a", "b.bin", "--json"))
    assert {first["word"], second["word"]} == set(names)
    assert (first["before"][0][:2], first["after"][0][:2]) == (
        first["word"][:2],
        second["word"][:2],
    )
    assert "c0w0" in empty.w2v("shift", "a", "b.bin", "-k", 2)
    empty.w2v("export", "small", "--format", "quantised", "--model", "a")
    np.testing.assert_allclose(w2v.load(empty.folder / "small").vectors, model.vectors, atol=0.2)


def test_a_shop_predicts_and_exports_with_filters_and_titles(empty):
    file = write_sessions(empty.folder / "shop.csv", planted_lines(200, length=3))
    (empty.folder / "products.csv").write_text("Price;SKU;Name\n3;c0w1;=Teapot\n4;c0w2;Cup\n")
    settings = {"catalogue": empty.folder / "products.csv", "dim": 8, "epochs": 2}
    w2v.train(file, **SESSIONS, **settings, holdout=0).save(empty.folder / "m")
    filters = ("--model", "m", "--among", "products.csv")
    assert "no file" in empty.w2v("predict", "c0w0", *filters, "--exclude", "gone.csv", status=1)
    shown = empty.w2v("predict", "c0w0", *filters, "--exclude", "c0w1")
    assert ("Cup" in shown, "Teapot" in shown, "popular" in shown) == (True, False, False)
    assert "most popular" in empty.w2v("predict", "nothing", *filters)
    (empty.folder / "today.csv").write_text("t,i,s\n2,c0w2,007\n1,c0w0,007\n1,new,b\n")
    said = empty.w2v("recommend", "today.csv", "--output", "next.csv", *filters, "--no-repeats")
    table = pd.read_csv(empty.folder / "next.csv", dtype={"session": str})
    assert "for 2 sessions" in said
    assert table[["session", "rank", "popular"]].to_numpy().tolist() == [
        ["007", 1, False],
        ["b", 1, True],
        ["b", 2, True],
    ]
    assert table.label[0] == "'=Teapot"
