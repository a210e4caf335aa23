"""Which columns hold passwords, tokens and keys, and a schema that shows none of their values."""

import re

from marsql_core.contracts.errors import SettingsError
from marsql_core.contracts.schema import Column, Schema, Table
from marsql_core.settings.sections import DatabaseSettings
from marsql_core.sql.dialects import DIALECTS
from marsql_sandbox.worker.secrecy import looks_secret, names_secret, spaced

SHORTEST_COPY = 4
_NEVER_SECRET = re.compile(r"bool|bit\b|tinyint\(1\)|date|time|interval|enum", re.IGNORECASE)
_NUMBER = re.compile(r"\w*int(?:eger)?\d*\b|real|float|double|dec|num", re.IGNORECASE)
_GENERIC = ("key", "value", "hash", "digest", "code", "data")
"""A column of such a name holds whatever its table is named for, as in `api_keys.key`."""
_IDENTIFIER = re.compile(
    r"(?:\b(?:id|uid|ref|sku|slug|path|file|address)|uuid|guid|commit|revision|checksum|etag)s?$"
    r"|\b(?:commit|git|file|content|block|tx|transaction) (?:sha|hash|md)\b|^sha$"
)
_GRANTS_ACCESS = re.compile("session|token|secret|credential")
_SETTING_NAME = re.compile(r"(?:key|name|setting|option|param|parameter|property|variable)$")
_SETTING_VALUE = re.compile(r"(?:value|\bval)$")


def without_secrets(schema: Schema, settings: DatabaseSettings) -> Schema:
    """Mark the columns that look like secrets, and drop the examples that may be secret."""
    exempt = _exempt(schema, settings.not_secret)
    tables = [
        table.replace(columns=[_judged(table, column, exempt) for column in table.columns])
        for table in schema.tables
    ]
    has_secrets = any(column.secret for table in tables for column in table.columns)

    def shown(table: Table, column: Column) -> Column:
        if not settings.example_values:  # an enum's labels are the values that it stores
            return column.replace(labels=[]) if column.labels else column
        if column.not_secret or not (column.examples or column.json_keys):
            return column
        # A materialized view is sampled, and may hold a secret column under any name.
        if column.secret or (has_secrets and table.kind == "view"):
            return column.replace(examples=[], json_keys=[])
        return _with_harmless_examples(table, column)

    return schema.replace(
        tables=[t.replace(columns=[shown(t, column) for column in t.columns]) for t in tables]
    )


def is_identifier(table: Table, column: Column) -> bool:
    """Its values may be random without being secret. A session's id, though, lets one in."""
    name = spaced(column.name)
    is_key = any(column.name in key.columns for key in table.foreign_keys)
    if not (is_key or _IDENTIFIER.search(name)):
        return False
    return not _GRANTS_ACCESS.search(spaced(table.path[-1]) if name == "id" else name)


def setting_names(table: Table, column: Column) -> Column | None:
    """For the values in a table of names and values, the column that says what each one is."""
    if not _SETTING_VALUE.search(spaced(column.name)):
        return None
    named = (other for other in table.columns if _SETTING_NAME.search(spaced(other.name)))
    return next((other for other in named if not _NUMBER.match(other.type)), None)


def _judged(table: Table, column: Column, exempt: set[tuple[str, str]]) -> Column:
    if column.not_secret or (table.name, column.name) in exempt:
        return column.replace(not_secret=True)
    return column.replace(secret=True) if _is_secret(table, column) else column


def _is_secret(table: Table, column: Column) -> bool:
    if column.labels or _NEVER_SECRET.match(column.type):
        return False
    name = column.name
    if name.casefold() in _GENERIC:
        name = f"{table.path[-1].removesuffix('s')} {name}"
    if names_secret(name, of_number=bool(_NUMBER.match(column.type))):
        return True
    if not column.examples or not all(map(looks_secret, column.examples)):
        return False
    identifies = is_identifier(table, column)
    is_mixed = setting_names(table, column) is not None
    return not is_mixed and all(looks_secret(value, identifies) for value in column.examples)


def _with_harmless_examples(table: Table, column: Column) -> Column:
    # A generated column, or a plain copy, may hold a secret under a harmless name.
    secrets = [str(v).casefold() for each in table.columns if each.secret for v in each.examples]
    kept = [
        value
        for value in column.examples
        if not any(len(each) >= SHORTEST_COPY and each in str(value).casefold() for each in secrets)
        # Its text, since an array or a JSON document may have a secret inside.
        if not (looks_secret(str(value)) and looks_secret(str(value), is_identifier(table, column)))
    ]
    if names := setting_names(table, column):
        # Examples do not say which row they are from, so any may be the value of `smtp_password`.
        expected = sum(names_secret(str(name)) for name in names.examples)
        if expected > len(column.examples) - len(kept):
            kept = []
    return column if kept == column.examples else column.replace(examples=kept)


def _exempt(schema: Schema, rules: list[str]) -> set[tuple[str, str]]:
    """The columns that `not_secret` names, in the forms that `hide` takes for columns."""
    if not rules:
        return set()
    wanted = {rule.strip().casefold(): rule for rule in rules}
    unused, found = dict(wanted), set()
    default = DIALECTS[schema.dialect].default_namespace
    for table in schema.tables:
        bare = table.path[-1].casefold()
        owners = (bare, f"{(table.namespace or default).casefold()}.{bare}", "*")
        for column in table.columns:
            ends = (column.name.casefold(), "*")
            for rule in wanted.keys() & {f"{owner}.{end}" for owner in owners for end in ends}:
                found.add((table.name, column.name))
                unused.pop(rule, None)
    if unused:
        listed = ", ".join(map(repr, unused.values()))
        raise SettingsError(
            f"databases.{schema.database}.not_secret: no visible column matches {listed}."
            " Write each as TABLE.COLUMN."
        )
    return found
