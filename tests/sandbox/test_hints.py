"""Hints and found values, on all four engines, under access rules."""

import asyncio
from contextlib import aclosing

import pytest

from marsql_sandbox.hints import finder, literals
from marsql_sandbox.pool import Pool
from marsql_sandbox.values import index
from marsql_sandbox.worker.hints import jobs
from tests.sandbox.databases import create, find, hints, query, run, sandbox_of, values

LIBRARY = r"""
CREATE TABLE authors (id INTEGER PRIMARY KEY, name VARCHAR(40), country VARCHAR(20), alias VARCHAR(20));
INSERT INTO authors VALUES (1, 'Ernest Hemingway', 'USA', 'Papa'), (2, 'Flann O''Brien', 'Éire', 'Myles');
CREATE TABLE books (id INTEGER PRIMARY KEY, author_id INTEGER, title VARCHAR(40), "Shelf Mark" VARCHAR(9),
    FOREIGN KEY (author_id) REFERENCES authors (id));
INSERT INTO books VALUES (1, 1, 'Fiesta', 'F1'), (2, 2, 'The Hard\Life', 'F2');
CREATE TABLE payroll (payee VARCHAR(20));
INSERT INTO payroll VALUES ('Gertrude');
CREATE VIEW aliases AS SELECT alias AS known_as FROM authors;
"""  # noqa: E501
HIDE = ["payroll", "authors.alias"]
everywhere = pytest.mark.parametrize(
    "library", ["sqlite", "postgresql", "mysql", "duckdb"], indirect=True
)


@pytest.fixture(autouse=True)
def _retries(monkeypatch):
    """So that a busy machine gives the same hints."""
    for module, name in ((finder, "HINTS_S"), (finder, "PROBE_S"), (literals, "INDEX_WAIT_S")):
        monkeypatch.setattr(module, name, 60)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return create(tmp_path_factory.mktemp("library") / "library.sqlite", LIBRARY)


@pytest.fixture(scope="module")
async def plain(path):
    """On SQLite, with nothing hidden."""
    async with aclosing(sandbox_of(path)) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
async def bare(path):
    """On SQLite, without what the others hide."""
    script = LIBRARY + "DROP VIEW aliases; DROP TABLE payroll; ALTER TABLE authors DROP alias"
    async with aclosing(sandbox_of(create(path.with_stem("bare"), script))) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def location(request, path):
    def locate(dialect):
        if dialect == "sqlite":
            return path
        if dialect == "duckdb":
            with pytest.importorskip("duckdb").connect(path.with_suffix(".duckdb")) as connection:
                connection.execute(LIBRARY)
            return path.with_suffix(".duckdb")
        script = LIBRARY.replace('"', "`").replace("\\", "\\\\") if dialect == "mysql" else LIBRARY
        return request.getfixturevalue(f"{dialect}_server").create("library", script)

    return locate


@pytest.fixture(scope="module")
async def library(request, location):
    async with aclosing(sandbox_of(location(request.param), hide=HIDE, unchanging=True)) as sandbox:
        yield sandbox


@everywhere
async def test_visible_values_are_found_and_hidden_ones_are_not(library):
    found = await find(library, "Hemmingway of eire, Papa, Myles and Gertrude")
    assert [(each.table, each.column, each.value) for each in found.values] == [
        ("authors", "country", "Éire"),
        ("authors", "name", "Ernest Hemingway"),
    ]


@everywhere
async def test_each_kind_of_mistake_gets_its_hint(library):
    expected = {
        "SELECT * FROM author": "There is no table author; the nearest is authors.",
        "SELECT titel FROM books": "There is no column titel in books; the nearest is title.",
        "SELECT b.country FROM books b": "There is no column country in books; it is in authors, "
        "so add JOIN authors ON b.author_id = authors.id.",
        "SELECT id FROM books b JOIN authors a ON a.id = author_id": "Column id is in books and "
        "authors: write b.id or a.id.",
        "SELECT * FROM authors WHERE name = 'O''Brien'": "No row of authors has name = 'O''Brien'; "
        "some have name = 'Flann O''Brien'.",
        "SELECT count(*) FROM books WHERE title IN ('usa')": "No row of books has title = 'usa'; "
        "rows of authors have country = 'USA'.",
        "SELECT max(id) FROM books WHERE title LIKE 'Feista%'": "No row of books has title LIKE "
        "'Feista%'; some have title = 'Fiesta'.",
    }
    given = {sql: [text for _, text in await hints(library, sql)] for sql in expected}
    assert given == {sql: [text] for sql, text in expected.items()}


