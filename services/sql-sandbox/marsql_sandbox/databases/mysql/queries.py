"""What is asked of MySQL's catalogue. Its views are slow to join, so each is read by itself."""

import re

from marsql_sandbox.worker.catalogue import CatalogueQueries, Path, enum_labels, literals, quoted

_SYSTEM_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")
_WRITING = re.compile(
    r"\b(ALL|ALTER|CREATE(?! TEMPORARY)|DELETE|DROP|EVENT|FILE|INDEX|INSERT|SUPER|TRIGGER|UPDATE)\b"
)
_ESCAPED = {"0": "\0", "n": "\n", "r": "\r"}
_READABLE = "FIND_IN_SET('select', PRIVILEGES)"
_WATCHED = {
    "TABLES": "TABLE_COMMENT",
    "COLUMNS": "COLUMN_NAME, ORDINAL_POSITION, COLUMN_TYPE, IS_NULLABLE, COLUMN_COMMENT, "
    "GENERATION_EXPRESSION, PRIVILEGES",
    "VIEWS": "VIEW_DEFINITION",
    "KEY_COLUMN_USAGE": "COLUMN_NAME, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME",
}


def catalogue(schemas: tuple[str, ...]) -> CatalogueQueries:
    chosen = _chosen(schemas)
    relations = f"""
        SELECT TABLE_SCHEMA, TABLE_NAME, BINARY TABLE_SCHEMA = DATABASE() AS home, 0 AS view, 1,
            TABLE_COMMENT, NULL
        FROM information_schema.TABLES
        WHERE {chosen} AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')
        UNION ALL
        SELECT TABLE_SCHEMA, TABLE_NAME, BINARY TABLE_SCHEMA = DATABASE(), 1, 0,
            NULL, VIEW_DEFINITION
        FROM information_schema.VIEWS WHERE {chosen}
        ORDER BY home DESC, TABLE_SCHEMA, view, TABLE_NAME
    """
    columns = f"""
        SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE = 'YES',
            COLUMN_COMMENT, GENERATION_EXPRESSION
        FROM information_schema.COLUMNS WHERE {chosen} AND {_READABLE}
        ORDER BY ORDINAL_POSITION
    """
    keys = f"""
        SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME,
            REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
        FROM information_schema.KEY_COLUMN_USAGE
        WHERE {chosen} AND (CONSTRAINT_NAME = 'PRIMARY' OR REFERENCED_TABLE_NAME IS NOT NULL)
        ORDER BY BINARY TABLE_SCHEMA, BINARY TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION
    """
    return CatalogueQueries(relations, columns, keys, labels_in=_labels)


def checksums(schemas: tuple[str, ...]) -> str:
    """A count and a checksum for each part of the catalogue, the tables first.

    The server keeps no version of a schema, and its times of change are only to the second.
    """
    return " UNION ALL ".join(
        f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS('/', TABLE_SCHEMA, TABLE_NAME, {columns})))"
        f" FROM information_schema.{view} WHERE {_chosen(schemas)}"
        for view, columns in _WATCHED.items()
    )


def columns_of(paths: list[Path]) -> str:
    """Rows of a path's number, and a column's place, name and expression."""
    wanted = "ORDINAL_POSITION, COLUMN_NAME, GENERATION_EXPRESSION"
    return f"{_looked_up(paths, wanted, 'COLUMNS', _READABLE)} ORDER BY 1, 2"


def definitions_of(paths: list[Path]) -> str:
    """Rows of a path's number and its definition, for those that are views."""
    return _looked_up(paths, "VIEW_DEFINITION", "VIEWS")


def reading(columns: dict[Path, set[str]]) -> str:
    """A statement that names all these columns."""
    tests = (
        f"EXISTS (SELECT {', '.join(quoted(name, mark='`') for name in sorted(names))}"
        f" FROM {quoted(*path, mark='`')})"
        for path, names in columns.items()
    )
    return f"SELECT {' AND '.join(['TRUE', *tests])}"


def running(label: str) -> str:
    return f"SELECT ID FROM information_schema.PROCESSLIST WHERE LOCATE('{label}', INFO) = 1"


def allows_writing(grant: str) -> bool:
    """Takes a line of SHOW GRANTS."""
    privileges, on, _ = re.sub("`[^`]*`", "", grant).partition(" ON ")
    return bool(on and _WRITING.search(privileges))


def _chosen(schemas: tuple[str, ...]) -> str:
    return f"TABLE_SCHEMA {'IN' if schemas else 'NOT IN'} ({_texts(*schemas or _SYSTEM_SCHEMAS)})"


def _looked_up(paths: list[Path], wanted: str, view: str, condition: str = "TRUE") -> str:
    """One SELECT for each: given a list of names, MariaDB goes through all the tables."""
    return " UNION ALL ".join(
        f"SELECT {number}, {wanted} FROM information_schema.{view}"
        f" WHERE TABLE_SCHEMA = {_texts(home)} AND TABLE_NAME = {_texts(name)} AND {condition}"
        for number, (home, name) in enumerate(paths)
    )


def _texts(*texts: str) -> str:
    return literals(texts).replace("\\", "\\\\")


def _labels(declared: str) -> list[str]:
    return [
        re.sub(r"\\(.)", lambda escape: _ESCAPED.get(escape[1], escape[1]), label)
        for label in enum_labels(declared)
    ]
