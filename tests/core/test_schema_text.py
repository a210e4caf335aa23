import sqlite3
from contextlib import closing

import pytest
import sqlglot
from sqlglot import exp

from marsql_core.contracts.schema import Column, ForeignKey, Schema, Table
from marsql_core.prompting.schema_text import MOST_LABELS, literal, one_line, quote, schema_text
from marsql_core.sql.tree import parse

WITH_EXAMPLES = ["annotated", "commented", "joins", "m-schema"]
# Words that SQLite reserves, and that sqlglot may not list.
SQLITE_KEYWORDS = ["autoincrement", "deferrable", "nothing", "raise", "current_timestamp"]


def shown(form, dialect="sqlite", **column):
    table = Table(name="t", columns=[Column(name="c", **{"type": "TEXT"} | column)])
    return schema_text(Schema(database="d", dialect=dialect, version="", tables=[table]), form)


def keywords(dialect):
    reader = sqlglot.Dialect.get_or_raise("postgres" if dialect == "postgresql" else dialect)
    listed = [*reader.tokenizer_class.KEYWORDS, *reader.parser_class.NO_PAREN_FUNCTION_PARSERS]
    return sorted({word.lower() for word in listed if word.isidentifier()})


def test_on_sqlite_every_keyword_reads_its_column():
    with closing(sqlite3.connect(":memory:")) as database:
        for word in {*keywords("sqlite"), *SQLITE_KEYWORDS}:
            name = quote(word, "sqlite")
            database.executescript(f'CREATE TABLE {name} ("{word}"); INSERT INTO {name} VALUES (7)')
            sql = f"SELECT {name} FROM {name} WHERE {name} = 7 ORDER BY {name}"
            assert database.execute(sql).fetchall() == [(7,)]


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql", "mysql", "duckdb"])
def test_a_name_as_it_is_shown_is_a_column_to_repair_and_to_the_guard(dialect):
    def is_a_column(word):
        name = quote(word, dialect)
        tree = parse(f"SELECT {name}, x FROM t WHERE {name} = 7", dialect)
        return tree and [node.name for node in tree.find_all(exp.Column)].count(word) == 2

    assert [word for word in keywords(dialect) if not is_a_column(word)] == []


@pytest.mark.parametrize("form", [*WITH_EXAMPLES, "ddl", "compact"])
def test_every_format_quotes_a_reserved_word_wherever_it_stands(form):
    key = ForeignKey(columns=["session_user"], table="user", references=["session_user"])
    table = Table(name="user", columns=[Column(name="session_user")], foreign_keys=[key])
    text = schema_text(Schema(database="d", dialect="postgresql", version="", tables=[table]), form)
    assert "user" not in text.replace('"session_user"', "").replace('"user"', "")


@pytest.mark.parametrize("form", WITH_EXAMPLES)
@pytest.mark.parametrize("value", ["Nord  Werk", " padded  ", "a\tb", "no\u00a0break"])
def test_an_example_is_spelt_as_it_is_stored(form, value):
    assert value in shown(form, examples=[value], description="A\n  label")


@pytest.mark.parametrize("value", ["two\r\nlines", "it's\n", "C:\\new"])
def test_a_literal_stays_on_its_line_and_reads_back_as_the_value(value):
    written = literal(value, "sqlite")
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(f"SELECT {written}").fetchone() == (value,)
    assert written.isprintable()


def test_each_dialect_has_its_own_way_with_backslashes_and_line_breaks():
    assert r"e.g. 'C:\\a\nb'" in shown("joins", "mysql", examples=["C:\\a\nb"])
    assert r"e.g. 'C:\a' || chr(10) || 'b'" in shown("joins", "duckdb", examples=["C:\\a\nb"])


def test_an_example_that_would_end_its_comment_is_left_out_and_not_changed():
    assert "/* e.g. 'daily' */" in shown("commented", examples=["*/5 * *", "daily"])


def test_a_description_keeps_the_spaces_of_a_value_that_it_quotes():
    assert one_line(" It's  a firm's\n 'Nord  Werk' ") == "It's a firm's 'Nord  Werk'"


@pytest.mark.parametrize("form", WITH_EXAMPLES)
def test_an_enum_shows_the_labels_that_its_examples_lack(form):
    text = shown(form, "postgresql", type="phase", labels=["NEW", "CXL"], examples=["NEW"])
    assert (text.count("NEW"), text.count("CXL")) == (1, 1)


def test_labels_are_bounded_and_say_how_many_are_left_out():
    many = [f"L{number}" for number in range(MOST_LABELS + 68)]
    assert f"'L{MOST_LABELS - 1}' and 68 more" in shown("joins", labels=many)
    assert len(shown("joins", labels=[label * 20 for label in many])) < 800


def test_labels_that_the_type_lists_are_not_repeated():
    text = shown("joins", "mysql", type="enum('a','b')", labels=["a", "b"], examples=["a"])
    assert "c enum('a','b') -- e.g. 'a'\n" in text
