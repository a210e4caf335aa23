"""Access rules on each engine, with an account that could read everything."""

import asyncio
from types import SimpleNamespace

import pytest

import marsql
from marsql_core.contracts.errors import SettingsError
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox
from tests.sandbox.databases import create, outcome, run
from tests.scripted import explore, solution

CLINIC = """
CREATE TABLE vault (id INTEGER PRIMARY KEY, combination VARCHAR(20));
INSERT INTO vault VALUES (1, 'sesame');
CREATE TABLE people (id INTEGER PRIMARY KEY, taxcode VARCHAR(20), name VARCHAR(20));
CREATE INDEX by_taxcode ON people (taxcode);
INSERT INTO people VALUES (1, 'zq-111', 'Ann'), (2, 'zq-222', 'Bo');
CREATE TABLE visits (id INTEGER, person INTEGER, FOREIGN KEY (id) REFERENCES vault (id));
INSERT INTO visits VALUES (1, 2);
CREATE TABLE badges (id INTEGER, pincode INTEGER, doubled INTEGER GENERATED ALWAYS AS (pincode * 2) {stored});
INSERT INTO badges (id, pincode) VALUES (1, 4321);
CREATE VIEW roster AS SELECT p.name, count(*) AS n FROM people p JOIN visits v ON v.person = p.id GROUP BY p.name;
CREATE VIEW dossier AS SELECT * FROM people;
CREATE VIEW digest AS SELECT name FROM dossier;
"""  # noqa: E501
HIDE = ["Vault", "people.TAXCODE", "*.pincode"]
SECRETS = ["vault", "combination", "taxcode", "pincode", "doubled", "dossier", "digest"]
VALUES = ["sesame", "zq-", "4321", "8642"]
HOMES = {"sqlite": "main", "duckdb": "main", "postgresql": "public", "mysql": "clinic"}


@pytest.fixture(scope="module", params=list(HOMES))
def location(request, tmp_path_factory):
    dialect = request.param
    script = CLINIC.format(stored="STORED" if dialect == "postgresql" else "VIRTUAL")
    path = tmp_path_factory.mktemp("clinic") / f"clinic.{dialect}"
    if dialect == "sqlite":
        return dialect, str(create(path, script))
    if dialect == "duckdb":
        with pytest.importorskip("duckdb").connect(path) as connection:
            connection.execute(script)
        return dialect, str(path)
    return dialect, request.getfixturevalue(f"{dialect}_server").create("clinic", script)


@pytest.fixture(scope="module")
async def clinic(location):
    dialect, url = location
    sandbox = LocalSandbox({"db": DatabaseSettings(url=url, hide=HIDE)}, Limits())

    def queries(everywhere, **own):
        return [sql.replace("HOME", HOMES[dialect]) for sql in [*everywhere, *own.get(dialect, [])]]

    yield SimpleNamespace(sandbox=sandbox, dialect=dialect, queries=queries)
    await sandbox.aclose()


def leaks(text, sql=""):
    """The hidden names and values in a text, apart from those that the query gave."""
    return [word for word in SECRETS + VALUES if word in text.lower() and word not in sql.lower()]


async def outcomes(clinic, queries):
    results = {sql: await run(clinic.sandbox, sql) for sql in queries}
    assert {sql: r for sql, r in results.items() if leaks(r.model_dump_json(), sql)} == {}
    return {sql: outcome(result) for sql, result in results.items()}


async def test_the_schema_has_no_trace_of_what_is_hidden(clinic):
    schema = await clinic.sandbox.schema("db")
    assert schema.column_names() == {
        "people": ["id", "name"],
        "visits": ["id", "person"],
        "badges": ["id"],
        "roster": ["name", "n"],
    }
    assert leaks(schema.model_dump_json()) == []


