import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from marsql_core.contracts.answers import StopReason
from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.predictions import read_predictions
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.records import Example, Marks, Record
from marsql_evaluation.runs import Header, Run, write_run
from tests import needs

EXAMPLES = [Example(id=name, database=name, question=f"{name}?", sql="SELECT 0") for name in "abc"]
BIRD = "\t----- bird -----\t"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "predictions"


def answers(path, text):
    path.write_bytes(text.encode())
    records = read_predictions(path, EXAMPLES)
    assert [(record.index, record.example) for record in records] == list(enumerate(EXAMPLES))
    return [record.sql for record in records]


def write_candidates(path, **columns):
    pq.write_table(pa.table({"db_id": list("abc"), **columns}), path)


def write_records(path, examples, planned=None, **fields):
    header = Header(
        questions_file="q.csv", questions_hash="", planned=planned or len(examples), settings={}
    )
    records = [
        Record(index=index, example=example, sql=f"SELECT '{example.id}'", **fields)
        for index, example in enumerate(examples)
    ]
    write_run(Run(path, header, records))


@pytest.mark.parametrize(
    "text",
    [
        "SELECT 1\n\nSELECT 3\n",
        "SELECT 1\n  \nSELECT 3",
        "SELECT 1\n\nSELECT 3\n\n\n",
        "\ufeffSELECT 1\r\n\r\nSELECT 3\r\n",
        "SELECT 1\ta\n\tb\nSELECT 3 \t c \t\n",
        "\tSELECT 1\ta\n\n\tSELECT 3\n",
        json.dumps({"0": f"SELECT 1{BIRD}a", "1": f" {BIRD}b", "2": f"SELECT 3{BIRD}c"}),
        json.dumps({"2": "SELECT 3", "1": None, "0": "SELECT 1"}),
    ],
)
def test_a_blank_is_no_answer_and_shifts_nothing(path, text):
    assert answers(path, text) == ["SELECT 1", None, "SELECT 3"]


def test_the_first_and_the_last_line_may_be_blank(path):
    assert answers(path, "\nSELECT 2\n\n") == [None, "SELECT 2", None]


def test_only_real_line_ends_part_predictions(path):
    sql = "SELECT '\u2028\x0b\x0c\x1c\x85'"
    assert answers(path, f"{sql}\n" * 3) == [sql] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "0 predictions for 3 questions"),
        ("SELECT 1\nSELECT 2\n", "2 predictions for 3 questions"),
        ("SELECT 1\n\nSELECT 2\nSELECT 3\n", "4 predictions for 3 questions"),
        ("SELECT 1\ta\nSELECT 3\tc\nSELECT 2\tb\n", "Line 2 .* 'c', .* about 'b'"),
        ("SELECT\t1\nSELECT 2\nSELECT 3\n", "Line 1 .* keep tabs out of the SQL"),
        (json.dumps({"0": "", "1": ""}), "2 predictions for 3 questions"),
        (json.dumps({"1": "", "2": "", "3": ""}), 'no key "0"'),
        (json.dumps({"0": "", "1": f"SELECT 1{BIRD}c", "2": ""}), "Key \"1\" .* 'c'"),
        (json.dumps({"0": ["SELECT 1"], "1": "", "2": ""}), 'Key "0" .* not text'),
        (json.dumps(["SELECT 1"] * 3, indent=1), "is a JSON list"),
        ('{"0": "SELECT 1",\n"1": "SEL', "not valid JSON: .* line 2"),
    ],
)
def test_predictions_that_do_not_line_up_are_refused(path, text, message):
    with pytest.raises(InputError, match=message):
        answers(path, text)


def test_mars_candidates_become_trajectories_with_none_picked(path):
    result = ["SELECT 1", "[No solution found in output]"]
    write_candidates(path, result=[result] * 3, full_responses=[["one", "two"]] * 3)
    record = read_predictions(path, EXAMPLES)[2]
    assert record.sql is None
    assert [
        (each.number, each.sql, each.text, each.stop_reason) for each in record.trajectories
    ] == [
        (0, "SELECT 1", "one", StopReason.SOLUTION),
        (1, None, "two", StopReason.TURN_LIMIT),
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "Row 1 .* under 'result'"),
        ({"result": [["a"]] * 3, "db_id": list("acb")}, "Row 2 .* 'c', .* about 'b'"),
        ({"result": [["a"]], "db_id": ["a"]}, "1 predictions for 3 questions"),
        ({"result": [["a", "b"]] * 3, "full_responses": [["a"]] * 3}, "Row 1 .* 'full_responses'"),
    ],
)
def test_candidates_that_do_not_line_up_are_refused(path, columns, message):
    write_candidates(path, **columns)
    with pytest.raises(InputError, match=message):
        read_predictions(path, EXAMPLES)


def test_a_run_is_matched_by_id_and_may_cover_fewer_questions(path):
    write_records(path, [EXAMPLES[2], EXAMPLES[0]])
    records = read_predictions(path, EXAMPLES)
    assert [(each.index, each.sql) for each in records] == [(0, "SELECT 'a'"), (2, "SELECT 'c'")]


def test_corrected_gold_sql_replaces_a_runs_and_voids_its_marks(path):
    write_records(path, EXAMPLES, marks={"bird": Marks(picked="right")})
    corrected = [EXAMPLES[0].replace(sql="SELECT 9"), *EXAMPLES[1:]]
    first, second, _ = read_predictions(path, corrected)
    assert (first.example.sql, first.marks) == ("SELECT 9", {})
    assert second.marks


def test_a_run_of_other_questions_is_refused(path):
    write_records(path, EXAMPLES)
    with pytest.raises(InputError, match=r"Question 3 .* not among the questions.* q\.csv"):
        read_predictions(path, EXAMPLES[:2])


def test_an_unfinished_run_is_refused(path):
    write_records(path, EXAMPLES[:1], planned=3)
    with pytest.raises(InputError, match="only 1 of 3"):
        read_predictions(path, EXAMPLES)


@pytest.mark.parametrize(
    ("questions", "pattern"),
    [("spider/dev.json", "predictions/*.sql"), ("bird/dev.json", "predict_*.json")],
)
def test_published_predictions_line_up_with_their_questions(questions, pattern):
    questions = needs.shared_data(questions)
    examples, files = read_questions(questions), list(questions.parent.glob(pattern))
    assert files
    for file in files:
        assert all(record.sql for record in read_predictions(file, examples))
