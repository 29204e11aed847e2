"""A table gives back exactly what was written, or is refused."""

import csv
import io
import json
import os
import random
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import w2v
from tests.corpora import SESSIONS, prepare
from tests.w2v.data.test_reading import LINES, TOKENS, read
from w2v.data.vocabulary import Vocabulary
from w2v.io import source_file
from w2v.sampling.noise import noise_table


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def in_order(saved, times, **columns):
    """The places of these times, from the earliest on."""
    file = saved("s;i;t\n" + "".join(f"1;{at};{time}\n" for at, time in enumerate(times)))
    return list(map(int, read(file, sessions=SESSIONS["sessions"] | columns)[0]))


@pytest.mark.parametrize(
    "times",
    [
        ["1704067200000000001", "1704067200000000002"],
        ["2024-01-01 00:00:00.000000001", "2024-01-01T00:00:00.000000002Z"],
        ["2024-01-13 12:30 AM", "2024-01-13 11:05 AM", "2024-01-13 12:05 PM", "2024-01-13 1:05 PM"],
        ["2024-01-01 10:00:00 +0200", "2024-01-01T09:00:00Z", "2024-01-01 05:00-05:00"],
        ["Tue, 2 Jan 2024 10:00:00 GMT", "3rd February 2024"],
        ["13-Jan-24", "01-Feb-24"],
        ["20240130", "20240201"],
        ["999", "1,000,000"],
        ["0,5", "1,25", "10"],
        ["9:05", "10:00:01"],
    ],
)
def test_times_are_ordered_exactly(saved, times):
    assert in_order(saved, times[::-1]) == list(range(len(times)))[::-1]


@pytest.mark.parametrize(
    ("times", "form"),
    [
        (["24-01-30", "24-02-01", "25-01-02"], "%y-%m-%d"),
        (["30012024", "01022024"], "%d%m%Y"),
        (["999", "1,000"], "thousands"),
        (["311220231000", "010120241000"], "%d%m%Y%H%M"),
        (["28.01", "03.02"], "%d.%m"),
        (["1704067201", "1704067200000"], "numbers"),
    ],
)
def test_times_with_two_orders_need_the_setting(saved, times, form):
    with pytest.raises(w2v.UserError, match=r"ambiguous.*time_format"):
        in_order(saved, times)
    assert in_order(saved, times, time_format=form) == list(range(len(times)))


def test_a_date_with_an_offset_in_another_column(saved):
    file = saved("s,i,day,ms\n1,c,2024-01-02,5\n1,b,2024-01-01,100\n1,a,2024-01-01,20\n")
    assert read(file, sessions={"session": "s", "item": "i", "time": ["day", "ms"]}) == [
        list("abc")
    ]


def test_every_row_is_used_or_counted(saved, tmp_path):
    file = saved("Orders\ns,i,t\n1,a,1\nNULL,b,2\n\n1,c,NaN\ns,i,t\n1,,3\n1,d,4\n")
    counts = prepare(file, tmp_path / "out", **SESSIONS).statistics
    assert {name: count for name, count in counts.items() if "rows" in name} == {
        "header_rows": 3,
        "empty_rows": 1,
        "rows_used": 2,
        **{f"rows_without_{role}": 1 for role in ("session", "item", "time")},
    }
    file = saved("s,i,t\n" + "1,a,1\n,b,2\n" * 20)
    with pytest.raises(w2v.UserError, match=r"20 of 40 rows have no session.*most_left_out"):
        read(file, **SESSIONS)
    assert read(file, **SESSIONS, most_left_out=0.5) == [["a"] * 20]


@pytest.mark.parametrize("names", [['"Heroes', "x", 'y"'], ['"Heroes"', "x"], ['"a" "b"', '12"']])
def test_quotation_marks_in_a_bare_tsv_are_text(saved, names):
    file = saved("s\ti\tt\n" + "".join(f"1\t{name}\t1\n" for name in names), "a.tsv")
    assert read(file, **SESSIONS) == [names]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,a,1\n1,b,2\n", "no columns named `s`. Give it a header"),
        ('s,i,t\n1,"a, b",1\n1,"c,2\n1,d,3\n', "a quoted cell near line [34] does not end"),
        ('s,i,t\n1,"a,1\n1,b",2\n', "Set `quoted`"),
    ],
)
def test_a_table_that_cannot_be_read_one_way_is_refused(saved, text, message):
    with pytest.raises(w2v.UserError, match=message):
        read(saved(text), **SESSIONS)