@everywhere
async def test_what_a_hint_says_to_write_runs_as_it_is_written(library):
    [(_, column)] = await hints(library, "SELECT shelf_mark FROM books")
    [(_, value)] = await hints(library, "SELECT 1 FROM books WHERE title = 'hard life'")
    column, value = column.partition("nearest is ")[2][:-1], value.partition("some have ")[2][:-1]
    assert (await run(library, f"SELECT {column} FROM books WHERE {value}")).rows == [["F2"]]


@everywhere
async def test_what_is_hidden_is_hinted_at_as_if_it_were_not_there(library, bare):
    for sql in [
        "SELECT alias FROM authors",
        "SELECT a.alais FROM authors a",
        "SELECT payee FROM authors",
        "SELECT * FROM payroll",
        "SELECT * FROM aliases",
        "SELECT 1 FROM authors WHERE name IN ('Papa', 'gertrude')",
    ]:
        assert await hints(library, sql) == await hints(bare, sql) != []


async def test_a_servers_index_is_renewed_by_age(postgresql_server, open_sandbox, monkeypatch):
    monkeypatch.setattr(index, "REST_PER_SECOND_BUILT", 0)
    script = "CREATE TYPE mood AS ENUM ('calm', 'stormy'); CREATE TABLE t AS SELECT 'calm'::mood x"
    url = postgresql_server.create("moods", script)
    sandbox = open_sandbox(url, index_age_s=1e-9, index_rest_s=1e-9)
    assert await values(sandbox, "Calm or Stormy") == ["calm"]
    postgresql_server.run("moods", "UPDATE t SET x = 'stormy'")
    async with asyncio.timeout(30):
        while (found := await values(sandbox, "Calm or Stormy")) == ["calm"]:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert found == ["stormy"]


@pytest.mark.parametrize(
    ("sql", "code", "ending"),
    [
        ("SELECT * FROM country", "table_is_column", "that is a column of authors."),
        ("SELECT * FROM zzz", "known_tables", "authors, books, payroll and aliases."),
        ("SELECT b.name FROM books b, authors a", "column_elsewhere", "so write a.name."),
        ("SELECT author_name FROM authors", "similar_column", "the nearest is name."),
        ("SELECT `titel` FROM books", "similar_column", "the nearest is title."),
        ("SELECT * FROM (SELECT titel FROM books)", "similar_column", "the nearest is title."),
        ("WITH c AS (SELECT 1 AS total) SELECT totl FROM c", "similar_column", "is total."),
        ("SELECT zzz AS zzz FROM payroll", "known_columns", "the columns there are payee."),
        ("SELECT books.title FROM books b", "unknown_alias", "write b.title."),
        ("SELECT authors.id FROM books", "unknown_alias", "ON books.author_id = authors.id."),
        ("SELECT 1 FROM books WHERE title = Fiesta", "unquoted_text", "write 'Fiesta'."),
        ('SELECT 1 FROM books WHERE title = "fiesta"', "similar_value", "title = 'Fiesta'."),
        ("SELECT 1 FROM authors WHERE 'Papa' = name", "value_elsewhere", "have alias = 'Papa'."),
        ("SELECT 1 FROM authors WHERE country = 'x''; --'", "no_such_value", "'USA', 'Éire'."),
    ],
)
async def test_a_hint_says_what_to_write(plain, sql, code, ending):
    [(given, message)] = await hints(plain, sql)
    assert (given, message[-len(ending) :]) == (code, ending)


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT rowid, "some text", zzz FROM books',
        "SELECT id + 1 AS n, zzz FROM books ORDER BY n",
        "SELECT id, zzz FROM books JOIN authors USING (id)",
        "SELECT zzz FROM books WHERE EXISTS (SELECT 1 FROM payroll WHERE payee = title)",
        "SELECT (SELECT value FROM json_each('[1]')), zzz FROM books",
        "SELECT (SELECT sql FROM sqlite_master), zzz FROM books",
    ],
)
async def test_names_that_the_engine_knows_are_not_blamed_for_another(plain, sql):
    [(_, message)] = await hints(plain, sql)
    assert message.startswith("There is no column zzz ")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM books WHERE title = 'Fiesta' AND id = 2",
        "SELECT 1 FROM books WHERE title = 'Fiesta' OR title = 'absent'",
        "SELECT 0 FROM books WHERE id = 1 OR title = 'absent'",
        "SELECT 1 FROM books WHERE id = 9 AND title NOT IN ('a') AND title NOT LIKE 'b'",
        "SELECT 1 FROM (SELECT upper(title) AS title FROM books) WHERE title = 'FIESTA' LIMIT 0",
        "SELECT 1 FROM books WHERE title = 'fiesta' COLLATE NOCASE AND id = 2",
        "SELECT titel FROM books WHERE",
    ],
)
async def test_there_is_no_hint_where_no_text_is_to_blame(plain, sql):
    assert await hints(plain, sql) == []


