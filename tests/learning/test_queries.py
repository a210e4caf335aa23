"""`learn --from` a folder of queries, and a log."""

import tomllib

import pytest

from marsql.learning.sources.queries import read_log, read_sql_file
from tests.sandbox.databases import create
from tests.sandbox.engines.tenants import MARKER, script

LIVE = "FROM accounts a WHERE a.deleted_at IS NULL"
REVENUE = "SELECT SUM(amount * seats) AS net_revenue FROM invoices"


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (path := tmp_path / "from" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


def test_a_query_with_a_comment_or_a_name_becomes_an_example(learn, file):
    file("top_accounts.sql", "SELECT name FROM accounts LIMIT 3;\n")
    file("notes.txt", "")
    path = file(
        "several.sql",
        f"-- What did we earn?\n{REVENUE};\nSELECT 1 FROM invoices;\n-- Tidy up\n"
        "DELETE FROM accounts;\n-- Old report\nSELECT * FROM gone;",
    )
    done = learn("--from", path.parent)
    assert done.known["examples"] == [
        {"question": "What did we earn?", "sql": REVENUE},
        {"question": "Top accounts", "sql": "SELECT name FROM accounts LIMIT 3"},
    ]
    assert done.known["terms"] == {"net revenue": "SUM(invoices.amount * invoices.seats)"}
    for skipped in "notes.txt", f"line 5 of {path}", f"line 7 of {path}":
        assert skipped in done.out


def test_a_filter_that_nearly_every_query_has_becomes_a_rule(learn, file):
    rows = [f"SELECT name {LIVE} AND plan = ?,900", f"SELECT COUNT(*) {LIVE},500"]
    assert (
        "instructions"
        not in learn("--from", file("log.csv", "\n".join(["query,calls", *rows]))).known
    )
    rows.append(f"SELECT plan {LIVE},2")
    done = learn("--from", file("log.csv", "\n".join(["query,calls", *rows])), questions=10)
    assert done.known["instructions"] == [
        "Unless asked otherwise, read accounts only where accounts.deleted_at IS NULL."
    ]
    about = [each["sql"] for each in done.questions if "accounts" in each["sql"]]
    assert about
    assert all("deleted_at IS NULL" in sql for sql in about)


def test_a_logged_join_counts_and_a_logged_secret_does_not(learn, file):
    rows = [
        "SELECT 1 FROM invoices a JOIN invoices b ON a.seats = b.id,900,",
        "SELECT name FROM accounts WHERE api_token = 'hunter1',900,Find by token",
    ]
    done = learn("--from", file("log.csv", "\n".join(["query,calls,name", *rows])))
    assert done.known["joins"]["invoices.seats"] == "invoices.id"
    assert "hunter" not in done.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'userid,query,calls\n10,"SELECT a,\nb",1200\n'),
        ("a.csv", '\ufeffSlow queries\r\n\r\nQuery;Calls\r\n;\r\n"SELECT a,\nb";1.200\r\n'),
        ("a.tsv", 'DIGEST_TEXT\tCOUNT_STAR\n"SELECT a,\nb"\t1200.0\n'),
        ("a.csv", 'query,calls\n"SELECT a,\nb",1.2E+03\n'),
        ("a.json", '[{"query": null}, {"query": "SELECT a,\\nb", "calls": 1200.0}]'),
        ("a.jsonl", '{"sql": "SELECT a,\\nb;", "count": 1200}\n\n'),
    ],
)
def test_a_log_reads_alike_however_it_was_saved(file, name, text):
    assert [(q.sql, q.calls) for q in read_log(file(name, text))] == [("SELECT a,\nb", 1200)]


