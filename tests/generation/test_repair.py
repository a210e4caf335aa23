import sqlite3

import pytest

from marsql_core.contracts.schema import Column, ForeignKey, Schema, Table
from marsql_generation.revision import doubts, repair


def table(name, columns, **keys):
    return Table(
        name=name,
        namespace=name.partition(".")[0] if "." in name else None,
        columns=[Column(name=column) for column in columns.split(",")],
        foreign_keys=[ForeignKey(columns=[c], table=t, references=["id"]) for c, t in keys.items()],
    )


def schema(*tables, dialect="sqlite"):
    return Schema(database="d", dialect=dialect, version="", tables=list(tables))


PORT = schema(
    table("harbours", "id,name,country"),
    table("boats", "id,name,harbour_id,hull_length,sail_2023", harbour_id="harbours"),
    table("sailors", "id,first_name,last_name,boat_id,Date Of Birth", boat_id="boats"),
    table("ferries", "id,from_id,to_id,fare", from_id="harbours", to_id="harbours"),
)


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ("SELECT name FROM Boat", "SELECT name FROM boats"),
        ("SELECT boat.name FROM boat", "SELECT boat.name FROM boats AS boat"),
        ("SELECT fare FROM fare", "SELECT fare FROM ferries"),
        ('SELECT "name" FROM "boat" WHERE "id" > 3', 'SELECT "name" FROM boats WHERE "id" > 3'),
        (
            "SELECT harbours.name FROM boats",
            "SELECT harbours.name FROM boats JOIN harbours ON boats.harbour_id = harbours.id",
        ),
        ("SELECT HullLength FROM boats", "SELECT hull_length FROM boats"),
        ("SELECT hull_lenght FROM boats", "SELECT hull_length FROM boats"),
        ("SELECT length FROM boats", "SELECT hull_length FROM boats"),
        ("SELECT boat_name FROM boats", "SELECT name FROM boats"),
        ("SELECT date_of_birth FROM sailors", 'SELECT "Date Of Birth" FROM sailors'),
        ("SELECT boats.name FROM boats AS b", "SELECT b.name FROM boats AS b"),
        (
            "SELECT b.country FROM boats b JOIN harbours h ON h.id = b.harbour_id",
            "SELECT h.country FROM boats AS b JOIN harbours AS h ON h.id = b.harbour_id",
        ),
        (
            'SELECT name FROM boats WHERE country = "Chile"',
            "SELECT boats.name FROM boats JOIN harbours ON boats.harbour_id = harbours.id "
            "WHERE harbours.country = 'Chile'",
        ),
        (
            "SELECT country FROM sailors",
            "SELECT harbours.country FROM sailors JOIN boats ON sailors.boat_id = boats.id "
            "JOIN harbours ON boats.harbour_id = harbours.id",
        ),
        (
            "SELECT country FROM boats b JOIN harbours h ON h.harbour_id = b.harbour_id",
            "SELECT country FROM boats AS b JOIN harbours AS h ON b.harbour_id = h.id",
        ),
        (
            "SELECT id FROM boats JOIN sailors ON boats.id = sailors.id",
            "SELECT boats.id FROM boats JOIN sailors ON boats.id = sailors.id",
        ),
        (
            "SELECT name FROM boats WHERE id > 1 AND COUNT(*) > 2 GROUP BY name",
            "SELECT name FROM boats WHERE id > 1 GROUP BY name HAVING COUNT(*) > 2",
        ),
        (
            "SELECT id FROM ferries WHERE fare = MAX(fare)",
            "SELECT id FROM ferries WHERE fare = (SELECT MAX(fare) FROM ferries)",
        ),
        (
            "WITH big AS (SELECT name AS n FROM boat) SELECT n FROM big",
            "WITH big AS (SELECT name AS n FROM boats) SELECT n FROM big",
        ),
    ],
)
def test_a_query_with_one_sensible_repair_gets_it(broken, mended):
    repaired = repair(broken, PORT, PORT)
    assert (repaired.sql, bool(repaired.notes)) == (mended, True)
    with sqlite3.connect(":memory:") as database:
        for name, columns in PORT.column_names().items():
            database.execute(f"CREATE TABLE {name} ({', '.join(f'[{c}]' for c in columns)})")
        database.execute(repaired.sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM sailors",  # first or last, or the boat's
        "SELECT country FROM ferries",  # of which harbour?
        "SELECT name FROM boats JOIN harbours ON harbour_id = harbours.id",
        "SELECT id FROM boats LEFT JOIN sailors ON boats.id = sailors.id",
        "SELECT sail_2024 FROM boats",
        "SELECT colour FROM boats",
        "SELECT AVG(fare) FROM trains",
        "SELECT average_fare FROM ferries",
        "SELECT 1 FROM ferries WHERE id NOT IN (SELECT b.fare FROM boats AS b)",
        "WITH long_boat AS (SELECT * FROM boats) SELECT * FROM long_boats",
        "SELECT 1 FROM boats b JOIN harbours h ON h.code <> b.harbour_id",
        "SELECT 1 FROM ferries WHERE fare > AVG(fare) GROUP BY to_id",
        "SELECT 1 FROM ferries WHERE CASE WHEN MAX(fare) > 1 THEN 1 END",
        "SELECT 1 FROM ferries, json_each(ferries.stops)",
        "SELECT id FROM ferries WHERE id > 3 AND fare = MAX(fare)",  # of all, or of those?
        "SELECT hull_length AS l FROM boats ORDER BY l",
        "SELECT x FROM (SELECT id AS x FROM boats)",
        "SELECT value FROM boats, json_each(boats.name)",
        "SELECT FROM WHERE",
        "DELETE FROM boat",
    ],
)
def test_a_query_with_no_repair_or_several_is_left(sql):
    assert repair(sql, PORT, PORT) is None