async def test_hints_are_few_and_go_to_those_in_a_batch_who_ask(plain):
    sql = "SELECT a1, a2, a3, a4, a5 FROM books"
    results = await plain.execute_batch([query(sql, hints=True), query(sql)])
    assert [len(result.hints) for result in results] == [finder.MOST_HINTS, 0]


async def test_hints_travel_through_the_port(sandbox):
    assert [code for code, _ in await hints(sandbox, "SELECT x FROM note")] == ["similar_table"]


async def test_an_old_or_partial_index_makes_no_hint_untrue(open_sandbox, tmp_path):
    path = create(tmp_path / "library.sqlite", LIBRARY)
    sandbox = open_sandbox(path, index_rest_s=3600)
    assert await values(sandbox, "fiesta") == ["Fiesta"]
    create(path, "UPDATE books SET title = 'Mambo' WHERE id = 1")
    assert await hints(sandbox, "SELECT 1 FROM books WHERE title = 'Mambo' AND id = 2") == []
    [(code, message)] = await hints(sandbox, "SELECT 1 FROM books WHERE title = 'fiesta'")
    assert (code, "Fiesta" in message) == ("no_such_value", False)


async def test_without_example_values_a_hint_shows_none(open_sandbox, path):
    sandbox = open_sandbox(path, example_values=False)
    assert await hints(sandbox, "SELECT 1 FROM books WHERE title = 'fiesta'") == [
        ("no_such_value", "No row of books has title = 'fiesta'.")
    ]


@pytest.fixture
def readings(monkeypatch):
    """The jobs that have parsed a query for its hints."""
    seen, run_job = [], Pool.run

    async def counted(pool, limit_s, job, *arguments):
        if job.__module__ == jobs.__name__:
            seen.append(job)
        return await run_job(pool, limit_s, job, *arguments)

    monkeypatch.setattr(Pool, "run", counted)
    return seen


async def test_a_query_is_read_only_when_due_and_once_for_all_who_send_it(plain, readings):
    await run(plain, "SELECT titel FROM books")
    await hints(plain, "SELECT title FROM books WHERE title = 'Fiesta'")
    assert readings == []
    given = await asyncio.gather(*(hints(plain, "SELECT titel FROM books") for _ in range(16)))
    assert (readings, [len(each) for each in given]) == ([jobs.on_names], [1] * 16)


@pytest.mark.parametrize(("name", "fault"), [("HINTS_S", 0), ("Literals", None)])
async def test_a_query_keeps_its_result_when_hinting_fails(plain, monkeypatch, name, fault):
    monkeypatch.setattr(finder, name, fault)
    sql = "SELECT 1 FROM books WHERE title = 'fiesta'"
    assert await run(plain, sql, hints=True) == await run(plain, sql)
