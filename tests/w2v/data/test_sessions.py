from datetime import datetime

import pandas as pd
import pytest

import w2v
from tests.corpora import prepare
from w2v.data.corpus import PARTS

COLUMNS = {"session": "order", "item": "sku", "time": "when"}
EARLY, LATE = datetime(2023, 12, 25, 9, 5), datetime(2024, 1, 2, 15, 30)
EVENTS = pd.DataFrame(
    [
        ("1", "NA", LATE),
        ("2", "z 9", EARLY),
        ("2", "007", EARLY),
        ("1", "1e5", EARLY.replace(day=26)),
        ("", "lost", EARLY),
        ("2", "", EARLY),
        ("2", "nan", EARLY),
    ],
    columns=["Order", "SKU", "When"],
)
SESSIONS = [["z 9", "007", "nan"], ["1e5", "NA"]]


def prepared(file, holdout=0, **columns):
    return prepare(file, file.parent / "out", sessions=COLUMNS | columns, holdout=holdout)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d",
        "%d.%m.%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%s",
    ],
)
def test_events_are_ordered_by_time_and_then_as_in_the_file(tmp_path, spelling):
    EVENTS.assign(When=[t.strftime(spelling) for t in EVENTS.When]).to_csv(
        tmp_path / "e.csv", sep=";"
    )
    result = prepared(tmp_path / "e.csv")
    assert list(result.part("train").lines()) == SESSIONS
    assert result.statistics["rows_without_session"] == result.statistics["rows_without_item"] == 1


def test_the_latest_sessions_of_a_parquet_file_are_dealt_to_validation_and_test(tmp_path):
    events = pd.DataFrame({"order": range(400), "sku": range(400), "when": range(400, 0, -1)})
    events.to_parquet(tmp_path / "e.parquet")
    result = prepared(tmp_path / "e.parquet", holdout=0.5)
    train, validation, test = ([int(i) for [i] in result.part(part).lines()] for part in PARTS)
    assert train == list(range(399, 199, -1))
    assert sorted(validation + test) == list(range(200))
    assert len(test) == pytest.approx(100, abs=20)


def test_ambiguous_and_unreadable_dates_get_a_message(tmp_path):
    (file := tmp_path / "e.csv").write_text("order,sku,when\n1,a,01/02/2024\n1,b,02/01/2024\n")
    with pytest.raises(w2v.UserError, match=r"01/02/2024.*ambiguous.*time_format"):
        prepared(file)
    assert list(prepared(file, time_format="%d/%m/%Y").part("train").lines()) == [["b", "a"]]
    with pytest.raises(w2v.UserError, match="no columns named `basket`"):
        prepared(file, session="basket")
    file.write_text("order,sku,when\n1,a,2024-01-02\n1,b,soon\n")
    with pytest.raises(w2v.UserError, match="'soon'"):
        prepared(file)


def test_a_whole_basket_is_the_window(tmp_path):
    rows = [(n, f"{n % 2}-{item}", f"Thing {item}") for n in range(600) for item in range(20)]
    pd.DataFrame(rows, columns=["order", "sku", "name"]).to_csv(tmp_path / "e.csv")
    columns = {"session": "order", "item": "sku", "label": "name"}
    model = w2v.train(
        tmp_path / "e.csv", sessions=columns, architecture="skipgram", dim=8, threads=1
    )
    basket = model.predict("0-0").filter(like="0-").drop("0-0")
    assert basket.min() > 0.6 * basket.max()
    assert model.label("0-19") == "Thing 19"
    assert "0-0" not in dict(model.recommend(["0-0"], k=40))