def test_a_join_that_skips_a_table_is_led_through_it():
    sql = "SELECT country FROM harbours h LEFT JOIN sailors s ON s.harbour_id = h.id"
    assert repair(sql, PORT, PORT).sql == (
        "SELECT h.country FROM harbours AS h LEFT JOIN boats ON h.id = boats.harbour_id "
        "LEFT JOIN sailors AS s ON boats.id = s.boat_id"
    )


def test_a_repair_uses_inferred_keys_and_columns_that_were_not_shown():
    whole = schema(table("harbours", "id,country"), table("boats", "id,name,harbour_id"))
    shown = PORT.only({"harbours": ["id"], "boats": ["harbour_id"]})
    assert "JOIN harbours ON" in repair("SELECT country FROM boats", shown, whole).sql


def test_names_are_written_as_the_dialect_needs():
    both = schema(table("sales.Orders", "id,Total"), dialect="postgresql")
    repaired = repair("SELECT totals FROM sales_orders", both, both)
    assert repaired.sql == 'SELECT "Total" FROM sales."Orders"'


def test_postgresql_gets_the_quotes_that_it_needs_and_no_others():
    shop = schema(
        table("Orders", "id,Total,buyer", buyer="people"),
        table("people", "id,city"),
        dialect="postgresql",
    )
    assert repair("SELECT T1.Total, city FROM Orders AS T1", shop, shop).sql == (
        'SELECT t1."Total", people.city FROM "Orders" AS t1 JOIN people ON t1.buyer = people.id'
    )


def kites(dialect):
    columns = "id,name,wing span,tags,Maker's Price (EUR),Colour"
    return schema(table("kites", columns), table("shop.sales", "id"), dialect=dialect)


def repair_on(dialect, sql):
    return repair(sql, kites(dialect), kites(dialect))


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ("select max(`wing span`)  from `kites`", 'select max("wing span")  from "kites"'),
        ("SELECT `k`.`id` FROM kites `k`", 'SELECT "k"."id" FROM kites "k"'),
        ('SELECT id AS `a "b" ``c` FROM kites', 'SELECT id AS "a ""b"" `c" FROM kites'),
        ("SELECT id FROM `shop.sales`", 'SELECT id FROM "shop"."sales"'),
        ("SELECT [wing span] FROM kites", 'SELECT "wing span" FROM kites'),
        ("SELECT [k].[name] FROM [kites] AS [k]", 'SELECT "k"."name" FROM "kites" AS "k"'),
        (
            "SELECT [Maker's Price (EUR)], `id` FROM kites WHERE name = 'a'",
            """SELECT "Maker's Price (EUR)", "id" FROM kites WHERE name = 'a'""",
        ),
    ],
)
def test_names_get_the_quotes_of_the_engine(dialect, broken, mended):
    assert repair_on(dialect, broken).sql == mended
    with pytest.importorskip("duckdb").connect() as database:
        database.execute("CREATE SCHEMA shop")
        for name, columns in kites(dialect).column_names().items():
            typed = ", ".join(f'"{column}" TEXT' for column in columns)
            database.execute(f"CREATE TABLE {name} ({typed})")
        database.execute(mended)


