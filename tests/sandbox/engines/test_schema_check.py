"""Under access rules on MySQL, a query checks what it reads and not the whole catalogue."""

import pytest

from marsql_core.contracts.errors import SettingsError
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sources import locate
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import AccessRules, QuerySpec
from tests.sandbox.databases import outcome, rows, run
from tests.sandbox.engines.engines import MY, on

pytestmark = on(MY)

FIRM = """
CREATE TABLE staff (id int, salary int, band int AS (id + 1));
INSERT INTO staff (id, salary) VALUES (1, 999);
CREATE TABLE payroll (id int);
CREATE TABLE logins (id int, pin int);
CREATE TABLE "Desk's é" (id int AUTO_INCREMENT PRIMARY KEY);
CREATE TABLE desks (id int);
CREATE VIEW inner_view AS SELECT id FROM staff;
CREATE VIEW outer_view AS SELECT id FROM inner_view
"""
HIDE = ["staff.salary", "payroll", "*.pin"]


@pytest.fixture
def runs_after(engine):
    """Whether a query runs with no survey, after a change that follows the rules' application."""
    name, url = engine.create(FIRM)
    source = locate("db", DatabaseSettings(url=url), Limits())
    access = jobs.access(source, AccessRules(HIDE, {}))

    def check(change, sql):
        engine.server.run(name, change)
        spec = QuerySpec(sql, False, "whole", 10, 10, 2**20)
        return jobs.execute_if_unchanged(source, spec, access) is not None

    yield check
    jobs._warm.pop(source).close()


def test_rows_and_other_tables_may_change(runs_after):
    change = "INSERT INTO `Desk's é` VALUES (NULL); CREATE TABLE more (i int); DROP TABLE desks"
    assert runs_after(change, "SELECT * FROM staff, outer_view, `Desk's é`")


@pytest.mark.parametrize(
    ("change", "sql"),
    [
        ("ALTER TABLE desks ADD pin int", "SELECT * FROM desks"),
        ("ALTER TABLE staff MODIFY band int AS (salary + 1)", "SELECT band FROM staff"),
        ("ALTER VIEW inner_view AS SELECT salary AS id FROM staff", "SELECT * FROM outer_view"),
        ("DROP TABLE desks; CREATE VIEW desks AS SELECT id FROM payroll", "SELECT * FROM desks"),
        ("RENAME TABLE desks TO old, payroll TO desks", "SELECT * FROM desks"),
        ("ALTER TABLE staff RENAME COLUMN salary TO pay", "SELECT * FROM desks"),
        ("ALTER TABLE logins DROP pin", "SELECT 1"),
        ("ALTER TABLE desks PARTITION BY HASH (id)", "SELECT * FROM desks PARTITION (p0)"),
        ("CREATE TABLE more (i int)", "SELECT * FROM more"),
    ],
)
def test_a_change_that_bears_on_the_query_or_on_a_rule_calls_for_a_survey(runs_after, change, sql):
    assert not runs_after(change, sql)


def test_a_worker_needs_the_rules_whole_only_once(engine):
    source = locate("db", DatabaseSettings(url=engine.create(FIRM)[1]), Limits())
    access, spec = (
        jobs.access(source, AccessRules(HIDE, {})),
        QuerySpec("SELECT 1", False, "whole", 10, 10, 2**20),
    )
    key = access[: jobs.KEY_BYTES]
    ran = [bool(jobs.execute_if_unchanged(source, spec, sent)) for sent in (key, access, key)]
    jobs._warm.pop(source).close()
    assert ran == [False, True, True]


async def test_the_very_next_query_is_held_to_the_changed_schema(engine, open_sandbox):
    name, url = engine.create(FIRM)
    sandbox = open_sandbox(url, hide=HIDE)
    assert await rows(sandbox, "SELECT * FROM outer_view") == [[1]]
    engine.server.run(name, "ALTER VIEW inner_view AS SELECT salary AS id FROM staff")
    assert outcome(await run(sandbox, "SELECT * FROM outer_view")) == ("refused", "access_denied")
    engine.server.run(name, "CREATE TABLE more AS SELECT 1 AS id, 1234 AS pin")
    assert await rows(sandbox, "SELECT * FROM more") == [[1]]
    engine.server.run(name, "RENAME TABLE desks TO old, payroll TO desks")
    with pytest.raises(SettingsError, match="payroll"):
        await run(sandbox, "SELECT * FROM desks")


async def test_a_column_that_is_newly_granted_is_still_hidden(engine, open_sandbox):
    name, _ = engine.create("CREATE TABLE a (id int, pin int); INSERT INTO a VALUES (1, 1234)")
    grants = f"GRANT SELECT ON logins TO {name}; GRANT SELECT (id) ON a TO {name}"
    engine.server.run(
        name, f"CREATE TABLE logins (pin int); CREATE USER {name} IDENTIFIED BY 'r3ad'; {grants}"
    )
    sandbox = open_sandbox(engine.server.url(name, name, "r3ad"), hide=["*.pin"])
    assert await rows(sandbox, "SELECT id FROM a") == [[1]]
    engine.server.run(name, f"GRANT SELECT ON a TO {name}")
    assert await rows(sandbox, "SELECT * FROM a") == [[1]]
