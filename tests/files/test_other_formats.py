"""Workbooks, JSON Lines and Parquet."""

import json
import struct
from datetime import datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from marsql_sandbox.worker.wire import OverLimit, Unreadable
from tests.files.samples import CELLS, HEADER, ROWS, TYPES, codes, shape, workbook

TABLES = "SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1"


def test_a_workbook_has_a_table_for_each_sheet_that_holds_something(table, tmp_path):
    def report(sheet):
        sheet.merge_range("B2:F2", "Orders of 2025")
        for number, row in enumerate(CELLS, 3):
            sheet.write_row(number, 1, row)
        sheet.write_formula("D5", "=1234+0.5", None, 1234.5)
        sheet.write("B8", "Total")
        sheet.write_formula("D8", "=SUM(D5:D7)", None, 1221.375)

    workbook(tmp_path / "book.xlsx", orders=CELLS, nothing=[], Report=report)
    assert table(None, "book.xlsx", TABLES).rows == [["Report"], ["orders"]]
    for name, warned in ("orders", []), ("Report", ["file_footer"]):
        result = table(None, "book.xlsx", f"FROM {name}")
        assert (shape(result), codes(result)) == ((HEADER, TYPES, ROWS), warned)


def test_cells_give_the_values_that_they_store(table, tmp_path):
    def write(sheet):
        sheet.write_row(0, 0, ["region", "at", "share", "typed", "broken"])
        sheet.merge_range("A2:A3", "North")
        sheet.write_row(1, 1, [datetime(2025, 4, 3, 9, 30), 0.1 + 0.2, "1.234,5", 1])
        sheet.write_row(2, 1, [datetime(2025, 4, 4), 1.234, "2,5"])
        sheet.write_formula("E3", "=1/0", None, "#DIV/0!")

    workbook(tmp_path / "book.xlsx", book=write)
    assert codes(table(None, "book.xlsx")) == ["file_missing"]
    assert table(None, "book.xlsx").rows == [
        ["North", "2025-04-03T09:30:00", 0.3, 1234.5, 1],
        ["North", "2025-04-04T00:00:00", 1.234, 2.5, None],
    ]


def test_a_workbook_that_cannot_be_read_is_told_why(table, tmp_path):
    with pytest.raises(Unreadable, match="no Excel workbook"):
        table("id,name\n", "book.xlsx")
    with pytest.raises(Unreadable, match="protected by a password"):
        table(encrypted_package(), "book.xlsx")
    with pytest.raises(Unreadable, match=r"Save it as \.xlsx"):
        table("id,name\n", "book.xls")
    whole = workbook(tmp_path / "book.xlsx", orders=CELLS).read_bytes()
    with pytest.raises(Unreadable, match="damaged"):
        table(whole.replace(b"PK\x01\x02", b"PK\x01\x03"), "torn.xlsx")
    with pytest.raises(OverLimit, match=r"limits\.workbook_bytes"):
        table(None, "book.xlsx", limits={"workbook_bytes": 1000})


def encrypted_package():
    """Office keeps an encrypted workbook in a compound file, as a stream of this name."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, child):
        encoded = f"{name}\0".encode("utf-16-le")
        links = struct.pack("<HBB3I", len(encoded), kind, 1, free, free, child)
        return (encoded.ljust(64, b"\0") + links).ljust(116, b"\0") + struct.pack("<IQ", end, 0)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16) + struct.pack("<5H", 62, 3, 0xFFFE, 9, 6)
    header += bytes(6) + struct.pack("<10I", 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    allocation = struct.pack("<2I", 0xFFFFFFFD, end)
    directory = entry("Root Entry", 5, 1) + entry("EncryptedPackage", 2, free)
    return header.ljust(512, b"\xff") + allocation.ljust(512, b"\xff") + directory.ljust(512, b"\0")


def test_json_lines_give_the_clean_table_and_keep_what_is_nested(table):
    lines = [json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS]
    assert shape(table("\ufeff" + "\r\n\r\n".join(lines), "orders.jsonl")) == (HEADER, TYPES, ROWS)
    text = (
        '{"id": 12345678901234567890123, "n": 1}\n' * 3000
        + '{"n": "n/a", "late": {"a": ["03-04-2025"]}}'
    )
    result = table(text, "events.jsonl", "FROM events OFFSET 2999")
    assert result.rows == [
        ["12345678901234567890123", 1, None],
        [None, None, {"a": ["03-04-2025"]}],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1}\n{"a": ', "one JSON object on each line"),
        ('{"a": 1}\n[1, 2]\n', "value 2 is none"),
        ('{"id": 1}\n{"ID": 2}\n', "only in letter case"),
    ],
)
def test_json_lines_that_cannot_be_read_are_told_why(table, text, cause):
    with pytest.raises(Unreadable, match=cause):
        table(text, "events.jsonl")


def test_parquet_is_queried_where_it_lies_whatever_its_name(table, tmp_path):
    columns = {"price": [Decimal("1.50")], "at": [time(9)], "tags": [["a"]]}
    pq.write_table(pa.table(columns), tmp_path / "k=v [1]*.parquet")
    pq.write_table(pa.table({"other": [1]}), tmp_path / "k=v 1.parquet")
    assert table(None, "k=v [1]*.parquet").rows == [["1.50", "09:00:00", ["a"]]]
    assert all(each.is_symlink() for each in (tmp_path / "cache").rglob("*.parquet"))
    with pytest.raises(Unreadable, match="no Parquet file"):
        table("id\n1\n", "orders.parquet")


@pytest.mark.parametrize("mark", [None, ","])
def test_a_merged_number_counts_once_whatever_the_decimal_mark(table, tmp_path, mark):
    def write(sheet):
        sheet.write_column(0, 0, ["item", "a", "b"])
        sheet.write("B1", "shipping")
        sheet.merge_range("B2:B3", 1.5)

    workbook(tmp_path / "book.xlsx", book=write)
    assert table(None, "book.xlsx", decimal=mark, footer_rows=0).rows == [["a", 1.5], ["b", None]]
