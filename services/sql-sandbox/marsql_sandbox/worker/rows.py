"""From a stream of rows to a Result, in bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter

from marsql_sandbox.databases.connection import TypedColumn
from marsql_sandbox.worker.fingerprint import BYTES_PER_DISTINCT_ROW, fingerprint
from marsql_sandbox.worker.values import column_type, to_exact, to_json
from marsql_sandbox.worker.wire import Fields, QueryFailure, QuerySpec, Row

_BYTES_PER_VALUE = 8


def collect(
    columns: Sequence[str | TypedColumn], rows: Iterator[Row], spec: QuerySpec, memory_bytes: int
) -> Fields:
    head, shown = _head(rows, spec)
    head.extend(islice(rows, 1))
    truncated = len(head) > len(shown)
    counted: Fields = {"total_rows": None if truncated else len(head), "fingerprint": None}
    if spec.mode == "whole":
        # Half of the memory is the engine's, and a quarter is for the rows that are returned.
        most_distinct = memory_bytes // 4 // BYTES_PER_DISTINCT_ROW
        counted = fingerprint(chain(head, rows), most_distinct)._asdict()
    return {
        "status": "ok",
        "columns": [
            {"name": column, "type": column_type(map(itemgetter(place), head))}
            if isinstance(column, str)
            else column._asdict()
            for place, column in enumerate(columns)
        ],
        "rows": shown,
        "truncated": truncated,
        **counted,
    }


def _head(rows: Iterator[Row], spec: QuerySpec) -> tuple[list[Row], list[list[object]]]:
    """The rows to return, as the driver gave them and as JSON."""
    head, shown, size = [], [], 0
    convert = to_exact if spec.mode == "exact" else to_json
    for row in islice(rows, spec.max_rows):
        values = list(row)
        size += _BYTES_PER_VALUE * len(row)
        for place, value in enumerate(row):
            # Most values are JSON as they are, and this loop is much of a quick query's time.
            if type(value) is str and value.isascii():
                size += len(value)
            elif type(value) is not int and value is not None:
                values[place] = convert(value)
                size += len(str(values[place]).encode())
        if size > spec.result_bytes:
            raise QueryFailure(
                "too_large",
                "result_too_large",
                f"The rows to return are over {spec.result_bytes:,} bytes (limits.result_bytes). "
                "Ask for fewer rows or columns.",
            )
        head.append(row)
        shown.append(values)
    return head, shown