def test_a_table_of_text_without_a_header_keeps_its_first_row(saved):
    for frame in (pd.DataFrame({"a": LINES}), pd.DataFrame({"a": "pos", "b": LINES})):
        assert read(saved(frame.to_csv(header=False, index=False))) == TOKENS


def test_spreadsheets_and_binary_strings(tmp_path):
    events = pd.DataFrame(
        {"s": 1, "i": ["00123", 7], "t": pd.to_datetime(["2024-02-01", "2024-01-02"])}
    )
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        events.to_excel(book, sheet_name="Orders", startrow=2)
    assert read(tmp_path / "a.xlsx", **SESSIONS) == [["7", "00123"]]
    pq.write_table(pa.table({"s": [1], "i": [b"00123"], "t": [1]}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", **SESSIONS) == [["00123"]]


def test_tables_that_were_joined_or_go_on_in_another_sheet(saved, tmp_path):
    joined = saved("\ufeffs,i,t\n1,a,1\n\ufeffs,i,t\n1,b,2\n")
    assert read(joined, **SESSIONS) == [["a", "b"]]
    with pytest.raises(w2v.UserError, match="line 3, is the header in another order"):
        read(saved("s,i,t\n1,a,1\ni,s,t\nb,1,2\n"), **SESSIONS)
    events = pd.DataFrame({"s": 1, "i": range(20), "t": 1})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        events.to_excel(book, sheet_name="First")
        events.to_excel(book, sheet_name="Rest", header=False)
    with pytest.raises(w2v.UserError, match="sheet Rest lacks the header of First"):
        read(tmp_path / "a.xlsx", **SESSIONS)


def test_a_quoted_comma_before_an_empty_last_cell(saved):
    assert read(saved('s,t,i,note\n1,1,"a, b",\n1,2,c,x\n'), **SESSIONS) == [["a, b", "c"]]


def test_times_that_a_spreadsheet_has_rounded_are_refused(saved):
    with pytest.raises(w2v.UserError, match="Cannot read the time"):
        in_order(saved, ["1.70E+12", "1.71E+12"])


def test_dicts_are_rows_of_a_table_and_never_lists_of_their_keys():
    records = [{"id": at, "text": line} for at, line in enumerate(LINES)]
    assert set(w2v.train(records, min_count=1, dim=2)) == {t for line in TOKENS for t in line}
    for source in (iter(records), [pd.DataFrame(records)]):
        with pytest.raises(w2v.UserError, match="no list of tokens"):
            w2v.train(source)


def test_json_whose_text_is_nested_or_whose_key_changes(saved):
    nested = [{"id": f"doc-{at}", "body": {"text": line}} for at, line in enumerate(LINES)]
    assert read(saved("\n".join(map(json.dumps, nested)), "a.jsonl")) == TOKENS
    changing = [{"text": LINES[0]}] * 300 + [{"body": LINES[0]}]
    with pytest.raises(w2v.UserError, match="line 301: it has the new key `body`"):
        read(saved("\n".join(map(json.dumps, changing)), "a.jsonl"))


TRIPLES = [[str(n), str(n % 2), str((n + 1) % 12)] for n in range(12)]


def rows_of(triples, order=(0, 1, 2), separator=" "):
    return "".join(separator.join(row[at] for at in order) + "\n" for row in triples)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "head,tail,rel\n" + rows_of(TRIPLES, (0, 2, 1), ",")),
        ("a.jsonl", "\n".join(json.dumps(dict(zip("hrt", row, strict=True))) for row in TRIPLES)),
        ("train2id.txt", "12\n" + rows_of(TRIPLES, (0, 2, 1))),
        ("a.txt", "# a comment\n" + rows_of(TRIPLES) + "# the very end\n"),
    ],
)
def test_triples_in_other_layouts(saved, name, text):
    assert read(saved(text, name), triples=True) == TRIPLES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drug effect protein\n" + rows_of(TRIPLES), "may be a header"),
        (rows_of(TRIPLES, (0, 2, 1)), "looks like"),
        ("".join(f"n{n} n{n % 5} 0.{n}\n" for n in range(12)), "looks like weights"),
        ("source,target,weight\n" + "".join(f"n{n},n{n % 5},1\n" for n in range(12)), "header"),
    ],
)
def test_what_may_be_no_triples_is_refused(saved, text, message):
    with pytest.raises(w2v.UserError, match=message):
        read(saved(text, "a.txt"), triples=True)


