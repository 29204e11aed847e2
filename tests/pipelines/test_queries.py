import json

import numpy as np
import pandas as pd
import pytest

import w2v
from tests.corpora import model_of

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
