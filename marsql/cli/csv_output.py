"""A Result as RFC 4180 CSV that is safe to open in a spreadsheet, as the page's download is."""

import csv
import io
import json
import re
import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from marsql.cli.display import complain
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.results import Result

_FORMULA = re.compile(r"[\s\0]*[=+\-@＝＋－＠]|[\t\r\n]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?", re.IGNORECASE)
# A spreadsheet that is set to another separator would begin a new cell there.
_OTHER_SEPARATOR = re.compile("[;\t]")


class OutputFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"


Format = Annotated[
    OutputFormat, Option("--format", case_sensitive=False, help="csv has all the rows.")
]


def wants_csv(output: OutputFormat, as_json: bool) -> bool:
    if output == OutputFormat.CSV and as_json:
        raise InputError("Give --json or --format csv, not both.")
    return output == OutputFormat.CSV


def print_csv(result: Result) -> None:
    """All else goes to standard error."""
    if result.error:
        complain(result.status.replace("_", " ").capitalize(), result.error.message)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    plain, quoting = csv.writer(sys.stdout), csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    for row in [column.name for column in result.columns], *result.rows:
        fields = list(map(_field, row))
        (quoting if _OTHER_SEPARATOR.search("".join(fields)) else plain).writerow(fields)
    if result.truncated:
        complain("Warning", f"These are only the first {len(result.rows):,} rows.", "yellow")


def _field(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
