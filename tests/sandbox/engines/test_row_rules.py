"""With row rules, tenant 7 learns nothing of tenant 8, on any engine."""

import os
from collections import Counter
from contextlib import aclosing

import pytest

from marsql_core.contracts.errors import LimitExceeded, SettingsError
from marsql_core.contracts.users import User
from marsql_core.contracts.values import ExampleRequest
from tests.sandbox.databases import find, hints, outcome, query, rows, run, sandbox_of
from tests.sandbox.engines.engines import ALL, DUCK, LITE, MY, PG, TRINO, cases, on
from tests.sandbox.engines.tenants import MARKER, RULES, Queries, script

EVERY = ALL + LITE
GENERATED = int(os.environ.get("TENANT_QUERIES", "100"))
VIEWS = """
    CREATE VIEW big AS SELECT * FROM orders WHERE total > 0;
    CREATE VIEW bigger AS SELECT note FROM big;
    CREATE VIEW ruled AS SELECT tenant_id, note FROM orders;
    CREATE VIEW plan_names AS SELECT name FROM plans
"""
DENIED = ("refused", "access_denied")


def user(**attributes):
    return User(id="ann", attributes=attributes)


SEVEN, EIGHT = user(tenant=7), user(tenant=8)


@pytest.fixture(scope="module")
async def _opened():
    opened = {}
    yield opened
    for *_, sandbox in opened.values():
        await sandbox.aclose()


@pytest.fixture
def saas(engine, _opened):
    """Its name, its URL, and a sandbox that has the rules."""
    if engine.dialect not in _opened:
        name, url = engine.create(script(7, 8) + VIEWS)
        rules = RULES | {"ruled": "tenant_id = :tenant"}
        _opened[engine.dialect] = name, url, sandbox_of(url, rows=rules)
    return _opened[engine.dialect]


@pytest.fixture
def sandbox(saas):
    return saas[2]


@on(EVERY)
async def test_a_tenants_result_is_that_of_a_copy_with_only_its_rows(engine, saas):
    name, _, sandbox = saas
    copy_name, url = engine.create(script(7))
    namespace = {"postgresql": "public", "mysql": name, "trino": name}.get(engine.dialect, "main")
    generated, compared, with_rows = GENERATED // (5 if engine.dialect == "trino" else 1), 0, 0
    async with aclosing(sandbox_of(url)) as copy:
        for seed in range(generated):
            sql = Queries(seed, engine.dialect, namespace).query()
            own = sql.replace(name, copy_name)
            if (expected := await run(copy, own, max_rows=50_000)).ok:
                found = await run(sandbox, sql, max_rows=50_000, user=SEVEN)
                assert found.ok, (seed, sql, found.error)
                assert Counter(map(tuple, found.rows)) == Counter(map(tuple, expected.rows)), sql
                compared, with_rows = compared + 1, with_rows + bool(found.rows)
    assert compared > 0.9 * generated
    assert with_rows > 0.33 * generated


@cases(
    "test",
    (PG + DUCK + TRINO, "CAST(note AS INT) > 0"),
    (ALL, "100 / (total - 99) < 1"),
    (MY, "note + 0 > 0"),
    (MY, "CASE WHEN total = 99 THEN exp(total * 10) ELSE 1 END > 0"),
    (LITE, "json_extract(note, '$') > 0"),
    (LITE, "total >= 0 AND abs(CASE total WHEN 99 THEN -9223372036854775808 ELSE 1 END) > 0"),
    (PG, rf"note NOT LIKE '{MARKER[:-1]}_\'"),
)
async def test_no_error_or_warning_depends_on_another_tenants_rows(
    engine, saas, open_sandbox, test
):
    name, url, _ = saas
    if engine.dialect == "postgresql":
        engine.server.run(name, "ANALYZE")
    sql = f"SELECT count(*) FROM orders WHERE {test}"
    # Costly rules, which a planner likes to try last.
    for rule in (
        "(SELECT max(tenant_id) FROM customers c WHERE c.id = orders.id) = :tenant",
        "id IN (SELECT id FROM customers WHERE tenant_id = :tenant)",
    ):
        result = await run(open_sandbox(url, rows={"orders": rule}), sql, user=SEVEN)
        assert (result.error, result.warnings, result.rows) == (None, [], [[12]])


