import pandas as pd
import pytest

import w2v
from evaluation.calibration.prediction_tables import recalibrate_table


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.csv", 'id,note,P\n007,"a,""0.5""\nb",@\n1e5,NA,\n', "0.5", "0.2"),
        ("a.csv", '\ufeffScores;;\r\n\r\nid;p;x\r\n"007";"@";0,5\r\n\r\n', "0,5", "0,2"),
        ("a.tsv", 'p\tnote\n@\t5" disk', "50%", "20%"),
        ("a.jsonl", '{"x": {"p": 0.5}, "n": 1E5,  "p": @}\n{"p": null}\n', "0.5", "0.2"),
    ],
)
def test_only_the_column_changes(tmp_path, name, text, old, new):
    (tmp_path / name).write_bytes(text.replace("@", old).encode())
    recalibrate_table(str(tmp_path / name), "p", 0.25, tmp_path / f"out-{name}")
    assert (tmp_path / f"out-{name}").read_bytes().decode() == text.replace("@", new)


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"id": ["007", "NA"], "p": [0.5, None]})
    frame.to_parquet(tmp_path / "a.parquet")
    recalibrate_table(str(tmp_path / "a.parquet"), "p", 0.25, tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "a.parquet"), frame.assign(p=[0.2, None])
    )


def test_a_bad_value_leaves_the_table_as_it_was(tmp_path):
    (file := tmp_path / "a.csv").write_text(text := "id,p\n1,0.5\n2,7\n")
    with pytest.raises(w2v.UserError, match=r"line 3: '7'"):
        recalibrate_table(str(file), "p", 0.25, file)
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]


def test_only_a_table_with_the_column_is_replaced(tmp_path):
    (source := tmp_path / "a.csv").write_text("id,p\n1,0.5\n")
    (output := tmp_path / "b.csv").write_text("id,name\n1,precious\n")
    with pytest.raises(w2v.UserError, match="has no column `p`"):
        recalibrate_table(str(source), "p", 0.25, output)
    assert "precious" in output.read_text()
    output.write_text("p\n0.9\n")
    recalibrate_table(str(source), "p", 0.25, output)
    assert output.read_text() == "id,p\n1,0.2\n"
    with pytest.raises(w2v.UserError, match=r"no columns named `q`.*: id, p"):
        recalibrate_table(str(source), "q", 0.25, source)
