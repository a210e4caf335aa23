"""The jobs that a worker does, on the connections that it keeps warm."""

import importlib
import json
import pickle
import time
from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, TypeVar

from marsql_sandbox.databases.connection import DatabaseConnection
from marsql_sandbox.worker.catalogue import ask
from marsql_sandbox.worker.rows import collect
from marsql_sandbox.worker.wire import (
    AccessRules,
    Caveat,
    DataSource,
    Fields,
    Locked,
    OutOfTime,
    QueryFailure,
    QuerySpec,
    Survey,
    Unreadable,
)

if TYPE_CHECKING:
    from marsql_sandbox.worker.guard.relations import Access


T = TypeVar("T")

WARM_CONNECTIONS = 32
LOCK_WAIT_S = 5.0
SAMPLING_S = 5.0
QUOTED_CHARACTERS = 300
KEPT_RULES = 8
KEY_BYTES = 16

_warm: dict[DataSource, DatabaseConnection] = {}
"""The least recently used comes first."""
_rules: dict[bytes, tuple["Access", object]] = {}
"""What `access` returned, by its key. The least recently used comes first."""


def prepare(source: DataSource) -> object:
    """Load what a query will need. For a server, connect, and return what `cancel` takes."""
    load_driver(source)
    if source.kind.loads_ahead:  # first, so that a refusal waits for no other import
        on_connection(source, LOCK_WAIT_S, lambda _: None)
    _ = source.kind.guard
    importlib.import_module("marsql_sandbox.worker.guard.access")
    if source.is_server or source.is_plugin:
        return on_connection(source, LOCK_WAIT_S, lambda connection: connection.session)
    return None


def load_driver(source: DataSource) -> None:
    _ = source.kind.connection_class


def log_in(source: DataSource) -> None:
    source.kind.connection_class.log_in(source)


def cancel(source: DataSource, session: object) -> None:
    on_connection(source, LOCK_WAIT_S, lambda connection: connection.cancel(session))


def survey(source: DataSource) -> Survey:
    return on_connection(source, LOCK_WAIT_S, lambda connection: connection.survey())


def describe(source: DataSource, examples: bool, rules: AccessRules) -> tuple[Fields, list[str]]:
    """A Schema's own fields, and warnings for the log about what could not be described."""
    from marsql_sandbox.worker.descriptions import add_descriptions

    def read(connection: DatabaseConnection) -> list[Fields]:
        until = time.monotonic() + SAMPLING_S * source.kind.slowness
        return connection.describe(until if examples else None, any(rules))

    tables = on_connection(source, LOCK_WAIT_S, read)
    homes = {table["home"].casefold() for table in tables if table["columns"]}
    warnings = [
        f"In `schemas`, {schema!r} has no table that can be read."
        for schema in source.schemas
        if schema.casefold() not in homes
    ]
    # Ahead of the rules, since these texts can name hidden things too.
    if not source.is_server:
        warnings += add_descriptions(tables, source.address)
    if not any(rules):
        return {"tables": tables}, warnings
    tables, allowed = _apply(source, tables, rules)
    relations = [relation for named in allowed.relations.values() for relation in named]
    if rules.rows and (closed := [each.name for each in relations if not each.columns]):
        warnings.append(
            f"The rules hide {', '.join(closed)}. What may show the rows of a table with a row "
            "rule, such as a view of it, needs a rule of its own."
        )
    needed = {name for each in relations if each.condition for name in each.condition.names}
    return {"tables": tables, "row_attributes": sorted(needed)}, warnings


def access(source: DataSource, rules: AccessRules) -> bytes:
    """What `execute` needs to apply the rules: a key, and a pickle that only workers open."""
    stamp, tables = on_connection(
        source, LOCK_WAIT_S, lambda each: (each.stamp(), each.describe(None, for_rules=True))
    )
    _, allowed = _apply(source, tables, rules)
    baseline = source.kind.connection_class.baseline(stamp, tables, rules.hide, allowed)
    pickled = pickle.dumps((allowed, baseline))
    return blake2b(pickled, digest_size=KEY_BYTES).digest() + pickled


def execute(source: DataSource, spec: QuerySpec, access: bytes | None) -> Fields:
    deadline = time.monotonic() + spec.timeout_s
    allowed = None if access is None else _unpickled(access)[0]
    guarded = _guarded(spec, source, allowed)
    return on_connection(
        source,
        min(LOCK_WAIT_S, spec.timeout_s),
        lambda each: _run(each, guarded, allowed, deadline),
    )


def execute_if_unchanged(source: DataSource, spec: QuerySpec, access: bytes) -> Fields | None:
    """Run a query under rules that were applied some time ago.

    None if the schema must be surveyed first: what the query reads has changed, or it names
    something that was not visible then and may be now. `access` grows with the schema, so it may
    be cut to its key; None then also means that this worker needs the rest.
    """
    if len(access) == KEY_BYTES and access not in _rules:
        return None
    deadline = time.monotonic() + spec.timeout_s
    allowed, baseline = _unpickled(access)
    try:
        guarded = _guarded(spec, source, allowed)
    except QueryFailure as failure:
        if failure.code in ("access_denied", "unknown_table"):
            return None
        raise

    def result(connection: DatabaseConnection) -> Fields | None:
        is_still = connection.is_still(baseline, guarded.sql, deadline)
        return _run(connection, guarded, allowed, deadline) if is_still else None

    return on_connection(source, min(LOCK_WAIT_S, spec.timeout_s), result)


