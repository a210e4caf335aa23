"""One small table, as it is and as people save it."""

from datetime import date

import xlsxwriter

HEADER = ["id", "name", "amount", "day", "zip"]
TYPES = ["integer", "text", "float", "date", "text"]
ROWS = [
    [1, "Ana López", 1234.5, "2025-04-03", "00123"],
    [2, "Bo, Jr.", -20.25, "2025-04-23", "90210"],
    [3, "Cy", 7.125, "2024-02-29", "10001"],
]
CLEAN = """id,name,amount,day,zip
1,Ana López,1234.5,2025-04-03,00123
2,"Bo, Jr.",-20.25,2025-04-23,90210
3,Cy,7.125,2024-02-29,10001
"""
CELLS = [HEADER, *([*row[:3], date.fromisoformat(row[3]), row[4]] for row in ROWS)]


def shape(result):
    return [c.name for c in result.columns], [c.type for c in result.columns], result.rows


def codes(result):
    return [warning.code for warning in result.warnings]


def workbook(path, **sheets):
    """A sheet is its rows, or a function that writes it."""
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if callable(rows):
                rows(sheet)
            else:
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
    return path
