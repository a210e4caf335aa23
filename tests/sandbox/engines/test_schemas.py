from contextlib import closing

import pytest

from marsql_core.prompting.schema_text import quote
from marsql_sandbox.worker import catalogue
from tests.sandbox.databases import hints, outcome, rows
from tests.sandbox.engines.engines import (
    ALL,
    DUCK,
    MY,
    PG,
    SERVERS,
    STORING,
    TRINO,
    cases,
    connection_to,
    described,
    on,
    read,
)

NAMES = ["Order Details", "order", "年", "a.b", "3pt", "TABLE_A", "50%", "it's"]


def names(columns):
    return [column["name"] for column in columns]


async def test_tables_with_odd_names_are_described_and_queried(engine, open_sandbox):
    script = "".join(
        f'CREATE TABLE "{n}" ("{n}" int); INSERT INTO "{n}" VALUES (7);' for n in NAMES
    )
    sandbox = open_sandbox(engine.create(script)[1])
    schema = await sandbox.schema("db")
    kept = list(map(str.lower, NAMES)) if engine.dialect == "trino" else NAMES
    assert (schema.dialect, schema.column_names()) == (engine.dialect, {n: [n] for n in kept})
    for table in schema.tables:
        assert table.columns[0].examples == [7]
        name = quote(table.name, schema.dialect)
        assert await rows(sandbox, f"SELECT {name} FROM {name}") == [[7]]


def test_tables_and_views_carry_what_the_access_rules_need(engine):
    tables = described(engine.shop)
    assert sorted(tables) == ["n", "t", "v"]
    assert tables["t"]["home"] == {"postgresql": "public", "mysql": "shop", "trino": "shop"}.get(
        engine.dialect, "main"
    )
    assert (tables["v"]["kind"], names(tables["v"]["columns"])) == ("view", ["x"])
    assert "select" in tables["v"]["definition"].lower()
    assert [(c["nullable"], c["examples"]) for c in tables["t"]["columns"]][1:] == [
        (True, ["apple", "pear", "fig"])
    ]


@on(STORING)
def test_a_generated_column_carries_its_expression(engine):
    kind = "STORED" if engine.dialect == "postgresql" else "VIRTUAL"
    _, url = engine.create(f"CREATE TABLE g (pay int, b int GENERATED ALWAYS AS (pay * 2) {kind})")
    assert "pay" in described(url)["g"]["generated"]["b"]


@on(STORING)
def test_namespaces_and_composite_keys_are_told_apart(engine):
    across = "" if engine.dialect == "duckdb" else ", FOREIGN KEY (id) REFERENCES sales.orders (id)"
    _, url = engine.create(f"""
        CREATE SCHEMA sales; CREATE SCHEMA hr;
        CREATE TABLE sales.orders (id int PRIMARY KEY);
        CREATE TABLE hr.orders (a int, b int, PRIMARY KEY (b, a));
        CREATE TABLE hr.items (
            id int, p int, q int, FOREIGN KEY (q, p) REFERENCES hr.orders (B, A) {across}
        )
    """)
    tables = described(url, schemas=["sales", "hr"])
    assert sorted(tables) == ["hr.items", "hr.orders", "sales.orders"]
    assert (tables["hr.orders"]["namespace"], tables["hr.orders"]["primary_key"]) == (
        "hr",
        ["b", "a"],
    )
    composite = {"columns": ["q", "p"], "table": "hr.orders", "references": ["b", "a"]}
    crossing = {"columns": ["id"], "table": "sales.orders", "references": ["id"]}
    assert tables["hr.items"]["foreign_keys"] == [composite, crossing][: 2 if across else 1]
    assert described(url, schemas=["hr"])["hr.items"]["foreign_keys"] == [composite]


@on(PG + DUCK)
def test_a_dot_in_a_name_does_not_collide_with_a_namespace(engine):
    _, url = engine.create('CREATE SCHEMA a; CREATE TABLE a.b (i int); CREATE TABLE "a.b" (j int)')
    assert sorted(names(t["columns"]) for t in described(url).values()) == [["i"], ["j"]]


@cases(
    "script",
    (PG + DUCK + TRINO, "COMMENT ON TABLE c IS 'Cars'; COMMENT ON COLUMN c.i IS 'Née'"),
    (MY, "ALTER TABLE c COMMENT 'Cars', MODIFY i int COMMENT 'Née'"),
)
def test_comments_are_descriptions(engine, script):
    table = described(engine.create(f"CREATE TABLE c (i int); {script}")[1])["c"]
    assert (table["description"], table["columns"][0]["description"]) == ("Cars", "Née")


