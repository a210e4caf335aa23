"""From `hide` and a description to what stays visible."""

import asyncio
from collections import Counter

import pytest

from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.process import WorkerProcess
from marsql_sandbox.sandbox import LocalSandbox
from marsql_sandbox.worker.wire import QueryFailure
from tests.sandbox.databases import create, outcome, rows, run
from tests.sandbox.guards import apply_rules, restrict


def table(name, columns, **fields):
    namespace = name.rpartition(".")[0] or None
    return {
        "name": name,
        "namespace": namespace,
        "home": namespace or "public",
        "kind": "table",
        "columns": [{"name": column} for column in columns.split()],
    } | fields


def view(name, definition):
    return table(name, "a", kind="view", definition=definition)


def visible(tables, *hide, dialect="postgresql"):
    shown, _ = apply_rules(tables, hide, dialect)
    return {t["name"]: " ".join(column["name"] for column in t["columns"]) for t in shown}


ORDERS = [table("orders", "id Note"), table("hr.orders", "id note"), table("hr.pay", "note")]


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ("ORDERS", {"hr.pay": "note"}),
        ("public.orders", {"hr.orders": "id note", "hr.pay": "note"}),
        ("HR.orders.NOTE", {"orders": "id Note", "hr.orders": "id", "hr.pay": "note"}),
        ("orders.note", {"orders": "id", "hr.orders": "id", "hr.pay": "note"}),
        ("*.note", {"orders": "id", "hr.orders": "id"}),
        ("hr.*", {"orders": "id Note"}),
    ],
)
def test_a_rule_hides_all_that_it_can_mean(rule, left):
    assert visible(ORDERS, rule) == left


@pytest.mark.parametrize("rule", ["order", "orders.nope", "sales.orders", "*.nope", "note", ""])
def test_a_rule_that_matches_nothing_is_an_error(rule):
    with pytest.raises(QueryFailure, match="bad_rule") as raised:
        visible(ORDERS, "hr.pay", rule)
    assert repr(rule) in raised.value.message
    assert "hr.pay" not in raised.value.message


def test_keys_and_descriptions_keep_no_trace_of_what_is_hidden():
    people = table("people", "ssn name", primary_key=["ssn"], description="One row for each SSN.")
    links = [
        {"columns": ["who"], "table": "people", "references": ["ssn"]},
        {"columns": ["box"], "table": "vault", "references": ["id"]},
        {"columns": ["name"], "table": "people", "references": ["name"]},
    ]
    visits = table("visits", "who box name", foreign_keys=links, description="Who came.")
    tables = [people, table("vault", "id"), visits]
    shown, _ = apply_rules(tables, ["people.ssn", "vault"], "postgresql")
    assert not any(word in str(shown).lower() for word in ("ssn", "vault"))
    assert (shown[1]["foreign_keys"], shown[1]["description"]) == (links[2:], "Who came.")


def test_tables_that_inherit_share_rules_with_their_parent():
    def family():
        parent = {"parents": [["public", "log"]]}
        return [
            table("log_1", "id ip", **parent),
            table("log_2", "id ip", **parent),
            table("log", "id ip"),
        ]

    assert set(visible(family(), "log_2.ip").values()) == {"id"}
    assert visible(family(), "log") == {}


PEOPLE = [table("people", "id name ssn"), table("vault", "id"), table("shops", "id ssn vault")]
HIDE = ("people.ssn", "vault")


@pytest.mark.parametrize(
    ("dialect", "definition"),
    [
        ("postgresql", None),
        ("postgresql", "not SQL at all"),
        ("postgresql", "SELECT id FROM vault"),
        ("postgresql", "SELECT name FROM people WHERE SSN > ''"),
        ("postgresql", "SELECT ssn AS ssn FROM people"),
        ("postgresql", "SELECT * FROM people"),
        ("postgresql", "SELECT p.* FROM people p"),
        ("postgresql", "SELECT to_json(p) FROM people p"),
        ("postgresql", "SELECT json_agg(p.*) FROM people p"),
        ("postgresql", "SELECT json_agg(t.*) FROM (SELECT * FROM people) t"),
        ("duckdb", "CREATE VIEW v AS SELECT vault.to_json() FROM people AS vault"),
        ("duckdb", "CREATE VIEW v AS SELECT upper(p -> 'ssn') FROM people p"),
        ("postgresql", "SELECT c FROM people p(a, b, c)"),
        ("postgresql", "SELECT j.* FROM (people CROSS JOIN shops) j"),
        ("postgresql", "SELECT 1 FROM people NATURAL JOIN shops"),
        ("postgresql", "SELECT 1 FROM people JOIN shops USING (ssn)"),
        ("postgresql", "SELECT own_function()"),
        ("postgresql", "SELECT 1 FROM elsewhere.people"),
        ("postgresql", "SELECT most_common_vals FROM pg_stats"),
        ("mysql", "select `public`.`people`.`ssn` AS `a` from `public`.`people`"),
        ("mysql", "select `name` AS `a` from `public`.`people` PARTITION (`p0`)"),
        ("sqlite", "CREATE VIEW v AS SELECT p.'ssn', s.ssn FROM people p, shops s"),
        ("sqlite", "CREATE VIEW v(a) AS SELECT 1 WHERE 1 IN vault"),
        ("duckdb", "CREATE VIEW v AS FROM people;"),
        ("duckdb", "CREATE VIEW v AS SELECT COLUMNS('s.n') FROM people"),
        ("duckdb", "CREATE VIEW v AS SELECT #3 FROM people"),
        ("duckdb", "CREATE VIEW v AS SELECT people.ssn.area FROM people"),
    ],
)
def test_a_view_that_may_read_something_hidden_is_hidden_with_the_views_over_it(
    dialect, definition
):
    views = [
        view("top", "SELECT a FROM over"),
        view("over", "SELECT a FROM v"),
        view("v", definition),
    ]
    assert set(visible([*views, *PEOPLE], *HIDE, dialect=dialect)) == {"people", "shops"}


