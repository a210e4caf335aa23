from marsql_core.contracts.results import Result, ResultColumn
from marsql_core.prompting.result_text import result_text, with_short_cells


def result(names, rows, **fields):
    columns = [ResultColumn(name=name, type="text") for name in names]
    return Result(status="ok", columns=columns, rows=rows, **fields)


def test_column_names_row_order_and_duplicates_are_kept():
    text = result_text(result(["id", "id"], [[100, "b"], [1, None], [1, None]]))
    assert text == "id  | id\n100 | b\n1   | NULL\n1   | NULL"


def test_an_empty_result_keeps_its_columns():
    assert result_text(result(["a"], [])) == "a\n(no rows)"


def test_a_long_table_is_cut_to_ten_rows_and_says_so():
    lines = result_text(result(["a"], [["x" * 50]] * 30)).splitlines()
    assert (len(lines), lines[-1]) == (12, "(the first 10 of 30 rows)")


def test_a_wide_table_says_how_many_columns_it_shows():
    text = result_text(result([f"c{n}" for n in range(200)], [["x" * 500] * 200] * 10))
    assert text.endswith("(the first 1 of 10 rows)\n(the first 24 of 200 columns)")


def test_a_cell_that_was_shortened_still_tells_how_much_is_missing():
    long = result(["a"], [["x" * 1088]])
    assert result_text(with_short_cells(long)) == result_text(long)
    assert result_text(long).endswith("... (1,000 characters cut)")