@cases(
    "script",
    (MY + DUCK, "CREATE TABLE gone (i int); CREATE VIEW b AS SELECT i FROM gone; DROP TABLE gone"),
    (PG, "CREATE MATERIALIZED VIEW b AS SELECT 1 i WITH NO DATA"),
)
def test_a_broken_view_is_left_out(engine, script):
    assert list(described(engine.create(f"CREATE TABLE a (i int); {script}")[1])) == ["a"]


@on(PG)
def test_partitions_fold_into_their_parent_and_heirs_name_theirs(engine):
    _, url = engine.create("""
        CREATE TYPE mood AS ENUM ('glad');
        CREATE TABLE p (i int) PARTITION BY LIST (i);
        CREATE TABLE p1 PARTITION OF p DEFAULT;
        INSERT INTO p VALUES (1);
        CREATE MATERIALIZED VIEW m AS SELECT ARRAY['glad'::mood] moods;
        CREATE TABLE old (i int); CREATE TABLE heir () INHERITS (old)
    """)
    tables = described(url)
    assert list(tables) == ["p", "m", "old", "heir"]
    assert [tables[name]["columns"][0]["examples"] for name in "pm"] == [[1], [["glad"]]]
    assert (tables["m"]["kind"], tables["heir"]["parents"]) == ("view", [["public", "old"]])


@cases(
    "script, enumerated",
    (
        PG,
        """CREATE TYPE phase AS ENUM ('new', 'it''s \\, é'); ALTER TYPE phase ADD VALUE 'a' BEFORE 'new';
        CREATE DOMAIN step AS phase; CREATE DOMAIN steps AS step[];
        CREATE TABLE e (i int, a phase, b phase[], c step, d steps)""",  # noqa: E501
        "abcd",
    ),
    (
        DUCK,
        """CREATE TYPE phase AS ENUM ('a', 'new', 'it''s \\, é');
        CREATE TABLE e (i STRUCT(p phase), a phase, b phase[])""",
        "ab",
    ),
    (MY, r"CREATE TABLE e (i int, a ENUM('a', 'new', 'it''s \\, é'))", "a"),
)
def test_an_enumerated_column_has_all_its_labels_in_order(engine, script, enumerated):
    columns = described(engine.create(script)[1])["e"]["columns"]
    labelled = {column["name"]: column["labels"] for column in columns if "labels" in column}
    assert labelled == {name: ["a", "new", "it's \\, é"] for name in enumerated}


@cases(
    "script, change",
    (
        PG,
        "CREATE TYPE phase AS ENUM ('new'); CREATE TABLE e (a phase)",
        "ALTER TYPE phase ADD VALUE 'paid'",
    ),
    (MY, "CREATE TABLE e (a SET('new'))", "ALTER TABLE e MODIFY a SET('new', 'paid')"),
)
async def test_a_new_label_is_noticed(engine, open_sandbox, script, change):
    name, url = engine.create(script)
    sandbox = open_sandbox(url)
    await sandbox.schema("db")
    engine.server.run(name, change)
    assert (await sandbox.schema("db")).tables[0].columns[0].labels == ["new", "paid"]


@on(MY)
async def test_a_hint_on_a_label_that_the_type_lacks_lists_those_that_it_has(engine, open_sandbox):
    sandbox = open_sandbox(engine.create("CREATE TABLE e (a ENUM('NEW', 'CXL'))")[1])
    [(_, message)] = await hints(sandbox, "SELECT a FROM e WHERE a = 'called off'")
    assert message.endswith("it can hold 'NEW', 'CXL'.")


def test_examples_are_short_and_distinct(engine):
    values = "(repeat('x', 65)), (''), (NULL), ('a'), ('a'), ('b'), ('c'), ('d')"
    _, url = engine.create(f"CREATE TABLE e (x text); INSERT INTO e VALUES {values}")
    assert described(url)["e"]["columns"][0]["examples"] == ["a", "b", "c"]