@on(EVERY)
async def test_a_view_of_a_ruled_table_needs_a_rule_of_its_own(sandbox):
    for view in "big", "bigger":
        assert outcome(await run(sandbox, f"SELECT * FROM {view}", user=SEVEN)) == DENIED
    assert await rows(sandbox, "SELECT DISTINCT tenant_id FROM ruled", user=SEVEN) == [[7]]
    assert await rows(sandbox, "SELECT count(*) FROM plan_names") == [[2]]
    schema = await sandbox.schema("db")
    assert {table.name: table.filtered for table in schema.tables} == {
        "plans": False,
        "plan_names": False,
        **dict.fromkeys([*RULES, "ruled"], True),
    }
    assert schema.row_attributes == ["tenant"]


@cases(
    "more, sql",
    (PG, "CREATE TABLE old () INHERITS (orders)", "SELECT * FROM old"),
    (PG, "CREATE TABLE base (note varchar(40)); ALTER TABLE orders INHERIT base", "TABLE base"),
    (PG, "CREATE TABLE base (id integer); ALTER TABLE orders INHERIT base", "SELECT * FROM base"),
    (PG, "CREATE MATERIALIZED VIEW kept AS SELECT * FROM orders", "SELECT * FROM kept"),
    (PG, "SELECT 1", "SELECT * FROM orders TABLESAMPLE SYSTEM (100)"),
    (PG, "SELECT 1", "SELECT ctid FROM orders"),
    (PG, "ANALYZE", "SELECT most_common_vals FROM pg_stats"),
    (
        PG,
        "CREATE FUNCTION notes() RETURNS SETOF text LANGUAGE sql AS 'SELECT note FROM orders'",
        "SELECT notes()",
    ),
    (DUCK, "CREATE MACRO notes() AS TABLE SELECT note FROM orders", "FROM notes()"),
    (DUCK, "SELECT 1", "SELECT stats(note) FROM orders"),
    (DUCK + LITE, "SELECT 1", "SELECT rowid FROM orders"),
    (MY, "SELECT 1", "SELECT table_rows FROM information_schema.tables"),
    (
        LITE,
        "CREATE VIRTUAL TABLE search USING fts5(note); INSERT INTO search SELECT note FROM orders",
        "SELECT * FROM search",
    ),
    (EVERY, "SELECT 1", "EXPLAIN SELECT * FROM orders"),
)
async def test_another_way_to_the_rows_is_refused(engine, open_sandbox, more, sql):
    sandbox = open_sandbox(engine.create(script(7, 8) + more)[1], rows=RULES)
    assert outcome(await run(sandbox, sql, user=SEVEN)) == DENIED
    assert await rows(sandbox, "SELECT count(*) FROM orders", user=SEVEN) == [[12]]


@on(PG)
async def test_a_partition_is_read_only_through_its_parent(engine, open_sandbox):
    _, url = engine.create("""
        CREATE TABLE events (tenant_id int, note text) PARTITION BY LIST (tenant_id);
        CREATE TABLE events_all PARTITION OF events DEFAULT;
        CREATE VIEW direct AS SELECT * FROM events_all;
        INSERT INTO events VALUES (7, 'mine'), (8, 'theirs')""")
    sandbox = open_sandbox(url, rows={"events": "tenant_id = :tenant::int"})
    assert await rows(sandbox, "SELECT note FROM events", user=SEVEN) == [["mine"]]
    for table in "events_all", "direct":
        assert not (await run(sandbox, f"SELECT note FROM {table}", user=SEVEN)).ok


@on(PG)
async def test_grouping_by_a_key_still_gives_its_other_columns(sandbox):
    sql = "SELECT c.name, count(*) FROM ONLY customers c WHERE id = 2 GROUP BY c.id"
    assert await rows(sandbox, sql, user=SEVEN) == [["Oslo Mills 2", 1]]


@on(EVERY)
async def test_what_is_known_of_the_data_is_the_tenants_own(sandbox):
    assert "Oslo" not in (shared := (await sandbox.schema("db")).model_dump_json())
    assert MARKER not in shared
    assert "Team" in shared
    text = f"Orders of oslo mills 4 and {MARKER} traders 3 on the team plan"
    for who, own, foreign in (
        (SEVEN, "Oslo Mills 4", MARKER),
        (EIGHT, f"{MARKER} Traders 3", "Oslo"),
    ):
        found = [each.value for each in (await find(sandbox, text, user=who)).values]
        assert {own, "Team"} <= set(found)
        assert foreign not in str(found)
        request = ExampleRequest(database="db", tables=["customers", "plans"], user=who)
        [customers] = (await sandbox.examples(request)).tables
        assert [name.split()[0] for name in customers.columns[2].examples] == [own.split()[0]] * 3
    assert {each.value for each in (await find(sandbox, text)).values} == {"Team"}


