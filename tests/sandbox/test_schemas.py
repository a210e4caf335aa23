import asyncio

import pytest

from marsql_core.contracts.errors import LimitExceeded
from tests.sandbox.databases import ENDLESS, NUMBERS, create, rows


@pytest.fixture
def describe(tmp_path, open_sandbox):
    async def tables(script, **options):
        sandbox = open_sandbox(create(tmp_path / "db.sqlite", script), **options)
        return {table.name: table for table in (await sandbox.schema("db")).tables}

    return tables


def examples(table):
    return {column.name: column.examples for column in table.columns}


def with_nulls(table):
    return [column.name for column in table.columns if column.has_nulls]


async def test_awkward_names_can_be_described_and_queried(tmp_path, open_sandbox):
    names = ["Order Details", "order", "年", "a.b", "3pt", 'say "hi"', "it's", "sqliteish"]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    script = "".join(f"CREATE TABLE {q} ({q}); INSERT INTO {q} VALUES (1);" for q in quoted)
    sandbox = open_sandbox(create(tmp_path / "db.sqlite", script))
    tables = (await sandbox.schema("db")).tables
    assert [(table.path, examples(table)) for table in tables] == [((n,), {n: [1]}) for n in names]
    for name in quoted:
        assert await rows(sandbox, f"SELECT {name} FROM {name}") == [[1]]


async def test_columns_keep_their_declared_types_and_keys_their_order(describe):
    tables = await describe("""
        CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, name VARCHAR(9) NOT NULL, anything);
        CREATE TABLE b (x INT, y INT, PRIMARY KEY (y, x)) WITHOUT ROWID;
    """)
    assert list(tables) == ["a", "b"]
    assert [(c.name, c.type, c.nullable, c.examples) for c in tables["a"].columns] == [
        ("id", "INTEGER", False, []),
        ("name", "VARCHAR(9)", False, []),
        ("anything", "", True, []),
    ]
    assert tables["b"].primary_key == ["y", "x"]


async def test_foreign_keys_are_resolved_to_real_spellings_or_dropped(describe):
    tables = await describe("""
        CREATE TABLE Parent (Id INTEGER PRIMARY KEY);
        CREATE TABLE pair (x, y, PRIMARY KEY (y, x));
        CREATE TABLE keyless (z);
        CREATE TABLE child (
            a REFERENCES PARENT (ID), b REFERENCES parent, c REFERENCES nowhere (id),
            d REFERENCES Parent (missing), e REFERENCES keyless, f REFERENCES pair,
            FOREIGN KEY (A) REFERENCES Parent (Id), FOREIGN KEY (c, d) REFERENCES pair
        );
    """)
    assert [(key.columns, key.table, key.references) for key in tables["child"].foreign_keys] == [
        (["a"], "Parent", ["Id"]),
        (["b"], "Parent", ["Id"]),
        (["c", "d"], "pair", ["y", "x"]),
    ]


async def test_views_are_described_without_running_and_broken_ones_are_skipped(describe):
    tables = await describe(f"""
        CREATE TABLE t (a INT);
        CREATE VIEW broken AS SELECT * FROM nowhere;
        CREATE VIEW endless (total) AS {ENDLESS};
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master
        VALUES ('table', 'alien', 'alien', 0, 'CREATE VIRTUAL TABLE alien USING unheard_of(a)');
    """)
    assert {name: table.kind for name, table in tables.items()} == {"t": "table", "endless": "view"}
    assert examples(tables["endless"]) == {"total": []}


async def test_generated_columns_show_and_a_virtual_tables_insides_do_not(describe):
    tables = await describe("""
        CREATE TABLE t (a INT, twice INT AS (a * 2), thrice INT AS (a * 3) STORED);
        INSERT INTO t VALUES (1);
        CREATE VIRTUAL TABLE notes USING fts5(body);
        INSERT INTO notes VALUES ('ripe');
        CREATE TABLE notes_archive (body);
    """)
    assert {name: examples(table) for name, table in tables.items()} == {
        "t": {"a": [1], "twice": [2], "thrice": [3]},
        "notes": {"body": ["ripe"]},
        "notes_archive": {"body": []},
    }