async def test_a_star_and_its_like_see_only_the_visible_columns(clinic):
    queries = clinic.queries(
        [
            "SELECT * FROM people",
            "SELECT p.* FROM HOME.people p; -- done",
            "SELECT HOME.people.id, people.name FROM HOME . /* */ people",
            "SELECT * FROM (SELECT * FROM people) AS p",
            "SELECT * FROM people NATURAL JOIN (SELECT 1 AS id UNION SELECT 2) AS n",
            "WITH people AS (SELECT * FROM HOME.people) SELECT * FROM people",
            "WITH vault(a, b) AS (SELECT * FROM people) SELECT vault.a, b FROM vault",
            "SELECT p.* FROM (people p LEFT JOIN visits v ON v.person = p.id)",
        ],
        sqlite=["SELECT * FROM 'people'", "SELECT*FROM[PEOPLE]"],
        postgresql=[
            "SELECT p.* FROM people p, generate_series(1, 2) GROUP BY p.id",
            "SELECT id, max(g.name) FROM (SELECT id, name FROM people GROUP BY 1) g GROUP BY 1",
            "SELECT id, trim(Name) FROM people GROUP BY HOME.people.id ORDER BY count(*)",
            "SELECT p.id AS k, name FROM people p GROUP BY k",
            "SELECT id, name FROM people p GROUP BY (p.id)",
            "SELECT id, name FROM people p, visits v(a, b) GROUP BY (a, (p.id))",
            "SELECT * FROM people TABLESAMPLE SYSTEM (100)",
            "SELECT p.a, b FROM people p(a, b) TABLESAMPLE BERNOULLI (100) REPEATABLE (1) LIMIT 2",
            "SELECT p.a, b FROM people AS p(a, b)",
            "WITH people AS (SELECT * FROM people) SELECT * FROM people",
            "SELECT l.* FROM people p, LATERAL (SELECT p.*) l",
        ],
        mysql=["SELECT*FROM`people`"],
        duckdb=["FROM people", "SELECT COLUMNS('.*') FROM PEOPLE", "SELECT #1, #2 FROM people"],
    )
    found = {sql: sorted((await run(clinic.sandbox, sql)).rows) for sql in queries}
    assert found == dict.fromkeys(queries, [[1, "Ann"], [2, "Bo"]])  # noqa: RUF024


async def test_a_whole_row_has_only_the_visible_columns(clinic):
    if clinic.dialect in ("sqlite", "mysql"):
        assert not (await run(clinic.sandbox, "SELECT json_array(p.*) FROM people p")).ok
    whole = [
        "SELECT to_json(p) FROM people p WHERE id = 1",
        "SELECT row_to_json(people) FROM HOME.people WHERE id = 1",
        "SELECT (SELECT to_json(p) FROM visits) FROM people p WHERE id = 1",
        "WITH t AS (SELECT * FROM people) SELECT to_json(t) FROM t WHERE id = 1",
    ]
    queries = clinic.queries(
        [],
        postgresql=[
            *whole,
            "SELECT to_jsonb(p.*) FROM people p WHERE id = 1 GROUP BY id",
            "SELECT json_agg(p) -> 0 FROM ONLY people p WHERE id = 1",
            "SELECT p.to_json FROM people p TABLESAMPLE SYSTEM (100) WHERE id = 1",
            "SELECT to_json(j) FROM (people NATURAL JOIN badges) j",
        ],
        duckdb=[
            *whole,
            "SELECT p FROM people p WHERE id = 1",
            "FROM people p SELECT p.to_json() LIMIT 1",
        ],
    )
    found = {sql: (await run(clinic.sandbox, sql)).rows for sql in queries}
    assert found == {sql: [[{"id": 1, "name": "Ann"}]] for sql in queries}