@on(EVERY)
async def test_a_hint_offers_only_the_tenants_own_values(sandbox):
    sql = "SELECT id FROM customers WHERE name = 'Zanzibaar Traders 3'"
    assert MARKER in str(await hints(sandbox, sql, user=EIGHT))
    assert [code for code, _ in await hints(sandbox, sql, user=SEVEN)] == ["no_such_value"]
    assert MARKER not in str(await hints(sandbox, sql, user=SEVEN))


@on(LITE)
async def test_what_was_learned_from_anyones_rows_is_left_out(saas, open_sandbox, tmp_path):
    (file := tmp_path / "knowledge.toml").write_text(f"""
        [tables.orders]
        draft = "As for {MARKER}"
        [tables.orders.columns.note]
        description = "Free text"
        labels = ["{MARKER}"]
        keys = ["{MARKER}"]
        profile = "up to {MARKER}"
    """)
    schema = await open_sandbox(saas[1], rows=RULES, knowledge=file).schema("db")
    assert "Free text" in schema.model_dump_json()
    assert MARKER not in schema.model_dump_json()


@on(LITE)
async def test_cached_and_merged_results_are_a_tenants_own(saas, open_sandbox):
    sandbox = open_sandbox(saas[1], rows=RULES, unchanging=True)
    sql, users = "SELECT DISTINCT tenant_id FROM orders", [SEVEN, EIGHT, SEVEN, EIGHT]
    for _ in range(2):
        batch = await sandbox.execute_batch([query(sql, user=u, question_id="q") for u in users])
        assert [result.rows for result in batch] == [[[7]], [[8]], [[7]], [[8]]]


@on(EVERY)
async def test_without_its_attribute_a_ruled_table_is_refused_and_others_are_not(sandbox):
    for who in None, user(), user(tenant=None), user(other=7):
        refused = await run(sandbox, "SELECT count(*) FROM orders", user=who)
        assert outcome(refused) == ("refused", "missing_attribute")
        assert await rows(sandbox, "SELECT count(*) FROM plans", user=who) == [[2]]


@on(EVERY)
async def test_an_attribute_for_a_number_must_be_one(sandbox):
    sql = "SELECT count(*) FROM orders"
    for tenant in "7 OR 1=1", "7abc", "", [7, 8], "7\n":
        refused = await run(sandbox, sql, user=user(tenant=tenant))
        assert outcome(refused) == ("refused", "invalid_attribute")
    for tenant, count in ("7", 12), (7.0, 12), (-7, 0), (7.4, 0):
        assert await rows(sandbox, sql, user=user(TENANT=tenant)) == [[count]]


@on(EVERY)
async def test_an_attribute_for_a_text_stays_a_value(engine, open_sandbox):
    odd = "o'x\\"
    stored = odd.replace("'", "''").replace("\\", "\\" * (1 + (engine.dialect == "mysql")))
    _, url = engine.create(f"""
        CREATE TABLE t (code varchar(20)); CREATE TABLE u (code varchar(20));
        INSERT INTO t VALUES ('{stored}'), ('other'), ('5'), (':code');
        INSERT INTO u SELECT * FROM t""")
    rules = {"T": "code=:code AND code <> ':code'", "u": "code IN :code OR lower(code) IN (:code)"}
    sandbox = open_sandbox(url, rows=rules)
    for table in "t", "u":
        for code, found in (odd, [[odd]]), ("' OR ''='", []), (0, []), (5, [["5"]]), ("%s", []):
            assert await rows(sandbox, f"SELECT * FROM {table}", user=user(code=code)) == found
    sql = "SELECT count(*) FROM u"
    assert await rows(sandbox, sql, user=user(code=[odd, 5, "none"])) == [[2]]
    assert await rows(sandbox, sql, user=user(code=[])) == [[0]]


@on(EVERY)
async def test_a_rule_can_use_a_hidden_column_and_rules_add_up(saas, open_sandbox):
    rules = {"orders": "tenant_id = :tenant", "ORDERS": "total > 30"}
    sandbox = open_sandbox(saas[1], rows=rules, hide=["orders.tenant_id"])
    result = await run(sandbox, "SELECT * FROM orders", user=SEVEN)
    assert [row[0] for row in result.rows] == [4, 14, 24]
    assert "tenant_id" not in [column.name for column in result.columns]