@pytest.mark.parametrize(
    ("text", "setting", "message"),
    [
        ("a,b\n1,2", "learn_queries=9", "no column named 'query'"),
        ("query\nSELECT 1\nSELECT 2", "learn_queries=1", "limits.learn_queries"),
        ("query\nSELECT 1", "learn_file_bytes=5", "limits.learn_file_bytes"),
    ],
)
def test_a_bad_source_is_refused_with_nothing_written(learn, file, folder, text, setting, message):
    done = learn("--from", file("log.csv", text), "--set", f"limits.{setting}")
    assert (done.status, folder.exists()) == (2, False)
    assert message in " ".join(done.err.split())


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("SELECT 1; -- about the first\n", ""),
        ("-- Where do orders stand?\n", "Where do orders stand?"),
        ("-- Q2: How many plans are there?\n", "How many plans are there?"),
        ("-- Author: the data team\n-- WHERE id = ?\n-- Plans in use\n", "Plans in use"),
        ("-- 有多少用户\n", "有多少用户"),
    ],
)
def test_which_comment_is_a_querys_question(file, text, title):
    assert list(read_sql_file(file("q.sql", f"{text}SELECT 2")))[-1].title == title


def test_with_example_values_off_no_value_of_a_query_is_written(learn, file, saas):
    sql = "SELECT SUM(CASE WHEN name = 'Firm 7' THEN 1 END) AS firms FROM accounts"
    path = file("q.sql", f"-- One firm\n{sql};\n-- All firms\nSELECT name FROM accounts LIMIT 5")
    log = file("log.csv", "query,calls\nSELECT id FROM invoices WHERE amount = 103.7,900")
    assert all(value in learn("--from", path.parent).text for value in ("Firm 7", "= 103.7"))
    off = f"--set=databases.saas.url={saas}", "--set=databases.saas.example_values=false"
    done = learn("--from", path, "--from", log, *off)
    assert not any(value in done.text for value in ("Firm 7", "103.7"))
    assert [each["question"] for each in done.known["examples"]] == ["All firms"]


def test_no_secret_of_a_comment_or_a_table_of_settings_is_written(learn, file, tmp_path):
    db = create(tmp_path / "app.sqlite", "CREATE TABLE options (name TEXT, value TEXT)")
    queries = [
        "-- Check the mail\nSELECT 1 FROM options WHERE value = 'hunter2'",
        "-- Which are set, in the URL mysql://bob:hunter2@db\nSELECT name FROM options",
        "-- Count them\nSELECT /* sk_live_hunter2hunter2 */ COUNT(*) FROM options",
    ]
    done = learn("--from", file("q.sql", ";\n".join(queries)), db=db)
    assert "hunter" not in done.text
    assert "Skipped 2, since it may hold a secret" in done.out


def test_its_own_questions_are_no_source(learn, folder):
    assert learn(questions=5).text == learn("--from", folder, questions=5).text


def test_no_tenants_value_is_taken_from_the_teams_queries(marsql, tmp_path):
    database = create(tmp_path / "saas.sqlite", script(7, 8))
    named = f"FROM customers WHERE name = '{MARKER} Traders 9'"
    queries = [
        f"-- What is the {each} of {MARKER}?\nSELECT {each} {named};"
        for each in ("id", "name", "plan_id", "tenant_id")
    ]
    (saved := tmp_path / "saved.sql").write_text(
        "\n".join([*queries, "-- How many are there?\nSELECT COUNT(*) FROM customers;"])
    )
    rule = [
        f"--set=databases.saas.url={database}",
        "--set=databases.saas.rows.customers=tenant_id = :tenant",
    ]
    flags = [
        "--from",
        saved,
        "--out",
        tmp_path / "out",
        "--no-model",
        "--questions=0",
        "--attribute=tenant=8",
    ]
    assert marsql("learn", "saas", *flags, *rule).status == 0
    known = tomllib.loads((tmp_path / "out/knowledge.toml").read_text())
    assert [example["question"] for example in known.pop("examples")] == ["How many are there?"]
    known.pop("tables", None)  # profiles, which the sandbox leaves out for a ruled table
    assert MARKER not in str(known)
