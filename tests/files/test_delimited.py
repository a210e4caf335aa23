"""CSV and TSV as people really save them."""

import pytest

from marsql_sandbox.databases.data_files import conversion, delimited
from marsql_sandbox.worker.wire import OverLimit, Unreadable
from tests.files.samples import CLEAN, HEADER, ROWS, TYPES, codes, shape

GERMAN = """id;name;amount;day;zip
1;Ana López;1.234,50;03.04.2025;00123
2;Bo, Jr.;-20,25;23.04.2025;90210
3;Cy;7,125;29.02.2024;10001
"""
SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": GERMAN.replace(";", "\t"),
    "a byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed and doubled line ends": CLEAN.replace("\n", "\r\r\n", 2),
    "a title and an empty row": "Orders of 2025\n\n" + CLEAN,
    "a title with another line end": "Orders\n\n" + CLEAN.replace("\n", "\r\n"),
    "Excel's separator line": "sep=;\n" + GERMAN,
    "empty rows and columns": "".join(f",{line},\n,,,,,,\n\n" for line in CLEAN.splitlines()),
    "spaces around values": CLEAN.replace(",", " , ")
    .replace("Bo ,  Jr", "Bo, Jr")
    .replace('" ,', '",'),
    "a header that comes again": CLEAN.replace("3,Cy", "id,name,amount,day,zip\n3,Cy"),
    "accountants' numbers": CLEAN.replace("1234.5", '"$1,234.50"')
    .replace("-20.25", "($20.25)")
    .replace("7.125", "$7.125"),
    "the month first": CLEAN.replace("2025-04-03", "4/3/2025").replace("2025-04-23", "4/23/2025"),
    "months by name": CLEAN.replace("2025-04-03", "3-Apr-25").replace(
        "2025-04-23", '"April 23, 2025"'
    ),
    "accents as macOS writes them": CLEAN.replace("ó", "o\u0301"),
}


