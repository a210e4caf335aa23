"""A query for the sandbox, and what came of it."""

from typing import Any, Literal

from pydantic import Field

from marsql_core.contracts.data import Data, Notice, Request
from marsql_core.contracts.users import User

NO_ROWS = "(no rows)"
"""How a result with no rows is shown to a model."""
Status = Literal["ok", "error", "refused", "timeout", "too_large"]
Mode = Literal["whole", "preview", "exact"]
ColumnType = Literal[
    "integer",
    "float",
    "decimal",
    "text",
    "boolean",
    "date",
    "time",
    "timestamp",
    "interval",
    "bytes",
    "json",
    "unknown",
]


class Query(Request):
    database: str
    sql: str
    timeout_s: float | None = Field(None, gt=0)
    max_rows: int | None = Field(None, ge=0)
    explain: bool = False
    """Return the query's plan and do not run it."""
    mode: Literal["whole", "preview"] = "whole"
    """`whole` reads to the end, to count and fingerprint; `preview` stops at `max_rows`."""
    user: User | None = None
    """Whose rows it reads. Only a key that may `act_for` sends this."""


class SandboxQuery(Query):
    """A query with the options that only marsql's own services use."""

    mode: Mode = "whole"  # type: ignore[assignment]
    """`exact` is a preview for the scorer that loses nothing. A value that JSON has no form for is
    tagged, as in `{"bytes": hex}`, `{"float": "inf"}`, or for undecodable text `{"text": hex}`.
    """
    hints: bool = False
    """Say what might mend a query that names something unknown, or finds nothing."""
    question_id: str = ""
    """Equal queries of one question may share a result, though the data has changed since."""


class ResultColumn(Data):
    """A column of a Result, with a type that is named alike for every database."""

    name: str
    type: ColumnType


class Result(Data):
    """What came of a query. One that fails is a Result too, with its `status` and `error`."""

    status: Status
    columns: list[ResultColumn] = []
    rows: list[list[Any]] = []
    truncated: bool = False
    """Rows were left out."""
    total_rows: int | None = None
    """Null if the rows were not counted."""
    fingerprint: str | None = None
    """Equal for equal sets of rows, whatever `max_rows` is; null if not computed."""
    error: Notice | None = None
    hints: list[Notice] = []
    warnings: list[Notice] = []
    """The query ran, but its result may not be what it seems."""

    @property
    def ok(self) -> bool:
        """The query ran. If it did not, `error` says why."""
        return self.status == "ok"

    @property
    def empty(self) -> bool:
        """There are no rows, and none were left out."""
        return not self.rows and not self.truncated


def finds_nothing(result: Result) -> bool:
    """No row, or one that holds only zeros and NULLs, as an aggregate over no rows does."""
    return len(result.rows) <= 1 and not any(value for row in result.rows for value in row)


class Batch(Request):
    queries: list[SandboxQuery]


class BatchResults(Data):
    results: list[Result]