async def test_ordinary_queries_run(clinic):
    queries = clinic.queries(
        [
            "SELECT * FROM roster",
            "SELECT name AS taxcode FROM people ORDER BY taxcode",
            "SELECT 'vault', CAST(id AS DECIMAL(5, 2)), rank() OVER (ORDER BY id) FROM people",
            "SELECT s.total FROM (SELECT count(*) AS total FROM people) s",
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) "
            "SELECT n.i FROM n JOIN people ON id = i",
            "VALUES (1), (2)",
        ],
        sqlite=["SELECT j.value, v.rowid FROM json_each('[1]') j, visits v"],
        postgresql=[
            "SELECT rank() OVER w FROM people GROUP BY id WINDOW w AS (ORDER BY name)",
            "SELECT s.y, s.z FROM (SELECT y::int, (z) FROM (SELECT 1 AS y, 2 AS z) a) s",
            "SELECT g, g.g, EXTRACT(YEAR FROM now()), g::text FROM generate_series(1, 2) g",
            'SELECT pg_catalog.lower(name), "left"(name, 1) FROM people',
            "SELECT u.x, e.key FROM unnest(ARRAY[1]) AS u(x), LATERAL json_each('{}') e",
            "SELECT id IS DISTINCT FROM 1, DATE '2020-01-01' + interval '1 day' FROM people",
        ],
        mysql=["SELECT 1 FROM dual", "SELECT trim(LEADING 'A' FROM name) FROM people"],
        duckdb=[
            "SELECT * EXCLUDE (id) FROM people, range(2), unnest([1])",
            "SELECT isoyear(DATE '2020-01-01')",
        ],
    )
    assert await outcomes(clinic, queries) == dict.fromkeys(queries, ("ok", None))


async def test_every_route_to_what_is_hidden_is_refused(clinic):
    queries = clinic.queries(
        [
            "SELECT * FROM vault",
            "SELECT 1 FROM visits, HOME.vault",
            "SELECT name FROM digest",
            "SELECT doubled FROM badges",
            "SELECT p.taxcode FROM people p",
            "SELECT id FROM people WHERE TaxCode LIKE 'z%'",
            "SELECT id FROM people ORDER BY taxcode",
            "SELECT 1 FROM people a JOIN people b USING (taxcode)",
            "SELECT (SELECT max(taxcode) FROM visits) FROM people",
            "SELECT 1 UNION SELECT id FROM vault",
            "SELECT * FROM (WITH vault AS (SELECT 1) SELECT * FROM vault) a, vault",
            "WITH vault AS (SELECT 1) SELECT * FROM HOME.vault",
            "SELECT own_function(id) FROM people",
            "SELECT * FROM information_schema.columns",
            "EXPLAIN SELECT id FROM people",
        ],
        sqlite=[
            'SELECT "taxcode" FROM people',
            'SELECT "taxcode" FROM (SELECT * FROM people)',
            'WITH p AS (SELECT * FROM people) SELECT "taxcode" FROM p',
            "SELECT rowid FROM people",
            "SELECT (1, 'a') IN vault",
            "SELECT * FROM 'vault'",
            "SELECT * FROM sqlite_master",
            "SELECT * FROM visits, pragma_table_info('people')",
            "PRAGMA table_info(people)",
        ],
        postgresql=[
            "WITH vault AS (SELECT * FROM vault) SELECT * FROM vault",
            "SELECT to_json(v) FROM vault v",
            "SELECT ctid FROM people",
            "SELECT 1 FROM people TABLESAMPLE SYSTEM ((SELECT id FROM vault))",
            "TABLE people",
            "SELECT * FROM (TABLE people) p",
            "SELECT * FROM pg_stats",
            "SELECT (NULL::people).*",
            """SELECT to_json('{"(1,a,b)"}'::_people)""",
            "SELECT g::regclass FROM generate_series(16384, 16500) g",
            "SELECT (16400::oid).pg_get_viewdef",
            "SELECT public.lower(name) FROM people",
            "SHOW search_path",
        ],
        mysql=[
            "SELECT _rowid FROM people",
            "SELECT * FROM mysql.innodb_table_stats",
            "SELECT 1 FROM visits STRAIGHT_JOIN vault",
            "SHOW COLUMNS FROM people",
            "DESCRIBE people",
            "SELECT @@datadir",
        ],
        duckdb=[
            "SELECT v FROM vault v",
            "SELECT rowid FROM people",
            "SELECT (FROM vault)",
            "PIVOT vault ON id",
            "SELECT * FROM duckdb_columns()",
            "SELECT * FROM duckdb_tables",
            "SELECT * FROM (DESCRIBE people)",
            "SUMMARIZE people",
            "SELECT name.own_macro() FROM people",
            "WITH RECURSIVE vault AS (FROM vault UNION SELECT 1, 'a') FROM vault",
        ],
    )
    assert await outcomes(clinic, queries) == dict.fromkeys(queries, ("refused", "access_denied"))


