import json
import subprocess
import sys
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.questions import questions_hash, read_questions
from tests import needs

CITIES = ("shop", "Which cities, by name?", "SELECT a, b FROM t;")
COUNT = ("café", "How many?", "SELECT 1")
OBJECTS = [{"db_id": db, "question": text, "query": sql} for db, text, sql in (CITIES, COUNT)]
ROWS = '"Which cities, by name?","SELECT a, b FROM t;",shop\nHow many?,SELECT 1,café\n'
CSV = f"question,sql,database\n{ROWS}"


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "questions"
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
        return read_questions(path, **options)

    return read_content


def essentials(examples):
    return [(example.database, example.question, example.sql) for example in examples]


def mars_row(message, **columns):
    prompt = [
        {"role": "system", "content": "Question:\nHow many pigs?"},
        {"role": "user", "content": message},
    ]
    gold = {"ground_truth": "SELECT 1"}
    return {"prompt": prompt, "db_id": "shop", "reward_model": gold, **columns}


SAME_QUESTIONS = {
    "csv": CSV,
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "semicolons": 'question;sql;db\nWhich cities, by name?;"SELECT a, b FROM t;";shop\n'
    "How many?;SELECT 1;café",
    "tabs": "db\tquestion\tsql\n" + "\n".join(map("\t".join, [CITIES, COUNT])),
    "sep line": f"sep=,\n{CSV}",
    "title": f"Questions,,\nSaved on Monday\n,,\n{CSV}",
    "synonyms": f" Natural Language Question ,Gold_SQL,DB Name\n{ROWS}",
    "padding": 'question, sql, db\n "Which cities, by name?" , "SELECT a, b FROM t;" , shop\n'
    "How many? , SELECT 1 ,\u00a0café \n",
    "empty rows": CSV.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "repeated header": CSV.replace("shop\n", "shop\nquestion,sql,database\n"),
    "json": OBJECTS,
    "json under a key": {"version": 1, "questions": OBJECTS},
    "json lines": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "parquet": pa.Table.from_pylist(OBJECTS),
}


@pytest.mark.parametrize("form", SAME_QUESTIONS)
def test_the_form_of_the_file_does_not_change_the_questions(read, form):
    examples = read(SAME_QUESTIONS[form])
    assert essentials(examples) == [CITIES, COUNT]
    assert questions_hash(examples) == questions_hash(read(CSV))


def test_a_cell_may_hold_lines_and_quotes(read):
    (example,) = read('question,sql,db\r\n"Say ""hi""","SELECT 1 -- one\r\n\r\nFROM t",shop\r\n')
    assert (example.question, example.sql) == ('Say "hi"', "SELECT 1 -- one\n\nFROM t")


def test_a_lone_column_of_questions_takes_the_given_database(read):
    examples = read("Question\nWhich cities, by name?\n", database="shop")
    assert essentials(examples) == [("shop", "Which cities, by name?", "")]


def test_the_files_database_wins_over_the_given_one(read):
    assert essentials(read(CSV, database="other")) == [CITIES, COUNT]


def test_spiders_parse_tree_is_not_taken_for_the_sql(read):
    assert essentials(read([OBJECTS[0] | {"sql": {"select": []}}])) == [CITIES]


def test_spider_syn_gives_its_own_wording(read):
    row = {"db_id": "shop", "SpiderQuestion": "Singers?", "SpiderSynQuestion": "Vocalists?"}
    assert read([row])[0].question == "Vocalists?"
    assert read([row | {"question": "Singers?"}])[0].question == "Vocalists?"


def test_bird_gives_evidence_and_difficulty(read):
    row = {"db_id": "a", "question": "q", "evidence": "e", "SQL": "s", "difficulty": "simple"}
    (example,) = read([row])
    assert (example.evidence, example.sql, example.difficulty) == ("e", "s", "simple")


def test_a_mars_prompt_gives_its_question_and_evidence_but_not_its_schema(read):
    message = "Database Schema:\nt(gold)\n\nExternal Knowledge:\na\nb\n\nQuestion:\nHow many?"
    row = mars_row(message, result=["SELECT 2"], full_responses=["..."], blob=b"\xff")
    (example,) = read(pa.Table.from_pylist([row]))
    assert (example.question, example.evidence, example.sql) == ("How many?", "a\nb", "SELECT 1")
    assert set(example.origin) == {"prompt", "db_id", "reward_model", "blob"}
    assert json.loads(example.model_dump_json())["origin"] == example.origin


