"""`learn --from` a folder of queries, and a log."""

import pytest

from marsql.learning.sources.queries import read_log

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
