"""The queries in `.sql` files and in query logs."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from marsql_core.contracts.errors import InputError
from marsql_core.sql.text import TOKEN
from marsql_core.sql.words import words
from marsql_evaluation.formats.rows import json_rows, read_text
from marsql_evaluation.formats.spreadsheet import DELIMITERS, TITLE_ROWS

_FIELDS = {
    "sql": "querysampletext query querytext sql sqltext statement statementtext digesttext",
    "calls": "calls count countstar executions executioncount",
    "title": "question title name queryname description comment",
    "synthetic": "synthetic",
}
_NAMED = re.compile(
    r"\W*(?:name|title|question|description|report|query|q) ?\d* ?: *(.+?)(?: +:\w+)?$",
    re.IGNORECASE,
)
_TAG = re.compile(
    r"^\W*[\w ]{1,24}[:=]|[{}]|^\W*(?:select|from|where|and|copyright)\b(?!.*[^\W\d]\?$)",
    re.IGNORECASE,
)
"""What a program, a file's header or a line of disused SQL puts in a comment."""


class SavedQuery(NamedTuple):
    sql: str
    place: str
    title: str = ""
    """What it answers, if a comment or a name says so."""
    calls: int = 1

    def plus(self, earlier: "SavedQuery") -> "SavedQuery":
        return earlier._replace(title=earlier.title or self.title, calls=earlier.calls + self.calls)


def read_sql_file(path: Path) -> Iterator[SavedQuery]:
    text = read_text(path)
    ends = [token.start() for token in TOKEN.finditer(text) if token[0] == ";"]
    found, line = [], 1
    for start, end in pairwise([-1, *ends, len(text)]):
        part = text[start + 1 : end]
        # A comment on the line where a query ends is about that query.
        sql, title = _titled(re.sub(r"\A[ \t]*--.*", "", part) if start >= 0 else part)
        if sql:
            above = part[: part.rfind(sql)].count("\n")
            found.append(SavedQuery(sql, f"line {line + above} of {path}", title))
        line += part.count("\n")
    if len(found) == 1 and not found[0].title:
        found[0] = found[0]._replace(title=_spoken(path.stem))
    return iter(found)


def read_log(path: Path) -> Iterator[SavedQuery]:
    is_json = path.suffix.lower() in (".json", ".jsonl")
    rows = (
        ((r.place, r.cells) for r in json_rows(path, read_text(path))) if is_json else _rows(path)
    )
    for place, cells in rows:
        fields = _fields(cells)
        if is_json and "sql" not in _fields((name, name) for name, _ in cells):
            raise InputError(f"{place} has no query. Put it under 'query'.")
        sql, title = _titled(fields.get("sql", ""))
        if sql and not fields.get("synthetic"):  # which an earlier run wrote
            title, calls = _spoken(fields.get("title", "")) or title, fields.get("calls", "")
            yield SavedQuery(sql, place[0].lower() + place[1:], title, _count(calls))


def _count(text: str) -> int:
    """As a spreadsheet may write it: 1,200, 1.200, 1200.0 or 1.2E+03."""
    if re.fullmatch(r"\d([.,]\d+)?e\+?\d\d?", text, re.IGNORECASE):
        return round(float(text.replace(",", ".")))
    return int(re.sub(r"[.,]0{1,2}$|\D", "", text)[:18] or 1)


def _fields(cells: Iterable[tuple[str, Any]]) -> dict[str, str]:
    given = {
        re.sub(r"[\W_]", "", name).lower(): value
        for name, value in cells
        if isinstance(value, str | int | float)
    }
    return {
        field: str(given[name])
        for field, names in _FIELDS.items()
        for name in reversed(names.split())
        if given.get(name)
    }


def _rows(path: Path) -> Iterator[tuple[str, Iterable[tuple[str, str]]]]:
    """A row at a time, since a log may be far longer than a file of questions."""
    csv.field_size_limit(2**30)
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            top = list(islice(file, TITLE_ROWS + 1))
            above, delimiter, names = _header(path, top)
            file.seek(0)
            rows = csv.reader(islice(file, above, None), delimiter=delimiter, skipinitialspace=True)
            for row in rows:
                if row != names:
                    yield f"Line {above + rows.line_num} of {path}", zip(names, row, strict=False)
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read {path} as a query log: {error}.") from None


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    headers = [
        (number, delimiter, names)
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
        for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        if "sql" in _fields(zip(names, names, strict=True))
    ]
    if not headers:
        raise InputError(
            f"{path} has no column named 'query'. Begin it with a header such as query,calls, "
            "and save it as UTF-8."
        )
    return max(headers, key=lambda header: len(header[2]))


def _titled(text: str) -> tuple[str, str]:
    """A statement without the comments above it, and what those say that it answers."""
    lines: list[str] = []
    for token in TOKEN.finditer(text):
        if not token["comment"]:
            named = [found[1] for found in map(_NAMED.match, lines) if found]
            plain = " ".join(line for line in lines if not _TAG.search(line))
            titles = map(_spoken, [plain, *named])
            return text[token.start() :].strip().rstrip(";").rstrip(), next(
                filter(None, titles), ""
            )
        lines += [line.strip("-/*=# \t\r") for line in token[0].splitlines()]
    return "", ""


def _spoken(name: str) -> str:
    """`top_customers` as words. One word, such as `query1`, says too little to be a question."""
    text = " ".join(name.split())
    if " " not in text:
        text = text.lstrip("0123456789")
        text = " ".join(words(text) if text.isascii() else text.split("_")).strip().capitalize()
    return text if len(re.findall(r"[^\W\d]{2,}", text)) > 1 or not text.isascii() else ""