def test_triples_have_an_encoding_and_entities_like_comments(tmp_path):
    (tmp_path / "a.tsv").write_text("# 1\tis\té\na\tis\t# 1\n", "utf-16")
    assert read(tmp_path / "a.tsv", triples=True, encoding="utf-16") == [
        ["# 1", "is", "é"],
        ["a", "is", "# 1"],
    ]


@pytest.mark.parametrize("text", ["a\t12,000\nb\t4000\n", "a 12,000\nb 4,000\n", "a;1,2\nb;0,4\n"])
def test_commas_in_noise_weights(saved, text):
    table = noise_table(Vocabulary(["a", "b"], [1, 1]), str(saved(text)), 0)
    assert table.probabilities == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"text": "' + "a " * 2**20 + '"}', "line 1, has over"),
        ("a.csv", "text\n" + "a " * 2**20, "line 2, has over"),
        ("a.jsonl", '{"text": ' + "[" * 5000 + "]" * 5000 + "}", "nested too deeply"),
        ("a.csv", "a," * 6000 + "\n" + "b c d," * 6000, "over 5,000 columns"),
    ],
    ids=["line", "cell", "nesting", "columns"],
)
def test_limits(saved, monkeypatch, name, text, message):
    monkeypatch.setattr(source_file, "LONGEST_LINE", 1 << 20)
    with pytest.raises(w2v.UserError, match=message):
        read(saved(text, name))


PIECES = ["a", "b c", "007", "1e5", "NA", "é", '"', '"', "'", ",", ";", "|", "#", "\\", "=", "1,5"]
DATES = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%y %H:%M", "%s"]
DATES += ["%y-%m-%d %H:%M", "%b %d, %Y %H:%M", "%Y-%m-%dT%H:%M:%S%z", "%Y%m%d%H%M"]


def random_table(seed):
    """The text of a random table of one session, and its items in order."""
    chance = random.Random(seed)
    writer = chance.choice(["pandas", "csv", "bare"])
    pieces = PIECES + ["x\ty", "x\ny"] * (writer != "bare")
    items = [
        "".join(chance.choices(pieces, k=chance.randint(1, 3)))
        for _ in range(chance.randint(2, 30))
    ]
    start, form = datetime(2023, 12, 20, tzinfo=UTC), chance.choice(DATES)
    hours = sorted(chance.sample(range(chance.choice([40, 3000])), len(items)))
    rows = [
        ["s1", item, (start + timedelta(hours=h)).strftime(form)]
        for item, h in zip(items, hours, strict=True)
    ]
    chance.shuffle(rows)
    order = chance.sample(range(3), 3)
    header, *rows = ([row[at] for at in order] for row in [chance.choice(["sit", "SIT"]), *rows])
    if chance.random() < 0.4:  # a last column that is mostly empty
        header, rows = [*header, "note"], [[*row, "x" * (chance.random() < 0.1)] for row in rows]
    separator, text = chance.choice(",;\t|"), io.StringIO()
    text.write(chance.choice(["", "", "Orders, 2024\n\n", "\ufeff"]))
    if writer == "pandas":
        pd.DataFrame(rows, columns=header).to_csv(text, sep=separator, index=chance.random() < 0.5)
    elif writer == "csv":
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=separator, quoting=quoting).writerows([header, *rows])
    else:
        text.write("\n".join(map("\t".join, [header, *rows])))
    return text.getvalue(), items


def test_random_tables_come_back_exactly_or_are_refused(saved):
    refused, count = 0, int(os.environ.get("W2V_TABLES", 40))
    for seed in range(count):
        text, items = random_table(seed)
        try:
            assert read(saved(text), **SESSIONS) == [items], (seed, text)
        except w2v.UserError as error:
            assert "ambiguous" in str(error) or "`quoted" in str(error), (seed, text)  # noqa: PT017
            refused += 1
    assert refused < count / 4
