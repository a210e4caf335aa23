"""What a query would scan, by the planner's estimate, before anything is billed."""

import json
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from marsql_sandbox.databases.trino.address import TrinoAddress
from marsql_sandbox.worker.wire import QueryFailure

CODE = "scan_too_large"  # as in core's results, which a worker does not import
ADVICE = (
    "Filter on a partition or date column, name fewer columns, "
    "or look at a few rows with LIMIT and no WHERE."
)
GLANCE_ROWS = 10_000


class Scan(NamedTuple):
    path: tuple[str, str, str]
    size: float
    """In bytes; 0 if the table has no statistics."""


def scans(plan: str) -> list[Scan]:
    """From `EXPLAIN (TYPE IO)`, the largest first."""
    found = []
    for read in json.loads(plan)["inputTableColumnInfos"]:
        size = float(read["estimate"]["outputSizeInBytes"])
        catalog, named = read["table"]["catalog"], read["table"]["schemaTable"]
        found.append(Scan((catalog, named["schema"], named["table"]), size if size > 0 else 0))
    return sorted(found, key=lambda scan: -scan.size)


def check(sql: str, found: list[Scan], most: int, address: TrinoAddress, may_tell: bool) -> None:
    """Under access rules, no size or name is told: a view may read a hidden table."""
    if (total := sum(scan.size for scan in found)) <= most or _is_a_glance(sql, found, address):
        return
    amount = (
        f"about {total:,.0f} bytes, most of them in {found[0].path[-1]}" if may_tell else "too much"
    )
    why = f"The query would scan {amount}; the most is {most:,} (max_scan_bytes)."
    raise QueryFailure("refused", CODE, f"{why} {ADVICE}")


def _is_a_glance(sql: str, found: list[Scan], address: TrinoAddress) -> bool:
    """The first rows of one stored table, for which the estimate is that of the whole."""
    try:
        tree = sqlglot.parse_one(sql, dialect="trino")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    clauses = {name for name, clause in tree.args.items() if clause}
    if not isinstance(tree, exp.Select) or clauses != {"expressions", "from_", "limit"}:
        return False
    table, limit = tree.args["from_"].this, tree.args["limit"].expression
    if not isinstance(table, exp.Table):
        return False
    named = table.catalog.lower() or address.catalog, table.db.lower() or address.schema
    return (
        not (table.args.get("sample") or table.args.get("pivots"))
        and [scan.path for scan in found] == [(*named, table.name.lower())]  # and so it is no view
        and all(isinstance(item.unalias(), exp.Column | exp.Star) for item in tree.selects)
        and bool(limit and limit.is_int and int(limit.name) <= GLANCE_ROWS)
    )