async def test_examples_are_three_short_distinct_values_from_the_first_rows(describe):
    tables = await describe(f"""
        CREATE TABLE t (a);
        INSERT INTO t VALUES (NULL), (''), (x'00'), (hex(zeroblob(99))), ('b'), ('b'), (1e999),
            (CAST(x'ff' AS TEXT)), ('fourth');
        CREATE TABLE sparse AS {NUMBERS} SELECT nullif(i > 500, 0) AS a FROM n LIMIT 1000;
    """)
    assert examples(tables["t"]) == {"a": ["b", "Infinity", "\ufffd"]}
    assert examples(tables["sparse"]) == {"a": []}


async def test_a_column_is_marked_for_a_null_in_the_first_rows_and_for_nothing_else(describe):
    tables = await describe(f"""
        CREATE TABLE t (late, always, long, empty, bytes, zero);
        INSERT INTO t VALUES (1, NULL, hex(zeroblob(99)), '', x'00', 0);
        INSERT INTO t (late, long, empty, bytes, zero)
        VALUES (2, 1, 1, 1, 1), (3, 1, 1, 1, 1), (4, 1, 1, 1, 1), (NULL, 1, 1, 1, 1);
        CREATE TABLE unsampled AS {NUMBERS} SELECT nullif(i < 500, 0) AS a FROM n LIMIT 1000;
        CREATE TABLE rowless (a);
    """)
    marked = {name: with_nulls(table) for name, table in tables.items()}
    assert marked == {"t": ["late", "always"], "unsampled": [], "rowless": []}
    assert examples(tables["t"])["zero"] == [0, 1]


async def test_the_widest_table_has_examples_and_marks(describe):
    columns = ", ".join(f"{number} AS c{number}" for number in range(1999))
    table = (await describe(f"CREATE TABLE t AS SELECT {columns}, NULL AS last"))["t"]
    assert (examples(table)["c1998"], with_nulls(table)) == ([1998], ["last"])


async def test_examples_can_be_switched_off_and_the_marks_go_with_them(describe):
    tables = await describe("CREATE TABLE t AS SELECT 'secret' a, NULL b", example_values=False)
    assert (examples(tables["t"]), with_nulls(tables["t"])) == ({"a": [], "b": []}, [])


async def test_500_tables_of_30_columns_are_described(describe):
    columns = ", ".join(f"{number} AS c{number}" for number in range(30))
    script = "".join(f"CREATE TABLE t{number} AS SELECT {columns};" for number in range(500))
    tables = await describe(f"BEGIN; {script} COMMIT;")
    assert len(tables) == 500
    assert tables["t499"].columns[29].examples == [29]


async def test_too_many_tables_are_refused_by_the_limits_name(describe):
    with pytest.raises(LimitExceeded, match=r"limits\.tables"):
        await describe("CREATE TABLE a (x); CREATE TABLE b (x);", tables=1)


async def test_callers_share_one_description_even_if_one_gives_up(open_sandbox, shop):
    sandbox = open_sandbox(shop, workers=1)
    quitter, *others = [asyncio.create_task(sandbox.schema("db")) for _ in range(8)]
    await sandbox.verify("db")
    quitter.cancel()
    schemas = [*await asyncio.gather(*others), await sandbox.schema("db")]
    assert all(schema is schemas[0] for schema in schemas)


async def test_the_version_changes_exactly_when_the_description_does(tmp_path, open_sandbox):
    path = create(tmp_path / "db.sqlite", "CREATE TABLE t (a)")
    sandbox = open_sandbox(path)
    first = await sandbox.schema("db")
    create(path, "CREATE INDEX by_a ON t (a)")
    assert (await sandbox.schema("db")).version == first.version
    create(path, "ALTER TABLE t ADD COLUMN b")
    changed = await sandbox.schema("db")
    assert changed.column_names() == {"t": ["a", "b"]}
    assert changed.version != first.version
