from collections import Counter

import pytest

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