async def test_a_near_miss_is_a_mistake_and_suggests_nothing_hidden(clinic):
    expected = {
        "SELECT nmae FROM people": "unknown_column",
        "SELECT taxcod FROM people": "unknown_column",
        "SELECT p.taxcod FROM people p": "unknown_column",
        "SELECT taxcode FROM (SELECT * FROM people) p": "unknown_column",
        "SELECT * FROM vaul": "unknown_table",
        "SELECT * FROM HOME.dossie": "unknown_table",
    }
    found = await outcomes(clinic, clinic.queries(expected))
    assert list(found.values()) == [("error", code) for code in expected.values()]


async def test_routes_that_look_like_mistakes_fail_too(clinic):
    queries = clinic.queries(
        ["SELECT taxcode AS taxcode FROM people", "SELECT c FROM people AS p(a, b, c)"],
        postgresql=[
            "SELECT g.pg_get_viewdef, 1 AS pg_get_viewdef FROM generate_series(1, 2) g",
            "SELECT to_json(people '(1,a,b)')",
            "SELECT 1 AS taxcode FROM people TABLESAMPLE SYSTEM (length(taxcode))",
        ],
        mysql=[
            "SELECT DEFAULT(taxcode) FROM people",
            "SELECT id FROM people WHERE MATCH (taxcode) AGAINST ('zq' IN BOOLEAN MODE)",
        ],
        duckdb=[
            "SELECT COLUMNS('tax.*') FROM people",
            "SELECT #3 FROM people",
            "SELECT taxcode.upper() FROM people",
            "SELECT p['taxcode'] FROM people p",
        ],
    )
    assert "ok" not in [status for status, _ in (await outcomes(clinic, queries)).values()]


async def test_result_columns_keep_their_names(clinic):
    computed = "(SELECT max(name) FROM people)"
    result = await run(clinic.sandbox, f"SELECT *, {computed}, {computed} AS last FROM people")
    heading = "max" if clinic.dialect == "postgresql" else computed
    assert [column.name for column in result.columns] == ["id", "name", heading, "last"]


async def test_a_plan_is_refused_since_it_names_indexes(clinic):
    result = await run(clinic.sandbox, "SELECT count(*) FROM people", explain=True)
    assert outcome(result) == ("refused", "access_denied")


async def test_a_write_is_still_refused_as_one(clinic):
    queries = ["DELETE FROM visits", "WITH a AS (SELECT 1) DELETE FROM visits"]
    assert await outcomes(clinic, queries) == dict.fromkeys(queries, ("refused", "not_read_only"))


async def test_nothing_hidden_reaches_a_prompt_or_an_answer(location, cast):
    looks = ["SELECT * FROM people", "SELECT taxcod FROM people", "SELECT * FROM vaul"]
    cast.stage([*map(explore, looks), solution("SELECT * FROM people, badges")])
    settings = {"databases.db.url": location[1], "databases.db.hide": HIDE}

    def ask():
        with marsql.connect("db", settings=settings, engine_url=cast.url, trajectories=1) as db:
            return db.ask("Who is there?")

    answer = await asyncio.to_thread(ask)
    assert sorted(answer.result.rows) == [[1, "Ann", 1], [2, "Bo", 1]]
    assert "Ann" in str(cast.calls)
    assert (
        leaks(str([messages for messages, _ in cast.calls]) + answer.result.model_dump_json()) == []
    )


async def test_a_mistyped_rule_stops_every_query(shop):
    sandbox = LocalSandbox({"db": DatabaseSettings(url=str(shop), hide=["t.y"])}, Limits())
    try:
        with pytest.raises(SettingsError, match=r"t\.y"):
            await run(sandbox, "SELECT x FROM t")
    finally:
        await sandbox.aclose()