@cases(
    "rules, cause",
    (EVERY, {"ordres": "tenant_id = :tenant"}, "no table matches 'ordres'"),
    (EVERY, {"orders": "tenant = :tenant"}, "the rule for 'orders' fails: .*tenant"),
    (LITE, {"orders": '"tenant" = :tenant'}, "no such column: tenant"),
    (LITE, {"orders": "id IN (SELECT id FROM gone)"}, "gone"),
    (LITE, {"orders": "id = 1) OR (1 = 1"}, "one condition"),
    (LITE, {"orders": " "}, "one condition"),
)
async def test_a_faulty_rule_stops_the_start(saas, open_sandbox, rules, cause):
    with pytest.raises(SettingsError, match=f"databases.db.rows: .*{cause}"):
        await open_sandbox(saas[1], rows=rules).verify_at_start()


@on(LITE)
@pytest.mark.parametrize(
    ("attributes", "limit"),
    [
        ({f"a{n}": n for n in range(33)}, "attributes"),
        ({"tenant": list(range(1001))}, "attribute_values"),
        ({"tenant": "x" * 2**16}, "attribute_bytes"),
    ],
)
async def test_attributes_past_a_limit_are_refused(sandbox, attributes, limit):
    with pytest.raises(LimitExceeded, match=rf"limits\.{limit}\)"):
        await run(sandbox, "SELECT 1", user=user(**attributes))


@on(PG)
async def test_the_servers_own_row_security_sees_the_attributes(engine, open_sandbox):
    name, _ = engine.create(f"""{script(7, 8)}
        CREATE ROLE tenants_reader LOGIN PASSWORD 'reader-pass';
        GRANT SELECT ON orders, customers TO tenants_reader;
        ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON orders
            USING (tenant_id = nullif(current_setting('marsql.tenant', true), '')::int);
        ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON customers
            USING (name = ANY (nullif(current_setting('marsql.user', true), '')::text[]))""")
    url = engine.server.url(name, "tenants_reader", "reader-pass")
    sandbox, sql = open_sandbox(url, max_connections=1), "SELECT DISTINCT tenant_id FROM orders"
    assert await rows(sandbox, sql, user=SEVEN) == [[7]]
    assert await rows(sandbox, sql) == []
    named = user(user=['o\'x\\", "Oslo Mills 4', "Oslo Mills 2", "100%"])
    assert await rows(sandbox, "SELECT id FROM customers", user=named) == [[2]]


@cases(
    "change",
    (EVERY, "DROP VIEW plan_names; CREATE VIEW plan_names AS SELECT note AS name FROM orders"),
    (EVERY, "DROP TABLE plans; CREATE VIEW plans AS SELECT note AS name FROM orders"),
    (PG, "CREATE OR REPLACE VIEW plan_names AS SELECT note AS name FROM orders"),
    (PG, "ALTER TABLE customers INHERIT plans"),
)
async def test_the_next_query_sees_a_change_that_would_show_ruled_rows(
    engine, open_sandbox, change
):
    name, url = engine.create(script(7, 8) + VIEWS)
    sandbox, sql = open_sandbox(url, rows=RULES), "SELECT count(name) FROM plan_names"
    for _ in range(2):
        assert await rows(sandbox, sql, user=SEVEN) == [[2]]
    cascading = change.replace("TABLE plans;", "TABLE plans CASCADE;")
    if engine.dialect == "postgresql" and cascading != change:
        change = f"{cascading}; CREATE VIEW plan_names AS SELECT name FROM plans"
    engine.server.run(name, change)
    assert outcome(await run(sandbox, sql, user=SEVEN)) == DENIED


@on(EVERY)
@pytest.mark.parametrize(
    "test", [":level >= 3", "id * 0 + 3 < :level", "(:level) NOT BETWEEN 0 AND 2"]
)
async def test_an_attribute_that_is_compared_with_a_number_is_one(saas, open_sandbox, test):
    sandbox = open_sandbox(saas[1], rows={"orders": f"tenant_id = :tenant OR {test}"})
    for level, seen in (1, 12), ("1", 12), ("10", 24):
        asker = user(tenant=7, level=level)
        assert await rows(sandbox, "SELECT count(*) FROM orders", user=asker) == [[seen]]


@on(LITE)
async def test_sqlite_is_never_left_to_compare_a_text_with_a_number(saas, open_sandbox):
    for rule in "coalesce(total, 0) < :most", "NOT (coalesce(total, 0) = :most)":
        with pytest.raises(SettingsError, match=r"CAST\(:most AS INTEGER\)"):
            await open_sandbox(saas[1], rows={"orders": rule}).verify("db")
    sandbox = open_sandbox(saas[1], rows={"orders": "NOT :limited"})
    results = [
        await run(sandbox, "SELECT 1 FROM orders", user=user(limited=v)) for v in (True, "true")
    ]
    assert [(outcome(each), each.rows) for each in results] == [
        (("ok", None), []),
        (("refused", "invalid_attribute"), []),
    ]
