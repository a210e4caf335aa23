"""Results where analysts work: Arrow, pandas, notebooks and CSV."""

import csv
import io
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

import marsql as library
from marsql_core.contracts.results import Result
from tests.history.answers import an_answer
from tests.scripted import solution


def result_of(kind, *values, **fields):
    columns = [{"name": "x", "type": kind}]
    return Result(status="ok", columns=columns, rows=[[value] for value in values], **fields)


@pytest.mark.parametrize(
    ("kind", "sent", "arrow", "value"),
    [
        ("integer", 2**53 + 1, "int64", 2**53 + 1),
        ("integer", 2**64, "decimal128(20, 0)", Decimal(2**64)),
        ("float", "-Infinity", "double", float("-inf")),
        ("float", 2**53 + 1, "string", str(2**53 + 1)),
        ("decimal", "0.10", "decimal128(2, 2)", Decimal("0.10")),
        ("text", "007", "string", "007"),
        ("boolean", False, "bool", False),
        ("date", "2020-02-03", "date32[day]", date(2020, 2, 3)),
        ("date", "Infinity", "string", "Infinity"),
        ("time", "04:05:06.500000", "time64[us]", time(4, 5, 6, 500_000)),
        (
            "timestamp",
            "2020-02-03T04:05:00+01:00",
            "timestamp[us, tz=UTC]",
            datetime(2020, 2, 3, 3, 5, tzinfo=UTC),
        ),
        ("interval", "-P1DT1H30M", "duration[us]", -timedelta(hours=25.5)),
        ("interval", "P1Y2M-1D", "month_day_nano_interval", (14, -1, 0)),
        ("bytes", "AP8=", "binary", b"\0\xff"),
        ("json", {"a": [1, None]}, "string", '{"a": [1, null]}'),
    ],
)
def test_a_column_keeps_its_exact_type_beside_a_null(kind, sent, arrow, value):
    result = result_of(kind, sent, None)
    [column] = result.to_arrow().columns
    assert (str(column.type), column.to_pylist()) == (arrow, [value, None])
    assert str(result.to_pandas().dtypes.iloc[0]) == f"{arrow}[pyarrow]"


def test_nanoseconds_and_columns_of_one_name_are_kept():
    columns = [{"name": "x", "type": "timestamp"}, {"name": "x", "type": "integer"}]
    frame = Result(
        status="ok", columns=columns, rows=[["2020-02-03T04:05:06.123456789", 1]]
    ).to_pandas()
    assert (list(frame.columns), frame.iloc[0, 0].nanosecond, frame.iloc[0, 1]) == (
        ["x", "x"],
        789,
        1,
    )


def test_a_result_that_is_cut_or_failed_does_not_pass_for_the_whole():
    with pytest.warns(UserWarning, match="only the first 1 rows"):
        result_of("integer", 1, truncated=True).to_pandas()
    with pytest.raises(library.InputError, match="no such table"):
        Result(status="error", error={"code": "c", "message": "no such table"}).to_arrow()


def test_a_notebook_shows_a_table_in_which_text_stays_text():
    result = result_of("text", *["<script>"] * 60, truncated=True, total_rows=1234)
    shown = an_answer(sql="SELECT '<b>'", result=result)._repr_html_()
    assert (shown.count("<td>&lt;script&gt;</td>"), "<b>" in shown) == (50, False)
    assert "The first 50 of 1,234 rows." in shown


def test_csv_has_every_row_and_no_formula(marsql, bookshop):
    sql = """SELECT '=1+1' "@a", -1.5, ' +x', 'a;=b', NULL, 'é,"'
        FROM books a, books b, books c, shops"""
    ran = marsql("sql", bookshop, sql, "--format", "CSV")
    header, *rows = csv.reader(io.StringIO(ran.out))
    assert (header[0], rows[0]) == ("'@a", ["'=1+1", "-1.5", "' +x", "a;=b", "", 'é,"'])
    assert (len(rows) > 1000, ran.err, '"a;=b"' in ran.out) == (True, "", True)
    assert (
        "only the first 1 rows" in marsql("sql", bookshop, sql, "--format=csv", "--max-rows=1").err
    )
    failed = marsql("sql", bookshop, "SELECT nothing_", "--format=csv")
    assert (failed.status, failed.out) == (1, "")


def test_an_answer_as_csv_keeps_its_query_out_of_the_file(marsql, bookshop, cast):
    cast.stage([solution(sql := "SELECT COUNT(*) AS books FROM books")])
    ran = marsql("ask", bookshop, "How many?", f"--engine-url={cast.url}", "-n1", "--format=csv")
    assert (ran.out.split(), sql in ran.err) == (["books", "10"], True)
