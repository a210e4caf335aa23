import pytest

from marsql.learning.dates import date_format
from tests.sandbox.databases import create


def test_the_data_says_what_each_column_holds(learn):
    known = learn().known
    assert known["tables"]["accounts"]["columns"] == {
        "plan": {"labels": ["free", "pro"]},
        "signed_up": {"format": "DD/MM/YYYY"},
        "settings": {"keys": ["billing.cycle"]},
        "deleted_at": {"format": "YYYY-MM-DD", "profile": "90% NULL"},
    }
    assert known["tables"]["invoices"]["columns"]["seats"] == {"profile": "from 1 to 5"}


def test_joins_are_found_by_name_or_by_values_and_small_numbers_are_none(learn):
    assert learn().known["joins"] == {
        "invoices.account_id": "accounts.id",
        "invoices.payer": "accounts.id",
    }


def test_a_name_makes_no_join_where_the_values_deny_it(learn, tmp_path):
    script = """CREATE TABLE teams (id INTEGER PRIMARY KEY); INSERT INTO teams VALUES (1), (2);
        CREATE TABLE people (team_id INTEGER); INSERT INTO people VALUES (7), (8), (9)"""
    assert "joins" not in learn(db=create(tmp_path / "a.sqlite", script)).known


def test_a_long_table_is_profiled_past_its_first_rows(learn, tmp_path):
    script = """CREATE TABLE t AS
        WITH RECURSIVE each (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM each WHERE n < 4000)
        SELECT n AS size, IIF(n < 4000, 'old', 'new') AS age, IIF(n < 2000, 1, NULL) AS x
        FROM each"""
    assert learn(db=create(tmp_path / "a.sqlite", script)).known["tables"]["t"]["columns"] == {
        "size": {"profile": "from 1 to 4000"},
        "age": {"labels": ["new", "old"]},
        "x": {"profile": "50% NULL"},
    }


@pytest.mark.parametrize(
    ("column", "values", "form"),
    [
        ("day", ["01/02/2024", "03/04/2024"], "DD/MM/YYYY or MM/DD/YYYY"),
        ("day", ["2024-01-02T10:00:00Z"], "YYYY-MM-DDTHH:MM:SS and a zone"),
        ("day", ["2024-01-02", "soon"], ""),
        ("created_at", [1_700_000_000], "seconds since 1970"),
        ("revenue", [1_700_000_000], ""),
        ("order_date", [20240102], "YYYYMMDD"),
        ("phone", ["20240102"], ""),
    ],
)
def test_dates_are_told_from_what_looks_like_them(column, values, form):
    assert date_format(column, values) == form


@pytest.mark.parametrize(
    ("setting", "absent"),
    [
        ("unchanging=false", ["hunter"]),
        ("hide=accounts.plan", ["plan", "free"]),
        ("example_values=false", ["free", "Firm", "billing", "from 1 to"]),
    ],
)
def test_nothing_is_written_that_the_rules_keep_back(learn, saas, setting, absent):
    flags = "--set", f"databases.saas.url={saas}", "--set", f"databases.saas.{setting}"
    done = learn(*flags, db="saas", questions=30)
    assert done.questions
    assert [word for word in absent if word in done.text] == []


def test_a_key_of_two_columns_is_joined_where_the_rows_bear_it_out(learn, tmp_path):
    script = """CREATE TABLE rooms (floor, door, PRIMARY KEY (floor, door));
        CREATE TABLE stays (floor, door); CREATE TABLE plans (floor, door);
        INSERT INTO rooms VALUES (1, 2), (2, 1); INSERT INTO stays VALUES (1, 2), (1, 2);
        INSERT INTO plans VALUES (1, 1), (2, 2)"""
    joins = learn(db=create(tmp_path / "a.sqlite", script)).known["joins"]
    assert joins == {"stays.floor, door": "rooms.floor, door"}
