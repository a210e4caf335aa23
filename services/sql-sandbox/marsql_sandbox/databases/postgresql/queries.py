"""What is asked of PostgreSQL's catalogue."""

from marsql_sandbox.worker.catalogue import CatalogueQueries, literals

TERMINATE = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = {} AND pid <> pg_backend_pid()
"""

CHANGES = """
    SELECT oid, xmin FROM pg_catalog.pg_class WHERE oid {0}
    UNION ALL SELECT attrelid, xmin FROM pg_catalog.pg_attribute WHERE attrelid {0} AND attnum > 0
    UNION ALL SELECT ev_class, xmin FROM pg_catalog.pg_rewrite WHERE ev_class {0}
    UNION ALL SELECT inhparent, xmin FROM pg_catalog.pg_inherits WHERE inhparent {0}
    UNION ALL SELECT inhrelid, xmin FROM pg_catalog.pg_inherits WHERE inhrelid {0}
"""
_STAMPS = """
    SELECT nspname, relname, r.oid::int8, count(*), sum(c.changed::text::int8)
    FROM relations r JOIN ({}) c (oid, changed) ON c.oid = r.oid GROUP BY 1, 2, 3
"""
_RELATIONS = """
    SELECT nspname, relname, nspname = current_schema(), relkind IN ('v', 'm'),
        relkind IN ('r', 'p', 'm'), d.description,
        {definition}
    FROM relations r
    LEFT JOIN pg_description d
        ON (d.objoid, d.classoid, d.objsubid) = (r.oid, 'pg_class'::regclass, 0)
    ORDER BY nspname <> current_schema(), nspname, r.oid
"""
_COLUMNS = """
    SELECT nspname, relname, attname, format_type(atttypid, atttypmod), NOT attnotnull,
        d.description, {expression}
    FROM relations r
    JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
    LEFT JOIN pg_description d
        ON (d.objoid, d.classoid, d.objsubid) = (r.oid, 'pg_class'::regclass, attnum)
    WHERE readable AND has_column_privilege(r.oid, attnum, 'SELECT')
    ORDER BY r.oid, attnum
"""
# A domain or an array has the labels of the type that it is made of.
_LABELS = """
    , enumerated AS (
        WITH RECURSIVE made_of(type, enum) AS (
            SELECT oid, oid FROM pg_type WHERE typtype = 'e'
            UNION SELECT t.oid, enum FROM made_of JOIN (
                SELECT oid, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END AS base
                FROM pg_type
            ) t ON base = type
        )
        SELECT * FROM made_of
    )
    SELECT nspname, relname, attname, enumlabel
    FROM relations r
    JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
    JOIN enumerated ON type = atttypid
    JOIN pg_enum ON enumtypid = enum
    ORDER BY r.oid, attnum, enumsortorder
"""
_WITHHELD = """
    SELECT nspname, relname, attname
    FROM relations r
    JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
    WHERE NOT (readable AND has_column_privilege(r.oid, attnum, 'SELECT'))
"""
# These wait for any lock on the tables that they name, so they are asked only for access rules.
_DEFINITION = "CASE WHEN readable AND relkind IN ('v', 'm') THEN pg_get_viewdef(r.oid) END"
_EXPRESSION = "pg_get_expr(adbin, adrelid)"
_READABLE = "has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"
_KEYS = """
    SELECT r.nspname, r.relname, k.oid, own.attname, n.nspname, target.relname, theirs.attname
    FROM relations r
    JOIN pg_constraint k ON conrelid = r.oid AND contype IN ('p', 'f')
    CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS part(own, theirs, place)
    JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, part.own)
    LEFT JOIN pg_attribute theirs ON (theirs.attrelid, theirs.attnum) = (confrelid, part.theirs)
    LEFT JOIN pg_class target ON target.oid = confrelid
    LEFT JOIN pg_namespace n ON n.oid = target.relnamespace
    ORDER BY k.oid, place
"""
_PARENTS = """
    SELECT r.nspname, r.relname, n.nspname, parent.relname
    FROM relations r
    JOIN pg_inherits ON inhrelid = r.oid
    JOIN pg_class parent ON parent.oid = inhparent
    JOIN pg_namespace n ON n.oid = parent.relnamespace
"""
# A catalogue's row carries, as xmin, the transaction that last changed it.
_SURVEY = """
    , changes AS (
        SELECT changed FROM relations
        UNION ALL SELECT a.xmin FROM pg_attribute a JOIN relations r ON attrelid = r.oid
        UNION ALL SELECT d.xmin FROM pg_description d JOIN relations r ON objoid = r.oid
        UNION ALL SELECT v.xmin FROM pg_rewrite v JOIN relations r ON ev_class = r.oid
        UNION ALL SELECT k.xmin FROM pg_constraint k JOIN relations r ON conrelid = r.oid
        UNION ALL SELECT xmin FROM pg_namespace WHERE oid IN (SELECT relnamespace FROM relations)
        UNION ALL SELECT xmin FROM pg_auth_members
        UNION ALL SELECT xmin FROM pg_enum
    )
    SELECT
        (SELECT concat_ws(' ', current_schema(), count(*), sum(changed::text::bigint))
            FROM changes),
        (SELECT count(*) FROM relations),
        has_database_privilege(current_database(), 'CREATE')
        OR pg_has_role('pg_write_server_files', 'USAGE')
        OR pg_has_role('pg_execute_server_program', 'USAGE')
        OR EXISTS (
            SELECT FROM pg_namespace WHERE nspname !~ '^pg_' AND has_schema_privilege(oid, 'CREATE')
        )
        OR EXISTS (
            SELECT FROM pg_class
            WHERE relkind IN ('r', 'p', 'v', 'f') AND relnamespace <> 'pg_catalog'::regnamespace
                AND (has_any_column_privilege(oid, 'INSERT, UPDATE')
                    OR has_table_privilege(oid, 'DELETE, TRUNCATE'))
        )
"""


def catalogue(schemas: tuple[str, ...], for_rules: bool) -> CatalogueQueries:
    """A rule may name what is also revoked, and must still hide the views that read it."""
    chosen = _relations(schemas, unreadable_too=for_rules)
    return CatalogueQueries(
        relations=chosen + _RELATIONS.format(definition=_DEFINITION if for_rules else "NULL"),
        columns=chosen + _COLUMNS.format(expression=_EXPRESSION if for_rules else "NULL"),
        keys=chosen + _KEYS,
        labels=chosen + _LABELS,
        parents=chosen + _PARENTS,
        withheld=chosen + _WITHHELD if for_rules else None,
    )


def survey(schemas: tuple[str, ...]) -> str:
    """The fields of a Survey."""
    return _relations(schemas) + _SURVEY


def stamps(schemas: tuple[str, ...]) -> str:
    """Each relation's oid, and the count and the sum of its `CHANGES`."""
    return _relations(schemas, unreadable_too=True) + _STAMPS.format(CHANGES.format("> 0"))


def _relations(schemas: tuple[str, ...], unreadable_too: bool = False) -> str:
    """A partition is read through its parent, and an extension's tables are not the user's."""
    users = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
    return f"""
        WITH relations AS (
            SELECT c.oid, c.xmin AS changed, nspname, relnamespace, relname, relkind,
                {_READABLE} AS readable
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE {f"nspname IN ({literals(schemas)})" if schemas else users}
                AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relispopulated AND NOT relispartition
                AND {"true" if unreadable_too else _READABLE}
                AND NOT EXISTS (
                    SELECT FROM pg_depend
                    WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e')
                )
        )
    """
