import socket
import subprocess
import sys

import pytest

from tests.scripted import giving, solution
from tests.servers import free_port, running
from tests.stack import MARSQL

TITLE = "SELECT title FROM books WHERE id = 2"


def test_ask_shows_the_sql_the_table_and_the_agreement(marsql, bookshop, cast):
    cast.stage([solution(TITLE)], [solution(TITLE)], [solution("SELECT 1")])
    run = marsql("ask", bookshop, "Which?", "--engine-url", cast.url, "-n", 3)
    assert run.status == 0
    assert all(part in run.out for part in (TITLE, "Olympus Mons", "2 of 3 trajectories agreed"))
    assert "Writing and running SQL" in run.err


def test_no_answer_is_exit_status_1(marsql, bookshop, cast):
    cast.stage([solution("SELECT isbn")])
    run = marsql("ask", bookshop, "Which?", "--engine-url", cast.url, "--json")
    assert (run.status, run.json["status"]) == (1, "no_answer")


def test_an_engine_that_is_down_is_exit_status_3(marsql, bookshop):
    url = f"http://127.0.0.1:{free_port()}"
    run = marsql("ask", bookshop, "Which?", "--engine-url", url, "--json")
    assert (run.status, run.json["code"]) == (3, "engine_unavailable")


def test_a_model_that_cannot_be_had_suggests_the_demos(marsql, bookshop, tmp_path):
    run = marsql("ask", bookshop, "Which?", "--model", tmp_path / "absent")
    assert run.status == 3
    assert "--model HuggingFaceTB/SmolLM2-360M-Instruct" in run.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask"], "Missing argument"),
        (["ask", "absent.sqlite", "Which?"], "absent.sqlite does not exist"),
        (["ask", "DB", " "], "question"),
        (["ask", "DB", "Which?", "-n", "65"], "limits.max_trajectories"),
        (["ask", "DB", "Which?", "--selector", "best"], "best"),
        (["ask", "DB", "Which?", "--style", "posh"], "posh"),
        (["ask", "DB", "Which?", "--server", "nowhere"], "URL"),
        (["ask", "DB", "Which?", "--server", "http://127.0.0.1:1", "--model", "m"], "--model"),
        (["ask", "DB", "Which?", "--engine-url", ""], "empty"),
        (["sql", "postgresql://u:p@[::1/db", "SELECT 1"], "'db'"),
        (["sql", "DB", "SELECT 1", "--timeout", "601"], "limits.max_query_timeout_s"),
        (["sql", "DB", "SELECT 1", "--set", "rows"], "KEY=VALUE"),
        (["--config", "absent.toml", "sql", "DB", "SELECT 1"], "absent.toml"),
    ],
)
def test_wrong_use_is_exit_status_2_with_its_cause(marsql, bookshop, arguments, cause):
    run = marsql(*[bookshop if word == "DB" else word for word in arguments], "--json")
    assert run.status == 2
    assert cause in run.json["detail"]


def test_sql_takes_settings_before_or_after_the_command(marsql, bookshop):
    query = ("sql", f"sqlite:///{bookshop}", "SELECT * FROM books", "--json")
    assert len(marsql("--set", "limits.rows=2", *query).json["rows"]) == 2
    assert len(marsql(*query, "--set", "limits.rows=3").json["rows"]) == 3


def test_a_refused_query_is_exit_status_1(marsql, bookshop):
    run = marsql("sql", bookshop, "DELETE FROM books")
    assert (run.status, run.out) == (1, "")
    assert run.err.startswith("Refused: ")


def test_cells_reach_the_terminal_as_text(marsql, bookshop):
    run = marsql("sql", bookshop, "SELECT '[red]a[/b]' || char(27) || '[2J' AS \"[/x]\"")
    assert "[red]a[/b]\\x1b[2J" in run.out
    assert "[/x]" in run.out


def test_a_result_too_wide_for_the_terminal_still_shows_every_value(marsql, bookshop):
    columns = ", ".join(f"'value{n}' AS name{n}" for n in range(30))
    out = marsql("sql", bookshop, f"-- wide\nSELECT {columns}").out
    assert all(f"name{n} " in out and f"value{n} " in out for n in range(30))


def test_ask_can_use_a_server(marsql, bookshop, cast):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    flags = [f"--port={port}", f"--db-dir={bookshop.parent}", f"--engine-url={cast.url}"]
    with running([*MARSQL, "serve", *flags], f"{url}/readyz"):
        run = marsql("ask", "bookshop", "Which?", "--server", url, "-n", 2, "--json")
    assert (run.json["sql"], run.json["usage"]["trajectories"]) == (giving(1), 2)


def test_serve_names_a_busy_port_and_a_missing_database(marsql, bookshop):
    assert "--db NAME=DB" in marsql("serve").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = marsql("serve", "--db", bookshop, "--port", taken.getsockname()[1])
    assert (run.status, "Cannot listen" in run.err) == (2, True)


def test_a_query_imports_no_agent_and_no_store(bookshop):
    command = [sys.executable, "-X", "importtime", "-m", "marsql", "sql", bookshop, "SELECT 1"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "marsql_sandbox.pool" in imported
    assert not {"sqlglot", "sqlalchemy", "httpx", "numpy", "jinja2"} & set(imported)


def test_importing_and_asking_for_help_load_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "marsql", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "marsql.assembly" in run.stderr
    assert "torch" not in run.stderr
