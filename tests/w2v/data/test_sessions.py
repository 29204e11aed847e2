from datetime import date, datetime

import pandas as pd
import pytest

import w2v
from tests.corpora import encode, prepare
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


def parts_of(result):
    return [["".join(line) for line in result.part(part).lines()] for part in PARTS]


def events_of(path, **days):
    """Each session has the first few of the items a to e, on these days of January."""
    rows = [
        (session, "abcde"[at], f"{day:02}.01.2024")
        for session, own in days.items()
        for at, day in enumerate(own)
    ]
    pd.DataFrame(rows, columns=list(COLUMNS.values())).to_csv(path)
    return path


def test_the_last_item_is_the_test_and_the_one_before_it_validation(tmp_path):
    file = events_of(tmp_path / "e.csv", x=[13, 14, 15, 16], y=[20, 21])
    result = prepared(file, None, split="last_item")
    assert parts_of(result) == [["ab"], ["abc", "a"], ["abcd", "ab"]]
    assert parts_of(result.whole) == [["abcd", "ab"], [], []]
    assert result.counts_of(["a", "d"]).tolist() == [2, 1]
    with pytest.raises(w2v.UserError, match="`holdout` has no effect"):
        prepared(file, 0.2, split="last_item")


@pytest.mark.parametrize("cut", [date(2024, 1, 20), "2024-01-19 12:00"])
def test_nothing_from_a_cut_off_on_is_trained(tmp_path, cut):
    file = events_of(tmp_path / "e.csv", x=[13, 14], y=[18, 19, 20, 21], z=[20, 22, 23])
    train, validation, test = parts_of(prepared(file, None, split=cut))
    assert (train, sorted(validation + test)) == (["ab", "ab"], ["abc", "abcd"])
    with pytest.raises(w2v.UserError, match="No event is at or after"):
        prepared(file, None, split="2025-01-01")


def test_weights_follow_their_events_and_every_type_needs_one(tmp_path):
    rows = ["1,a,1,View", "1,rare,2,buy", "1,b,3,buy", "1,c,4,bot", "2,b,5,view", "2,a,6,buy"]
    (file := tmp_path / "e.csv").write_text("\n".join(["order,sku,when,type", *rows]))
    columns = COLUMNS | {"event": "type", "weights": {"view": 1, "buy": 4, "bot": 0}}
    corpus = encode(file, tmp_path / "out", sessions=columns, holdout=0, min_count=2)
    assert corpus.weights[corpus.ids >= 0].tolist() == [1, 4, 1, 4]
    assert prepared(file, **columns).statistics["rows_with_weight_0"] == 1
    with pytest.raises(w2v.UserError, match="no weight: bot, buy"):
        prepared(file, event="type", weights={"view": 1})
    with pytest.raises(w2v.UserError, match="counts all events alike"):
        w2v.train(file, sessions=columns, architecture="cbow")


@pytest.mark.parametrize(
    ("text", "finding"), [("code,name\nx,y\n", "needs a header"), ("id,title\n7,y\n", "none of")]
)
def test_a_catalogue_that_does_not_fit_is_refused(tmp_path, text, finding):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(w2v.UserError, match=finding):
        w2v.train(EVENTS, sessions=COLUMNS, catalogue=tmp_path / "c.csv")