@pytest.mark.parametrize("dialect", ["postgresql", "duckdb"])
@pytest.mark.parametrize(
    "kept",
    [
        "'it''s `a` [name]'",
        r"E'it\'s `a`'",
        "$$`a`$$",
        "$x$ $$ `a` $x$",
        '1 AS "`a`"',
        "1 /* it's `a` */",
        "1 -- it's `a`\n",
        "tags[id]",
        "(tags) [id]",
        "ARRAY[[id], [id]]",
        "CAST(tags AS TEXT[])",
    ],
)
def test_strings_comments_subscripts_and_arrays_stay_as_they_are(dialect, kept):
    repaired = repair_on(dialect, f"SELECT {kept}, `id`, [wing span] FROM kites")
    assert repaired.sql == f'SELECT {kept}, "id", "wing span" FROM kites'
    assert repair_on(dialect, f"SELECT {kept} FROM kites") is None


@pytest.mark.parametrize("kept", ["[name]", "[1]", "[id, id]", "['a']", "[id IS NULL]"])
def test_what_may_be_a_list_on_duckdb_stays_one(kept):
    repaired = repair_on("duckdb", f"SELECT {kept} FROM `kites`")
    assert repaired.sql == f'SELECT {kept} FROM "kites"'


def test_postgresql_has_no_lists_so_one_word_in_brackets_is_a_name():
    assert repair_on("postgresql", "SELECT [name] FROM kites").sql == 'SELECT "name" FROM kites'


def test_requoting_is_noted_and_other_repairs_follow_it():
    repaired = repair_on("postgresql", "SELECT `colour`, [wing spans] FROM `Kite`")
    assert repaired.sql == 'SELECT "Colour", "wing span" FROM kites'
    assert repaired.notes[:3] == [
        "read backticks as double quotes",
        "read brackets as double quotes",
        "read the table Kite as kites",
    ]


def test_an_alias_written_both_quoted_and_bare_stays_one_name_on_postgresql():
    repaired = repair_on("postgresql", "SELECT T1.id AS `Kite` FROM kites AS `T1`")
    assert repaired.sql == 'SELECT T1.id AS "Kite" FROM kites AS "t1"'


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("sqlite", "SELECT `wing span`, [name] FROM kites"),
        ("mysql", "SELECT `wing span` FROM kites"),
        ("duckdb", "SELECT `wing span FROM kites"),
        ("duckdb", "DELETE FROM `kites`"),
    ],
)
def test_accepted_quotes_unclosed_quotes_and_writes_are_left(dialect, sql):
    assert repair_on(dialect, sql) is None


def test_a_repair_and_a_doubt_quote_reserved_words_in_their_dialect():
    shop = schema(
        table("order", "id,usage,load_id", load_id="load"),
        table("load", "id,lines"),
        table("note", "order_id", order_id="order"),
        dialect="mysql",
    )
    assert repair("SELECT usages FROM orders", shop, shop).sql == "SELECT `usage` FROM `order`"
    [nested] = doubts("SELECT MAX(SUM(`usage`)) FROM `order`", shop, shop)
    assert "ORDER BY SUM(`usage`) DESC" in nested
    [stray] = doubts("SELECT 1 FROM `order` o JOIN `load` l ON o.id = l.id", shop, shop)
    assert stray.endswith("`order` JOIN `load` ON `order`.load_id = `load`.id")


def test_a_repair_that_is_made_twice_is_noted_once():
    repaired = repair("SELECT x.name FROM boats AS b ORDER BY x.name", PORT, PORT)
    assert repaired.sql == "SELECT b.name FROM boats AS b ORDER BY b.name"
    assert repaired.notes == ["read x.name as b.name"]
