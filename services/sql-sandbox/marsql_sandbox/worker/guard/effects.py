"""What a SELECT can do besides reading: write, lock, signal, run other SQL or open a file."""

import re

from sqlglot import exp

from marsql_sandbox.worker.guard.failures import not_read_only
from marsql_sandbox.worker.guard.tokens import Token


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns.split()), re.DOTALL)


_UNSAFE_FUNCTIONS = {
    "postgresql": _any_of(r"""
        nextval setval setseed set_config set_limit txid_current pg_current_xact_id
        pg_(try_)?advisory_.* pg_notify pg_(cancel|terminate)_backend pg_reload_conf pg_promote
        pg_(read|ls|file|logdir|log|logical|replication|rotate|switch|backup|wal_replay)_.*
        pg_(create|copy|drop|import|export|restore|clear|truncate|sync)_.* pg_(start|stop)_backup
        pg_stat_(file|reset.*|statements_reset) pg_(current_logfile|prewarm|nextoid) pg_control_.*
        lo_(creat|create|import|export|unlink|open|put|get|from_bytea|truncate.*) loread lowrite
        dblink.* postgres_fdw_.* (query|cursor|table|schema|database)_to_xml.* ts_stat ts_rewrite
        crosstab[234]? connectby xpath_table brin_(de)?summarize_.* gin_clean_pending_list
        heap_force_.* autoprewarm_.* binary_upgrade_.* http(_(get|post|put|patch|delete|head))?
        load_extension
    """),
    "mysql": _any_of(r"""
        load_file get_lock release_lock release_all_locks nextval setval last_insert_id
        (master|source)_(pos|gtid)_wait wait_for_executed_gtid_set wait_until_sql_thread_.*
        sys_(exec|eval|get|set) (service|keyring|version_tokens|audit_log|audit_api)_.*
        (group_replication|asynchronous_connection|spider|mysql_firewall)_.* des_(en|de)crypt
        load_extension
    """),
    "duckdb": _any_of(r"""
        nextval setval setseed getenv write_log (force_)?checkpoint query query_table
        json_execute_serialized_sql json_serialize_plan sniff_csv read_.* parquet_.* .*_scan
        (enable|disable)_(logging|profiling) truncate_duckdb_logs load_extension
    """),
}
# Each release adds to PostgreSQL's own functions, so those are admitted by name.
_UNLISTED_PG = re.compile(
    r"pg_(?!sleep|typeof$|size_|.*_size$|get_|.*_is_visible$|backend_pid$|collation_for$|has_role$"
    r"|input_|is_in_recovery$|encoding_to_char$|client_encoding$|postmaster_start_time$|partition_)"
)
_PG_VIEWS_OF_FILES = {"pg_file_settings", "pg_hba_file_rules", "pg_ident_file_mappings"}
_UNSAFE_PHRASES = re.compile(
    r"(?<!\S)(?:for (?:no key |key )?(?:update|share)|lock in share mode|next value for"
    r"|procedure analyse|into|delete from)(?!\S)"
)
_CHANGES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Into, exp.Lock, exp.NextValueFor)

_DUCKDB_TABLE_FUNCTIONS = _any_of(r"""
    range generate_series unnest repeat repeat_row json_each json_tree
    duckdb_(columns|constraints|functions|indexes|keywords|schemas|sequences|tables|types|views)
    pragma_(table_info|show|version) pg_timezone_names
""")
_FILE_NAME = re.compile(
    r".*://.*|.*\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro|arrows?|db|ddb|duckdb|sqlite3?"
    r"|shp|gpkg|fgb|vortex|lance)(\.(gz|zst))?(\?.*)?",
    re.IGNORECASE | re.DOTALL,
)


def check_tokens(tokens: list[Token], dialect: str) -> None:
    """Names are judged as they are written, since sqlglot renames the functions that it knows."""
    if phrase := _UNSAFE_PHRASES.search(" ".join(token.bare or "?" for token in tokens)):
        raise not_read_only(phrase[0].upper())
    marks = ["", *(token.bare for token in tokens), ""]
    for before, token, after in zip(marks, tokens, marks[2:], strict=False):
        if dialect == "mysql" and token.bare == ":=":
            raise not_read_only("Setting a variable")
        if dialect == "postgresql" and token.name in _PG_VIEWS_OF_FILES:
            raise not_read_only("Reading a file")
        # PostgreSQL also calls a function of one argument when it is written `argument.function`.
        may_call = after == "(" or (before == "." and dialect == "postgresql")
        if may_call and _UNSAFE_FUNCTIONS[dialect].fullmatch(token.name):
            raise not_read_only(f"{token.name}()")
        if after == "(" and dialect == "postgresql" and _UNLISTED_PG.match(token.name):
            raise not_read_only(f"{token.name}()")


def check_tree(tree: exp.Expr, sql: str, dialect: str) -> None:
    if change := tree.find(*_CHANGES):
        raise not_read_only(change.key.upper())
    if dialect == "duckdb":
        for source in tree.find_all(exp.Table, exp.Lateral, exp.Summarize):
            _check_duckdb_source(source, sql)


def _check_duckdb_source(source: exp.Expr, sql: str) -> None:
    """DuckDB reads a file where a table's name looks like that of one."""
    inner = source.this.expression if isinstance(source.this, exp.Dot) else source.this
    if isinstance(inner, exp.Func):
        start = inner.meta.get("start")
        name = inner.sql_name() if start is None else sql[start : inner.meta["end"] + 1]
        is_known = _DUCKDB_TABLE_FUNCTIONS.fullmatch(name.strip('"').lower())
        if not (is_known or isinstance(inner, exp.Explode)):
            raise not_read_only(f"The table function {name}()")
    elif isinstance(inner, exp.Literal):
        raise not_read_only("Reading a file")
    elif isinstance(source, exp.Table):
        is_string = any(sql[part.meta.get("end", 0)] in "'$" for part in source.parts)
        if is_string or _FILE_NAME.fullmatch(".".join(part.name for part in source.parts)):
            raise not_read_only("Reading a file")