def run_batched(
    queries: list[tuple[DataSource, QuerySpec]], moment_s: float
) -> list[Fields | None]:
    """Run queries in turn for about a moment. None stands for one that needs more than that."""
    until = time.monotonic() + moment_s
    replies: list[Fields | None] = []
    for source, spec in queries:
        hurried = spec._replace(timeout_s=min(spec.timeout_s, moment_s))
        try:
            replies.append(execute(source, hurried, None))
        except QueryFailure as failure:
            replies.append(failure.fields())
        except (OutOfTime, Unreadable, MemoryError):
            replies.append(None)
        if time.monotonic() > until:
            break
    return replies


def _apply(
    source: DataSource, tables: list[Fields], rules: AccessRules
) -> tuple[list[Fields], "Access"]:
    from marsql_sandbox.worker.guard.row_rules import row_conditions
    from marsql_sandbox.worker.guard.rules import apply_rules

    def attempt(sql: str) -> object:
        return on_connection(source, LOCK_WAIT_S, lambda connection: ask(connection, sql))

    guard = source.kind.guard
    return apply_rules(
        tables, rules.hide, guard, row_conditions(tables, rules.rows, guard, attempt)
    )


def _guarded(spec: QuerySpec, source: DataSource, access: "Access | None") -> QuerySpec:
    """The guard is imported late: a connection that guards itself needs it only for rules."""
    if access is not None and spec.explain:
        why = "A plan can name hidden things, so none is given where access rules exist."
        raise QueryFailure("refused", "access_denied", why)
    if not source.kind.connection_class.guards_itself:
        from marsql_sandbox.worker.guard.statements import admit

        macros = partial(on_connection, source, LOCK_WAIT_S, lambda each: each.table_macros())
        spec = spec._replace(sql=admit(spec.sql, source.kind.guard, macros))
    if access is not None:
        from marsql_sandbox.worker.guard.access import restrict

        attributes = json.loads(spec.attributes)
        spec = spec._replace(sql=restrict(spec.sql, source.kind.guard, access, attributes))
    return spec


def _run(
    connection: DatabaseConnection, spec: QuerySpec, access: "Access | None", deadline: float
) -> Fields:
    # One more than is shown tells whether there are more.
    most_rows = spec.max_rows + 1 if spec.mode == "preview" and not spec.explain else None
    connection.check_cost(spec.sql, spec.explain, deadline, access)
    connection.announce(spec.attributes)
    with connection.read(spec.sql, spec.explain, deadline, most_rows) as (names, rows):
        fields = collect(names, rows, spec, connection.source.memory_bytes)
    if spec.mode != "exact" and (caveats := connection.caveats(access)):
        fields["warnings"] = [_warning(each, has_rules=access is not None) for each in caveats]
    return fields


def _warning(caveat: Caveat, has_rules: bool) -> Fields:
    """Under rules the engine is not quoted: it may speak of a row or a name that is out of view.

    Nor is a value that failed to convert, which the query did not ask for and may be a secret.
    """
    said = caveat.said.partition("'")[0] if caveat.code == "bad_conversion" else caveat.said
    quote = f" It said: {said[:QUOTED_CHARACTERS].rstrip(': ')}" if said and not has_rules else ""
    return {"code": caveat.code, "message": caveat.message + quote}


def _unpickled(access: bytes) -> tuple["Access", object]:
    key = access[:KEY_BYTES]
    _rules[key] = _rules.pop(key) if key in _rules else pickle.loads(access[KEY_BYTES:])
    if len(_rules) > KEPT_RULES:
        del _rules[next(iter(_rules))]
    return _rules[key]


def on_connection(
    source: DataSource, lock_wait_s: float, work: Callable[[DatabaseConnection], T]
) -> T:
    """Do some work on a connection, starting again while a writer locks it out."""
    give_up = time.monotonic() + lock_wait_s
    while True:
        try:
            return _attempt(source, work)
        except Locked:
            if time.monotonic() > give_up:
                raise


def _attempt(source: DataSource, work: Callable[[DatabaseConnection], T]) -> T:
    if source in _warm and _warm[source].outdated():
        _warm.pop(source).close()
    connection = _warm.pop(source, None) or source.kind.connection_class(source)
    keep = connection.keepable
    try:
        return work(connection)
    except Unreadable:
        keep = False
        raise
    finally:
        if keep:
            _warm[source] = connection
        else:
            connection.close()
        if len(_warm) > WARM_CONNECTIONS:
            _warm.pop(next(iter(_warm))).close()