@on(STORING)
@pytest.mark.parametrize(("sampled", "marked"), [(True, ["late", "never"]), (False, [])])
async def test_a_column_is_marked_for_a_sampled_null_and_for_nothing_else(
    engine, open_sandbox, sampled, marked
):
    _, url = engine.create("""
        CREATE TABLE e (late int, never date, lengthy text, blank text, document json);
        INSERT INTO e VALUES (1, NULL, repeat('x', 65), '', 'null'), (2, NULL, 'a', 'a', '1'),
            (3, NULL, 'a', 'a', '1'), (4, NULL, 'a', 'a', '1'), (NULL, NULL, 'a', 'a', '1');
        CREATE TABLE rowless (i int)
    """)
    tables = (await open_sandbox(url, example_values=sampled).schema("db")).tables
    found = {table.name: [c.name for c in table.columns if c.has_nulls] for table in tables}
    assert found == {"e": marked, "rowless": []}


@cases("width", (PG, 1600), (MY, 1017), (DUCK, 150))  # the servers allow no more
def test_a_wide_table_has_examples_and_marks(engine, width, monkeypatch):
    monkeypatch.setattr(catalogue, "SAMPLING_A_TABLE_S", 5)
    nulls = {0, 99, 100, width - 1}
    declared = ", ".join(f"c{n} smallint" for n in range(width))
    values = ", ".join("NULL" if n in nulls else str(n) for n in range(width))
    _, url = engine.create(f"CREATE TABLE w ({declared}); INSERT INTO w VALUES ({values})")
    seen = [(c["has_nulls"], c["examples"]) for c in described(url)["w"]["columns"]]
    assert seen == [(True, []) if n in nulls else (False, [n]) for n in range(width)]


@cases("lock", (PG, "BEGIN; LOCK TABLE n"), (MY, "LOCK TABLES n WRITE"))
def test_a_locked_table_goes_without_examples(engine, lock):
    with closing(engine.server.connect("shop")) as writer:
        writer.cursor().execute(lock)
        tables = described(engine.shop)
    assert [bool(tables[name]["columns"][0]["examples"]) for name in "nt"] == [False, True]


@cases(
    "change",
    (ALL, "CREATE TABLE b (i int)"),
    (STORING, "ALTER TABLE a RENAME COLUMN j TO k"),
    (ALL, "CREATE OR REPLACE VIEW w AS SELECT i FROM a WHERE i > 0"),
    (PG + DUCK, "COMMENT ON COLUMN a.i IS 'new'"),
    (MY, "ALTER TABLE a MODIFY i int COMMENT 'new'"),
)
def test_the_revision_changes_with_the_schema(engine, change):
    name, url = engine.create("CREATE TABLE a (i int, j int); CREATE VIEW w AS SELECT i FROM a")

    def survey():
        with closing(connection_to(url)) as connection:
            return connection.survey()

    before = survey()
    assert (survey(), before.tables) == (before, 2)
    engine.server.run(name, change)
    assert survey().revision != before.revision


@on(SERVERS)
def test_a_restricted_account_is_shown_only_what_it_may_read(engine, unguarded):
    password = "PASSWORD" if engine.dialect == "postgresql" else "IDENTIFIED BY"
    name, _ = engine.create(f"""
        CREATE TABLE staff (id int PRIMARY KEY, name text, salary int);
        CREATE TABLE desks (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES staff (id));
        CREATE TABLE secrets (id int);
        CREATE USER reader {password} 'r3ad';
        GRANT SELECT (id, name) ON staff TO reader;
        GRANT SELECT ON desks TO reader
    """)
    url = engine.server.url(name, "reader", "r3ad")
    tables = described(url, for_rules=False)
    assert {name: names(table["columns"]) for name, table in tables.items()} == {
        "staff": ["id", "name"],
        "desks": ["id", "boss"],
    }
    assert (tables["desks"]["primary_key"], len(tables["desks"]["foreign_keys"])) == (["id"], 1)
    with closing(connection_to(url)) as reader:
        assert outcome(read(reader, "SELECT salary FROM staff")) == ("refused", "permission_denied")
        assert (reader.survey().can_write, unguarded.survey().can_write) == (False, True)
        engine.server.run(name, "GRANT UPDATE (name) ON staff TO reader")
        assert reader.survey().can_write


@on(STORING)
def test_500_tables_of_30_columns_are_described(engine):
    columns = ", ".join(f"c{n} int" for n in range(30))
    tables = "".join(f"CREATE TABLE t{n} ({columns});" for n in range(500))
    _, url = engine.create(f"BEGIN; {tables} COMMIT")
    assert [len(table["columns"]) for table in described(url).values()] == [30] * 500