def test_an_id_follows_the_question_and_not_its_place_or_gold_sql(read):
    first, second = read(OBJECTS)
    changed = read([OBJECTS[1] | {"query": "SELECT 2"}, OBJECTS[0], OBJECTS[0] | {"hint": "x"}])
    assert [example.id for example in changed[:2]] == [second.id, first.id]
    assert changed[2].id != first.id


def test_a_repeated_question_gets_an_id_of_its_own(read):
    first, *repeats = [example.id for example in read([OBJECTS[0]] * 3)]
    assert repeats == [f"{first}-2", f"{first}-3"]


def test_the_hash_follows_the_order_and_the_gold_sql(read):
    files = [OBJECTS, OBJECTS[::-1], [OBJECTS[0], OBJECTS[1] | {"query": "SELECT 2"}]]
    assert len({questions_hash(read(file)) for file in files}) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no questions"),
        ("[]", "holds no questions"),
        ("question,sql,db\n", "holds no questions"),
        (ROWS, "no column named 'question'"),
        ("question,sql,query,db\nq,a,b,shop\n", "Line 2 .* two columns .* 'sql' and 'query'"),
        ("question,sql,sql,db\nq,a,b,shop\n", "Line 2 .* two columns"),
        ("db,question,sql,hint\nshop,q,SELECT a, b FROM t,\n", "Line 2 .* 5 cells for 4"),
        ("db,question,sql,,\nshop,q,SELECT a, b FROM t,\n", "Line 2 .* does not line up"),
        ('db,question,sql\nshop,"two\nlines",s\nshop,q\n', "Line 4 .* 2 cells for 3"),
        ('db,question,sql\nshop,q,"SELECT 1\nshop,r,SELECT 2\n', "Line 2 .* double quote"),
        ("question,sql,db\n,SELECT 1,shop\n", "Line 2 .* no question"),
        ("question,sql\nq,SELECT 1\n", "Line 2 .* names no database"),
        (CSV.encode("cp1252"), "Line 3 .* Save the file as UTF-8"),
        (CSV.encode("utf-16"), "Save the file as UTF-8"),
        ('[{"question": "q",\n}]', "not valid JSON: .* line 2"),
        ('{"question": "q", "db": "a"}\n{"question": \n', "Line 2 .* not valid JSON"),
        ('[{"question": "\\ud800", "db": "a"}]', "not valid JSON"),
        ('// ours\n[{"question": "q", "db": "a"}]', "not valid JSON: .* line 1"),
        (["How many?"], "Item 1 .* not an object"),
        (b"PAR1 cut short", "damaged Parquet file"),
        (pa.Table.from_pylist([mars_row("t(gold) How many?")]), "Row 1 .* no 'Question:' line"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_questions(tmp_path / "absent")


def test_pyarrow_is_not_loaded_until_it_is_needed():
    modules = "from marsql_evaluation.formats import export, predictions, questions"
    check = f"{modules}; import sys; assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("file", "count", "difficulty"),
    [
        ("spider/dev.json", 1034, "easy"),
        ("spider/train_spider.json", 7000, None),
        ("bird/dev.json", 1534, "simple"),
        ("bird/train.json", 9078, None),
        ("bird/mini_dev_postgresql.json", 500, "simple"),
        ("defog/questions/questions_gen_postgres.csv", 210, None),
        ("defog/questions/instruct_basic_postgres.csv", 40, None),
        ("formats/mars_spider_dk.parquet", 6, None),
        ("formats/sql_r1_synsql.parquet", 4, "Complex"),
    ],
)
def test_published_files_are_read_whole(file, count, difficulty):
    examples = read_questions(needs.shared_data(file))
    assert len({example.id for example in examples}) == count
    assert all(example.sql for example in examples)
    assert examples[0].difficulty == difficulty


def test_a_question_has_one_id_in_birds_file_and_in_mars_sqls():
    bird = read_questions(needs.shared_data("bird/dev.json"))
    mars = read_questions(needs.shared_data("formats/mars_bird_dev.parquet"))
    assert {example.id for example in mars} <= {example.id for example in bird}


def test_spiders_difficulty_is_derived_as_published():
    derived = {e.id: e.difficulty for e in read_questions(needs.shared_data("spider/dev.json"))}
    assert Counter(derived.values()) == {"easy": 248, "medium": 446, "hard": 174, "extra": 166}
    sample = read_questions(needs.shared_data("spider/dev_100.json"))
    assert [derived[example.id] for example in sample] == [e.difficulty for e in sample]
