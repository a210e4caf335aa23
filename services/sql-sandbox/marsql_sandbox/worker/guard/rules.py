"""From `[databases.NAME] hide`, the row rules and a description to what stays visible."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from marsql_sandbox.worker.catalogue import bare_name
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.conditions import RowCondition
from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.guard.row_rules import exposing
from marsql_sandbox.worker.guard.views import visible_reads
from marsql_sandbox.worker.wire import STORE_TABLES, Fields, QueryFailure

Hidden = dict[str, set[str]]
"""Each table's hidden columns. A table is hidden when all of its columns are."""

# These hold SQL that may name hidden things, and are of no use past this module.
_WORKING_FIELDS = ("condition", "definition", "generated", "home", "parents", "withheld")


def apply_rules(
    tables: list[Fields],
    hide: Sequence[str],
    guard: Guard,
    conditions: Mapping[str, RowCondition] | None = None,
) -> tuple[list[Fields], Access]:
    """The visible part of a description, and what `restrict` needs to hold queries to it."""
    hidden = _matched(tables, hide, guard)
    # A table that the account may not read matters only if a rule names it.
    tables = [table for table in tables if table["columns"] or hidden[table["name"]]]
    _spread(tables, hidden)
    _hide_views(tables, hidden, guard)
    # A full-text table can index a view.
    while _spread(tables, hidden):
        _hide_views(tables, hidden, guard)
    secrets = _secret_names(tables, hidden, access := _access(tables, hidden))
    if conditions:
        closed = exposing(tables, conditions, guard, access)
        hidden |= {table["name"]: set(_names(table)) for table in tables if table["name"] in closed}
        tables = [table | {"condition": conditions.get(table["name"])} for table in tables]
        access = _access(tables, hidden)
    return [_narrowed(table, hidden, secrets) for table in tables if _shown(table, hidden)], access


def _matched(tables: list[Fields], hide: Sequence[str], guard: Guard) -> Hidden:
    rules = {rule.strip().casefold(): rule for rule in hide}
    unused = {key: rule for key, rule in rules.items() if key not in STORE_TABLES}
    hidden: Hidden = {table["name"]: set() for table in tables}
    for table in tables:
        home, bare = table["home"].casefold(), bare_name(table).casefold()
        owners = (bare, f"{home}.{bare}", f"{home}.*")
        for column in _names(table):
            spellings = [*owners, f"*.{column.casefold()}"]
            spellings += [f"{owner}.{end}" for owner in owners for end in (column.casefold(), "*")]
            for rule in rules.keys() & spellings:
                hidden[table["name"]].add(column)
                unused.pop(rule, None)
    if unused:
        listed = ", ".join(map(repr, unused.values()))
        message = f"In `hide`, no table or column matches {listed}."
        raise QueryFailure("error", "bad_rule", message + guard.unmatched_rule_advice)
    return hidden


def _spread(tables: list[Fields], hidden: Hidden) -> bool:
    """Hide what stores hidden data under another name, and say whether there was any."""
    before = sum(map(len, hidden.values()))
    by_path = {(table["home"], bare_name(table)): table for table in tables}
    for table in tables:
        own = hidden[table["name"]]
        for column, expression in table.get("generated", {}).items():
            if _mentions(expression, own):
                own.add(column)
        # A table that inherits has its parent's columns, and the parent shows its rows.
        for parent in filter(None, (by_path.get(tuple(p)) for p in table.get("parents", ()))):
            theirs = hidden[parent["name"]]
            own.update(theirs if _shown(parent, hidden) else _names(table))
            theirs.update(own.intersection(_names(parent)))
        # A virtual table is searched across all its columns, and may index another table.
        if table.get("kind") != "view" and table.get("definition"):
            guarded = (bare_name(other) for other in tables if hidden[other["name"]])
            if own or _mentions(table["definition"], guarded):
                own.update(_names(table))
    grew = sum(map(len, hidden.values())) > before
    if grew:
        _spread(tables, hidden)
    return grew


def _hide_views(tables: list[Fields], hidden: Hidden, guard: Guard) -> None:
    access = _access(tables, hidden)
    readers: defaultdict[Relation, list[Fields]] = defaultdict(list)
    leaking = []
    for view in (table for table in tables if table.get("kind") == "view"):
        read = visible_reads(view.get("definition"), guard, access, view["home"])
        if read is None:
            leaking.append(view)
        for relation in read or ():
            readers[relation].append(view)
    while leaking:
        view = leaking.pop()
        leaking += readers.pop(_relation(view, hidden), [])
        hidden[view["name"]].update(_names(view))


def _access(tables: list[Fields], hidden: Hidden) -> Access:
    types = (column.get("type", "") for table in tables for column in _shown(table, hidden))
    return Access.to((_relation(table, hidden) for table in tables), types)


def _relation(table: Fields, hidden: Hidden) -> Relation:
    return Relation(
        home=table["home"],
        name=bare_name(table),
        is_default=table.get("namespace") is None,
        columns=tuple(column["name"] for column in _shown(table, hidden)),
        hidden=frozenset(map(str.lower, hidden[table["name"]])),
        key=tuple(table.get("primary_key", ())),
        condition=table.get("condition"),
        catalog=table.get("home_catalog", ""),
    )


def _secret_names(tables: list[Fields], hidden: Hidden, access: Access) -> set[str]:
    """What no comment may say. A name that a visible column has too counts only with its table."""
    names = {bare_name(table) for table in tables if not _shown(table, hidden)}
    return names | {
        f"{bare_name(table)}.{column}" if column.lower() in access.columns else column
        for table in tables
        for column in hidden[table["name"]]
    }


def _narrowed(table: Fields, hidden: Hidden, secrets: set[str]) -> Fields:
    own = hidden[table["name"]]
    unsaid = own | secrets

    def discreet(described: Fields) -> Fields:
        text = described.get("description")
        return described | {"description": None} if text and _mentions(text, unsaid) else described

    key = table.get("primary_key", [])
    return discreet({name: table[name] for name in table if name not in _WORKING_FIELDS}) | {
        "columns": [discreet(column) for column in _shown(table, hidden)],
        "filtered": bool(table.get("condition")),
        "primary_key": key if own.isdisjoint(key) else [],
        "foreign_keys": [
            link
            for link in table.get("foreign_keys", [])
            if own.isdisjoint(link["columns"])
            and hidden.get(link["table"], set()).isdisjoint(link["references"])
        ],
    }


def _mentions(text: str, names: Iterable[str]) -> bool:
    """Whether any name is a word of the text."""
    text = _plain(text)
    present = (name for name in map(_plain, names) if name in text)
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in present)


@lru_cache(maxsize=2**14)  # each hidden name is sought in each comment
def _plain(words: str) -> str:
    """In SQL, the quotes inside a name are doubled."""
    return re.sub(r"""(["'`])\1""", r"\1", words).casefold()


def _shown(table: Fields, hidden: Hidden) -> list[Fields]:
    return [column for column in table["columns"] if column["name"] not in hidden[table["name"]]]


def _names(table: Fields) -> list[str]:
    return [*(column["name"] for column in table["columns"]), *table.get("withheld", ())]
