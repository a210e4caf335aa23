"""A query for the sandbox, and what came of it."""

from operator import not_
from typing import TYPE_CHECKING, Any, Literal
from warnings import warn

from pydantic import Field

from marsql_core.contracts.data import Data, Notice, Request
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.users import User

if TYPE_CHECKING:
    import pandas
    import pyarrow

NO_ROWS = "(no rows)"
"""How a result with no rows is shown to a model."""
SCAN_TOO_LARGE = "scan_too_large"
FINGERPRINTS = ("fingerprint", "multiset_fingerprint", "ordered_fingerprint")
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
    multiset_fingerprint: str | None = Field(None, exclude_if=not_)
    """Like `fingerprint`, but duplicates count."""
    ordered_fingerprint: str | None = Field(None, exclude_if=not_)
    """Like `fingerprint`, but duplicates and order count."""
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

    def to_arrow(self) -> "pyarrow.Table":
        """The rows with their exact types. Warns if some were left out; raises if it failed."""
        from marsql_core.contracts.result_tables import as_arrow  # pyarrow is slow to import

        if self.error:
            raise InputError(f"The query failed, so it has no rows: {self.error.message}")
        if self.truncated:
            warn(f"These are only the first {len(self.rows):,} rows. Raise max_rows.", stacklevel=2)
        return as_arrow(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """As `to_arrow`. Its columns keep Arrow's types, so a NULL makes no integer a float."""
        try:
            import pandas
        except ImportError:
            raise InputError(
                'This needs the `pandas` extra: pip install "marsql[pandas]"'
            ) from None
        table = self.to_arrow()
        # By their places, since two columns may have one name.
        columns = dict(enumerate(map(pandas.arrays.ArrowExtensionArray, table.columns)))
        return pandas.DataFrame(columns).set_axis(table.column_names, axis="columns")

    def _repr_html_(self) -> str:
        from marsql_core.contracts.result_tables import as_html

        return as_html(self)


def is_too_costly(result: Result) -> bool:
    """Unlike other refusals, this one leaves room for a better query."""
    return result.error is not None and result.error.code == SCAN_TOO_LARGE


def is_about_the_file(warning: Notice) -> bool:
    """It tells how a data file was read, and casts no doubt on the query."""
    return warning.code.startswith("file_") and warning.code != "file_mixed"


def finds_nothing(result: Result) -> bool:
    """No row, or one that holds only zeros and NULLs, as an aggregate over no rows does."""
    return len(result.rows) <= 1 and not any(value for row in result.rows for value in row)


class Batch(Request):
    queries: list[SandboxQuery]


class BatchResults(Data):
    results: list[Result]