@pytest.fixture(params=["small", "large"])
def _either_size(request, monkeypatch):
    """A large file is read by DuckDB itself, where it can."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize("name", SAME)
def test_a_variation_gives_the_clean_table(table, name):
    result = table(SAME[name])
    assert (shape(result), result.warnings) == ((HEADER, TYPES, ROWS), [])


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize(
    ("text", "code"),
    [
        (CLEAN + "Total,,1221.375,,\n\nExported on Monday\n", "file_footer"),
        ("Report,Orders\nFrom,North\n\n" + CLEAN, "file_header"),
        (",Who,Order,Order,Where\n" + CLEAN, "file_header"),
    ],
)
def test_what_is_left_out_around_the_table_is_told(table, text, code):
    result = table(text)
    assert (shape(result), codes(result)) == ((HEADER, TYPES, ROWS), [code])


def test_settings_say_where_the_table_is(table):
    assert len(table(CLEAN + "Total,,1,,\n", footer_rows=0).rows) == 4
    assert table(CLEAN, footer_rows=1).rows == ROWS[:2]
    headless = CLEAN.partition("\n")[2]
    assert codes(table(headless)) == ["file_header"]
    assert shape(table(headless, header_row=0)) == (
        [f"column_{n}" for n in range(1, 6)],
        TYPES,
        ROWS,
    )
    assert codes(table(CLEAN + ",,1221.375,,\n")) == ["file_totals"]


def test_each_way_of_writing_has_its_type_and_no_character_is_lost(table):
    columns = {
        "long": (["1234567890123456789", "1"], "text", None),
        "exact": (["123456789012345678", "1"], "integer", [123456789012345678, 1]),
        "phone": (["+44 20 7946 0958", "912 345 678"], "text", None),
        "code": (["1E5", "12E3"], "text", None),
        "version": (["1.2.10", "1.10.3"], "text", None),
        "host": (["192.168.100.200", "172.116.254.101"], "text", None),
        "fine": (["99999999999999", "99999999999999.99"], "text", None),
        "country": (["NA", "-"], "text", None),
        "share": (["12.5%", "7 %"], "float", [0.125, 0.07]),
        "mixed money": (["$5", "€5"], "text", None),
        "small": (["1.5e-3", "−2"], "float", [0.0015, -2.0]),
        "flag": (["TRUE", "false"], "boolean", [True, False]),
        "at": (
            ["13/04/2025 1:05 PM", "2025-04-03"],
            "timestamp",
            ["2025-04-13T13:05:00", "2025-04-03T00:00:00"],
        ),
    }
    lines = [columns, *zip(*(written for written, _, _ in columns.values()), strict=True)]
    _, types, rows = shape(table("\n".join(map(",".join, lines))))
    found = {
        name: (kind, [row[n] for row in rows])
        for n, (name, kind) in enumerate(zip(columns, types, strict=True))
    }
    assert found == {
        name: (kind, read or written) for name, (written, kind, read) in columns.items()
    }


@pytest.mark.parametrize(
    ("value", "setting", "choices"),
    [
        ("03/04/2025", "date_order", {"dmy": "2025-04-03", "MDY": "2025-03-04"}),
        ("1,234", "decimal", {".": 1234, ",": 1.234}),
        ("1.234", "decimal", {".": 1.234, ",": 1234}),
    ],
)
def test_what_could_be_read_two_ways_stays_text_until_a_setting_says(
    table, value, setting, choices
):
    doubted = table(text := f"id;x\n1;{value}\n")
    assert (doubted.rows, f"files.{setting}" in doubted.warnings[0].message) == ([[1, value]], True)
    for choice, meant in choices.items():
        settled = table(text, tables={"ORDERS": {setting: choice}})
        assert (settled.rows, settled.warnings) == ([[1, meant]], [])


def test_one_column_settles_the_order_of_dates_for_another(table):
    assert table("a,b\n03/04/2025,04/23/2025\n").rows == [["2025-03-04", "2025-04-23"]]


@pytest.mark.usefixtures("_either_size")
def test_a_value_far_below_the_sample_is_not_lost(table, monkeypatch):
    monkeypatch.setattr(conversion, "SAMPLED_CELLS", 10)
    text = "a,b,c,d,e,f,\n" + "".join(f"{n},{n},{n},{n},01/02/2025,,\n" for n in range(300))
    last = "FROM orders OFFSET 300"
    result = table(text + "1.5,007,n/a,soon,25/02/2025,5,x\n", sql=last)
    assert result.rows == [[1.5, "007", None, "soon", "2025-02-25", 5, "x"]]
    assert codes(result) == ["file_missing", "file_mixed"]
    assert "'soon'" in result.warnings[1].message
    assert table(None, sql="SELECT a FROM orders").warnings == []


@pytest.mark.usefixtures("_either_size")
def test_every_column_gets_a_usable_name_and_a_line_break_stays(table):
    result = table('id,,ID,年,"two\nlines",id_2\n1,2,3,4,"a\n\nb",6\n7,8\n')
    assert shape(result)[0] == ["id", "column_2", "ID_3", "年", "two lines", "id_2"]
    assert result.rows == [[1, 2, 3, 4, "a\n\nb", 6], [7, 8, None, None, None, None]]


def test_a_single_column_may_have_decimal_commas(table):
    assert table("price\n1,5\n20,25\n").rows == [[1.5], [20.25]]


def test_a_wide_table_keeps_its_rows_together(table):
    width = conversion.COLUMNS_A_PASS * 2 + 1
    lines = [
        [f"c{n}" for n in range(width)],
        *([str(row * n) for n in range(width)] for row in (1, 2)),
    ]
    assert table("\n".join(map(",".join, lines))).rows == [
        [row * n for n in range(width)] for row in (1, 2)
    ]


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "not in the encoding utf-8.*files.encoding"),
        (CLEAN.encode("utf-16"), "not in the encoding utf-8"),
        (CLEAN + "4,Di, Sr.,1,2025-01-01,1\n", "6 values in row 5, and only 5 columns"),
        (CLEAN + '4,"Di\n5,Ed\n', "quotation mark that is not closed"),
        ("id,n\n1,2\n".encode("utf-16-le"), "not in the encoding utf-8"),
        ("\n\n", "is empty"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_why(table, content, cause):
    with pytest.raises(Unreadable, match=f"orders.csv .*{cause}"):
        table(content)


@pytest.mark.parametrize("encoding", ["CP1252", "utf-16"])
def test_another_encoding_is_a_setting(table, encoding):
    assert table(CLEAN.encode(encoding), encoding=encoding).rows == ROWS


@pytest.mark.parametrize("limit", ["file_bytes", "file_columns"])
def test_a_file_past_a_limit_is_refused(table, limit):
    with pytest.raises(OverLimit, match=f"limits.{limit}"):
        table(CLEAN, limits={limit: 4})


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize(
    ("text", "settings", "rows", "warned"),
    [
        ('id,"unit\nprice"\r\n1,2\r\n3,4\r\n', {}, [[1, 2], [3, 4]], []),
        (",boss\nNorth,Ana\nSouth,Bo\n", {}, [["North", "Ana"], ["South", "Bo"]], []),
        ("name\nLi, Bo\nNg, Cy\nOh, Di\n", {}, [["Ng", "Cy"], ["Oh", "Di"]], ["file_header"]),
        ("x,n\na,5\nb,6\na,5\n", {"footer_rows": 1}, [["a", 5], ["b", 6]], []),
        ("a,b\nab,\nc,d\n", {}, [["ab", None], ["c", "d"]], []),
        ("x,n\na,5\nTotal sales,5\n", {}, [["a", 5], ["Total sales", 5]], ["file_totals"]),
        ('tags,n\n"1,2",1\n"3,10",2\n', {}, [[1.2, 1], [3.1, 2]], ["file_guess"]),
        ("v,n\n1.1,1\n1.10,2\n", {}, [[1.1, 1], [1.1, 2]], ["file_guess"]),
        ("v,n\n1.1,1\n1.10,2\n", {"text_columns": "V"}, [["1.1", 1], ["1.10", 2]], []),
        ("d,n\n25/04/03,1\n", {}, [["2003-04-25", 1]], ["file_guess"]),
        ("d,n\n25/04/03,1\n", {"date_order": "ymd"}, [["2025-04-03", 1]], []),
        ('x\tn\n"\t1\nb\t2\n"\t3\n', {}, [['"', 1], ["b", 2], ['"', 3]], []),
        ('x,n\n"Al" Y,1\n', {"quotes": False}, [['"Al" Y', 1]], []),
    ],
)
def test_no_row_or_digit_goes_without_a_word(table, text, settings, rows, warned):
    result = table(text, sql="SELECT DISTINCT * FROM orders ORDER BY ALL", **settings)
    assert (sorted(result.rows, key=str), codes(result)) == (sorted(rows, key=str), warned)
