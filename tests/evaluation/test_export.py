import io
import json
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.export import export
from marsql_evaluation.formats.predictions import read_predictions
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.records import Example, Record
from tests import needs

EXAMPLE = Example(id="a", database="shop", question="How many?", sql="SELECT 0")
TRAJECTORIES = [
    Trajectory(number=0, stop_reason=StopReason.SOLUTION, sql="SELECT 1", text="<think>…"),
    Trajectory(number=1, stop_reason=StopReason.TURN_LIMIT, text="<sql>…"),
]


def records(*queries):
    return [Record(index=index, example=EXAMPLE, sql=sql) for index, sql in enumerate(queries)]


def as_spider_reads(content):
    lines = [line.strip() for line in io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")]
    assert all(lines), "a blank line would start another dialogue"
    return [line.split("\t")[0] for line in lines]


def as_bird_reads(content):
    entries = json.loads(content.decode("ascii")).values()
    return [sql for sql, _ in (entry.split("\t----- bird -----\t") for entry in entries)]


def rows(sql):
    with closing(sqlite3.connect(":memory:")) as connection:
        return connection.execute(sql).fetchall()


SCORERS = pytest.mark.parametrize(
    ("form", "read"), [("spider", as_spider_reads), ("bird", as_bird_reads)]
)


@SCORERS
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1,\n\n\t2\r\n",
        "-- it's a count\nSELECT 1 -- one\n, 2; -- done",
        "SELECT/* a\nb */1 /* never closed\n, 2",
        "SELECT '-- kept', '/* kept */', 'two  spaces', 'é\u2028'",
        "SELECT 'a\nb' = 'a' || char(10) || 'b', length('it''s\t\r\n')",
        "SELECT 'a\nb' LIKE 'a_b', 'A\tb' COLLATE NOCASE = 'a\tb'",
        'SELECT "it\'s ""a""\nstring"',
        "SELECT 1 AS \"a\nb\", 2 AS 'c\td', 3 AS [it's\n--], 4 AS `e\nf`",
        "SELECT 1 -\n- 1",
        "SELECT '\t----- bird -----\t'",
    ],
)
def test_a_query_means_the_same_to_the_official_scorer(form, read, sql):
    (exported,) = read(export(records(sql), form))
    assert rows(exported) == rows(sql)


@given(st.text("ab'\"\t\r\n -/*[`;\\"))
def test_any_string_literal_keeps_its_value_on_one_line(value):
    sql = "SELECT '{}' -- why\n, 1".format(value.replace("'", "''"))
    (exported,) = as_spider_reads(export(records(sql), "spider"))
    assert rows(exported) == [(value, 1)]


@SCORERS
@pytest.mark.parametrize("nothing", [None, "", " \n"])
def test_no_answer_becomes_a_query_that_fails(form, read, nothing):
    first, second = read(export(records(nothing, "SELECT 2"), form))
    assert second == "SELECT 2"
    with pytest.raises(sqlite3.OperationalError):
        rows(first)


def test_birds_entries_are_keyed_by_place_and_name_the_database():
    entries = json.loads(export(records(*["SELECT 1"] * 11), "bird"))
    assert list(entries) == [str(place) for place in range(11)]
    assert entries["0"] == "SELECT 1\t----- bird -----\tshop"


@pytest.mark.parametrize("form", ["spider", "bird"])
def test_exported_answers_read_back(tmp_path, form):
    written = records("SELECT 'é'", None)
    (path := tmp_path / "out").write_bytes(export(written, form))
    assert read_predictions(path, [EXAMPLE] * 2) == written


@pytest.mark.parametrize("form", ["spider", "bird"])
def test_a_gap_that_would_shift_the_answers_is_refused(form):
    with pytest.raises(InputError, match="no record for question 2"):
        export(records("SELECT 1", "SELECT 2", "SELECT 3")[::2], form)


def test_a_mars_export_reads_back_as_questions_and_as_candidates(tmp_path):
    (source := tmp_path / "questions.csv").write_text(
        "db,question,sql,hint,difficulty\nshop,How many?,SELECT 1,,\nzoo,Why?,,So,hard\n"
    )
    first, second = examples = read_questions(source)
    written = [
        Record(index=0, example=first, trajectories=TRAJECTORIES),
        Record(index=1, example=second, sql="SELECT 2"),
    ]
    (path := tmp_path / "out").write_bytes(export(written, "mars"))
    assert [example.replace(origin=None) for example in read_questions(path)] == examples
    many, one = read_predictions(path, examples)
    assert many.trajectories == TRAJECTORIES
    assert [trajectory.sql for trajectory in one.trajectories] == ["SELECT 2"]


def test_a_mars_export_keeps_the_published_columns():
    source = needs.shared_data("formats/mars_bird_dev.parquet")
    written = [
        Record(index=index, example=example, trajectories=TRAJECTORIES)
        for index, example in enumerate(read_questions(source))
    ]
    table = pq.read_table(io.BytesIO(export(written, "mars")))
    assert table["result"][0].as_py() == ["SELECT 1", "[No solution found in output]"]
    assert table.drop_columns(["result", "full_responses"]).equals(pq.read_table(source))
