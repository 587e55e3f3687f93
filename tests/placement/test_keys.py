from collections import Counter
from datetime import date

import pytest
from openpyxl import Workbook

from ringlab.placement import Layout, weigh
from ringlab.util.user_errors import UsageError

LAYOUT = Layout.build(2, nodes=4, num_tokens=4)
CLEAN = """\
customer,day,order,note
Zoë Müller,2024-01-31,1001,"first, and largest"
Zoë Müller,2024-01-31,1002,gift für die Großmutter
Zoë Müller,2024-02-01,1003,
José Peña,2024-02-01,1004,"two
lines"
ada,2024-02-13,1005,café crème
"""
KEYS = ("customer", "day:date,order:int")


@pytest.fixture
def weighed(tmp_path):
    def weighed(content, *keys, **options):
        path = tmp_path / "rows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return weigh(LAYOUT, path, *keys, **options).candidates

    return weighed


def test_rows_are_counted_on_their_replicas(weighed):
    by_customer, by_order = weighed(CLEAN, *KEYS)
    customers = ["Zoë Müller"] * 3 + ["José Peña", "ada"]
    expected = Counter(name for customer in customers for name in LAYOUT.where(customer).replicas)
    assert Counter({node.name: node.rows for node in by_customer.nodes}) == expected
    assert by_customer.skew == pytest.approx(max(expected.values()) / (10 / 4))
    assert (by_customer.partitions, by_customer.median_rows, by_customer.p99_rows) == (3, 1, 3)
    assert (by_customer.largest[0].key, by_customer.largest[0].rows) == (("'Zoë Müller'",), 3)
    assert by_order.partitions == 5
    assert by_order.largest[0].token == LAYOUT.where("2024-01-31", 1001, types="date,int").token


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("customer", '"customer"').encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Orders, by day\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("customer,day", " Customer , DAY"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("ada,", "customer,day,order,note\nada,"),
        CLEAN.replace("2024-02-01", "2024/2/1").replace("-31", "-31 00:00:00").replace("1005", "1005.0"),
    ],
    ids=range(12),
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_answer(weighed, content):
    assert weighed(content, *KEYS) == weighed(CLEAN, *KEYS)


@pytest.mark.parametrize(
    ("type", "written", "options", "meant"),
    [
        ("date", "01/02/2024", {"date_format": "%d/%m/%Y"}, "2024-02-01"),
        ("date", "01/02/2024", {"date_format": "%m/%d/%Y"}, "2024-01-02"),
        ("timestamp", "1.2.24 9:30", {"date_format": "%d.%m.%y %H:%M"}, "2024-02-01 09:30"),
        ("timestamp", "1706779800000", {}, "2024-02-01 09:30"),
        ("int", "1.234", {"decimal_mark": ","}, "1234"),
        ("int", "1,234", {"decimal_mark": "."}, "1234"),
        ("decimal", "1,234", {"decimal_mark": ","}, "1.234"),
        ("double", "-1\u202f234,5", {"decimal_mark": ","}, "-1234.5"),
    ],
)
def test_an_option_settles_what_is_ambiguous(weighed, type, written, options, meant):
    [load] = weighed(f"k;v\n{written};x\n", f"k:{type}", **options)
    assert load.largest[0].token == LAYOUT.where(meant, types=type).token


@pytest.mark.parametrize(
    ("type", "written", "words"),
    [
        ("date", "01/02/2024", "--date-format"),
        ("date", "45322", "--date-format"),
        ("date", "2024-02-30", "out of range"),
        ("timestamp", "24-01-02 10:00", "--date-format"),
        ("timestamp", "1706779800", "--date-format"),
        ("int", "1,234", "--decimal-mark"),
        ("int", "1.000", "--decimal-mark"),
        ("decimal", "1.234", "--decimal-mark"),
        ("bigint", "1.23457E+11", "rounded"),
        ("int", "n/a", "Unable to make int"),
    ],
)
def test_nothing_is_guessed(weighed, type, written, words):
    with pytest.raises(UsageError, match=f"line 2: cannot read .* in k as {type}: .*{words}"):
        weighed(f"k;v\n{written};x\n", f"k:{type}")