@pytest.mark.parametrize(
    "definition",
    [
        "SELECT count(*) FROM people",
        " SELECT p.name, s.ssn, s.* FROM (people p JOIN shops s ON ((s.id = p.id)));",
        "SELECT vault FROM shops",
        "SELECT json_agg(t.*) FROM (SELECT people.name FROM people) t",
        "CREATE VIEW v (a) AS WITH vault AS (SELECT name FROM people) SELECT * FROM vault",
    ],
)
def test_a_view_of_visible_columns_stays(definition):
    assert "v" in visible([*PEOPLE, view("v", definition)], *HIDE)


def test_a_cte_is_renamed_so_that_the_server_cannot_take_it_for_a_table():
    _, access = apply_rules(PEOPLE, HIDE, "postgresql")
    sql = restrict("WITH vault AS (SELECT 1) SELECT * FROM vault", "postgresql", access)
    assert (
        " ".join(sql.split()) == 'WITH "#1 vault" AS (SELECT 1) SELECT * FROM "#1 vault" AS vault'
    )


COPIES = """
CREATE TABLE people (
    name TEXT DEFAULT ('a, b'), -- a comment, (with a comma
    ending AS (substr(digits, -4)), digits AS (replace("S""N", '-', '')) STORED,
    "S""N" DECIMAL(9, 0), initial AS (substr(name, 1, 1))
);
INSERT INTO people (name, "S""N") VALUES ('Ann', '123-45-6789');
CREATE VIRTUAL TABLE search USING fts5(name, digits, content=people);
CREATE VIRTUAL TABLE terms USING fts5vocab(search, row);
CREATE VIRTUAL TABLE mail USING fts5(title, body);
CREATE VIRTUAL TABLE notes USING fts5(text);
INSERT INTO notes VALUES ('ripe fruit');
"""


async def test_generated_columns_and_full_text_tables_do_not_give_hidden_data_away(tmp_path):
    path = create(tmp_path / "copies.sqlite", COPIES)
    settings = DatabaseSettings(url=str(path), hide=['people.s"n', "mail.body"])
    sandbox = LocalSandbox({"db": settings}, Limits())
    try:
        schema = await sandbox.schema("db")
        assert schema.column_names() == {"people": ["name", "initial"], "notes": ["text"]}
        assert await rows(sandbox, "SELECT * FROM notes WHERE notes MATCH 'ripe'") == [
            ["ripe fruit"]
        ]
        assert outcome(await run(sandbox, "SELECT * FROM mail_content")) == (
            "error",
            "unknown_table",
        )
    finally:
        await sandbox.aclose()


@pytest.mark.parametrize(
    ("comment", "stays"),
    [("Taken from the SSN.", False), ("Equals people.name.", False), ("The shop's name.", True)],
)
def test_a_comment_may_not_name_what_another_table_hides(comment, stays):
    tables = [table("people", "id name ssn"), table("shops", "name", description=comment)]
    shown, _ = apply_rules(tables, ["people.ssn", "people.name"], "postgresql")
    assert shown[1]["description"] == (comment if stays else None)


@pytest.fixture
def people(tmp_path):
    return create(tmp_path / "people.sqlite", "CREATE TABLE people (id, name, ssn)")


async def test_description_files_are_held_to_the_rules(people, open_sandbox):
    (folder := people.with_name("database_description")).mkdir()
    (folder / "people.csv").write_text(
        "original_column_name,column_description\nid,the end of the ssn\nname,as in the passport"
    )
    [described] = (await open_sandbox(people, hide=["*.ssn"]).schema("db")).tables
    assert [column.description for column in described.columns] == [None, "as in the passport"]


async def test_new_rows_cost_queries_under_rules_no_reading_of_the_schema(
    people, open_sandbox, monkeypatch
):
    sandbox, done, call = open_sandbox(people, hide=["*.ssn"]), Counter(), WorkerProcess.call

    def counted(worker, job, *arguments):
        done[job.__name__] += 1
        return call(worker, job, *arguments)

    await run(sandbox, "SELECT 1")
    create(people, "INSERT INTO people VALUES (1, 'Ann', 2)")
    monkeypatch.setattr(WorkerProcess, "call", counted)
    await asyncio.gather(*(rows(sandbox, f"SELECT {n}") for n in range(4)))
    assert (done["survey"], done["access"], done["describe"]) == (0, 0, 0)


@pytest.mark.parametrize("replaced", [False, True])
async def test_rules_follow_a_changed_schema_at_once(people, open_sandbox, replaced):
    sandbox = open_sandbox(people, hide=["*.ssn"])
    assert await rows(sandbox, "SELECT name FROM people") == []
    if replaced:  # by a file with the same schema_version
        other = create(people.with_name("other"), "CREATE TABLE people (id, ssn, name AS (ssn))")
        other.replace(people)
    else:
        create(people, "ALTER TABLE people DROP name; ALTER TABLE people ADD name AS (ssn)")
    assert outcome(await run(sandbox, "SELECT name FROM people")) == ("refused", "access_denied")