def test_a_misplaced_separator_is_not_dropped(weighed):
    with pytest.raises(UsageError, match="line 2"):
        weighed("k;v\n12,50;x\n", "k:decimal", decimal_mark=".")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("k,v\n", "no row has a value"),
        ("key,v\n1,2\n", "no header row names a column 'k'; the likeliest has key, v"),
        ("k,v,n\na,b,1\nTotal,,1\n,,\n", "line 3 looks like a row of totals"),
        ("k\nada\nbob\nTotal\n", "line 4 looks like a row of totals"),
        ("k,n\nada,1\nbob,2\nGrand Total:,3\n", "line 4 looks like a row of totals"),
        ("k,v\nada,one\nbob,t\0wo\n", "NUL bytes"),
        ("k,K\n1,2\n", "several columns"),
        ("k,v\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("k,v\n1,2\n3,4\nExported today\n", "line 4 has 1 cell"),
        ('k,v\n1,"2\n3,4\n', "quotation mark"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(weighed, content, words):
    with pytest.raises(UsageError, match=words):
        weighed(content, "k")


def test_rows_with_an_empty_key_are_counted_apart(weighed):
    [load] = weighed("k,v\n1,a\n,b\n,\n", "k:int")
    assert (load.rows, load.left_out) == (1, 1)


def tokens(load):
    return {partition.token for partition in load.largest}


@pytest.mark.parametrize(
    ("type", "written", "meant"),
    [
        (
            "date",
            ["1 Mar 2025", "March 2nd, 2025", "03-MAR-2025"],
            ["2025-03-01", "2025-03-02", "2025-03-03"],
        ),
        ("date", ["01/03/2025", "25/03/2025"], ["2025-03-01", "2025-03-25"]),
        ("date", ["01/03/2025", "03/25/2025"], ["2025-01-03", "2025-03-25"]),
        ("date", ["3.3.2025", "20250304"], ["2025-03-03", "2025-03-04"]),
        ("timestamp", ["13.1.2025 9:30", "2025-01-02 1:05 PM"], ["2025-01-13 09:30", "2025-01-02 13:05"]),
        ("timestamp", ["Sat, 1 Mar 2025 10:00:00 GMT+0200"], ["2025-03-01 08:00"]),
    ],
)
def test_a_date_with_one_reading_needs_no_option(weighed, type, written, meant):
    [load] = weighed("k;v\n" + "".join(f"{each};x\n" for each in written), f"k:{type}")
    assert tokens(load) == {LAYOUT.where(each, types=type).token for each in meant}


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (["01/03/2025", "02/03/2025"], "whether the day or the month is first"),
        (["25/03/2025", "03/26/2025"], "line 2 has the day first, but line 3 the month"),
        (["1-Mar-25"], "no year of four digits"),
        (["1 Mar 25 10:00 +0100"], "no year of four digits"),
        (["Mar 2025"], "lacks a day"),
        (["1 Mar 2025 10:00 IST"], "the zone IST may mean several"),
    ],
)
def test_a_date_with_two_readings_is_refused_with_the_cause(weighed, written, words):
    with pytest.raises(UsageError, match=words):
        weighed("k;v\n" + "".join(f"{each};x\n" for each in written), "k:timestamp")


def test_a_key_may_have_buckets(weighed):
    rows = "id,at\n1,2025-03-02 23:59\n2,2025-03-03 00:00\n3,2025-03-31 00:30+0100\n"
    by_day, by_week, by_month, by_hash = weighed(rows, "day(at)", "week(at)", "month(at)", "hash(id:int)%2")
    assert {each.key[0] for each in by_day.largest} == {"2025-03-02", "2025-03-03", "2025-03-30"}
    assert {each.key[0] for each in by_week.largest} == {"2025-02-24", "2025-03-03", "2025-03-24"}
    assert tokens(by_month) == {LAYOUT.where("2025-03-01", types="date").token}
    expected = Counter(str(LAYOUT.where(id, types="int").token % 2) for id in (1, 2, 3))
    assert {each.key[0]: each.rows for each in by_hash.largest} == expected


def workbook(folder, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "rows.xlsx")
    return folder / "rows.xlsx"


def test_a_workbooks_typed_cells_need_no_option(weighed, tmp_path):
    rows = [
        ["Orders"],
        [],
        ["Who", "Day", "Sum", "Note"],
        [7, date(2025, 3, 1), 1.234],
        [8.0, "2 Mar 2025", 5],
    ]
    path = workbook(tmp_path, About=[["Exported today"]], Orders=rows)
    weighing = weigh(LAYOUT, path, "who,day:date,sum:decimal")
    assert weighing.sheet == "Orders"
    assert weighing.candidates == weighed(
        "who,day,sum\n7,2025-03-01,1.234\n8,2025-03-02,5\n", "who,day:date,sum:decimal"
    )


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path, May=[["k"], ["a"]], June=[["k"], ["a"], ["b"]])
    with pytest.raises(UsageError, match="May, June all have these columns; choose one with --sheet"):
        weigh(LAYOUT, path, "k")
    assert weigh(LAYOUT, keys=path, key=["k"], sheet="june").candidates[0].rows == 2


def test_a_bad_workbook_is_refused_with_its_cause(tmp_path, monkeypatch):
    path = workbook(tmp_path, Rows=[["k", "id"], ["#N/A", 1.2345678901234567e18]])
    for key, words in ("k", "line 2: .* a formula has failed"), ("id:bigint", "rounded"):
        with pytest.raises(UsageError, match=words):
            weigh(LAYOUT, path, key)
    monkeypatch.setattr("ringlab.placement.rows.workbook.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(UsageError, match="unpacks to more than the limit"):
        weigh(LAYOUT, path, "k")
    path.write_text("k\n1\n")
    with pytest.raises(UsageError, match=r"no readable \.xlsx"):
        weigh(LAYOUT, path, "k")
