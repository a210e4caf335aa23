import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from marsql_core.contracts.errors import DatabaseUnavailable, InvalidDatabase
from tests.sandbox.databases import create, rows, run, sandbox_of

ONE_ROW = "CREATE TABLE t (a); INSERT INTO t VALUES (1);"
WAL = "PRAGMA journal_mode = WAL;"


@pytest.fixture
def path(tmp_path):
    return create(tmp_path / "db.sqlite", ONE_ROW)


@pytest.mark.parametrize("name", ["a b.sqlite", "a#b?mode=rwc.db", "données %41.db"])
async def test_a_path_with_odd_characters_opens(tmp_path, open_sandbox, name):
    assert await rows(open_sandbox(create(tmp_path / name, ONE_ROW)), "SELECT a FROM t") == [[1]]


@pytest.mark.parametrize(
    "form",
    ["db.sqlite", "sqlite:///db.sqlite", "sqlite+pysqlite:///{}", "sqlite:///file:{}?uri=true"],
)
async def test_a_relative_path_or_a_url_names_the_file(path, open_sandbox, monkeypatch, form):
    monkeypatch.chdir(path.parent)
    sandbox = open_sandbox(form.format(path))
    monkeypatch.undo()
    await sandbox.verify("db")


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("oracle://ann:hunter2@db.invalid/shop", "oracle, which is not supported"),
        ("postgresql://ann:hunter2@db.invalid:port/shop", "malformed"),
        ("mysql:/ann:hunter2@db.invalid/shop", "malformed"),
        ("sqlite://", "names no file"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_without_its_password(location, cause):
    with pytest.raises(InvalidDatabase, match=cause) as raised:
        sandbox_of(location)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (Path.mkdir, "is a folder"),
        (os.mkfifo, "is a pipe"),
        (lambda path: path.write_text("id,name\n1,Ann\n"), "is not a SQLite database"),
    ],
)
async def test_what_is_no_database_is_named_as_such(tmp_path, open_sandbox, make, cause):
    make(tmp_path / "db")
    before = list(tmp_path.iterdir())
    sandbox = open_sandbox(tmp_path / "db")
    for call in (sandbox.verify("db"), sandbox.schema("db"), run(sandbox, "SELECT 1")):
        with pytest.raises(InvalidDatabase, match=cause):
            await call
    assert list(tmp_path.iterdir()) == before


async def test_a_file_that_goes_away_is_an_outage_until_it_is_back(path, open_sandbox):
    sandbox = open_sandbox(path)
    await sandbox.schema("db")
    moved = path.rename(path.with_name("moved"))
    for call in (sandbox.schema("db"), run(sandbox, "SELECT a FROM t")):
        with pytest.raises(DatabaseUnavailable, match="does not exist"):
            await call
    moved.rename(path)
    assert await rows(sandbox, "SELECT a FROM t") == [[1]]


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile])
async def test_a_replaced_file_is_noticed(path, open_sandbox, replace):
    sandbox = open_sandbox(path)
    await sandbox.schema("db")
    assert await rows(sandbox, "SELECT a FROM t") == [[1]]
    replace(create(path.with_name("new"), ONE_ROW.replace("1", "2")), path)
    assert await rows(sandbox, "SELECT a FROM t") == [[2]]
    assert (await sandbox.schema("db")).tables[0].columns[0].examples == [2]


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
async def test_another_programs_commits_show_and_are_not_held_up(path, open_sandbox, mode):
    sandbox = open_sandbox(path)
    with closing(sqlite3.connect(path, timeout=0)) as writer:
        writer.executescript(f"PRAGMA journal_mode = {mode}; INSERT INTO t VALUES (1), (1), (1);")
        await sandbox.schema("db")
        assert await rows(sandbox, "SELECT a FROM t", max_rows=1, mode="preview") == [[1]]
        writer.execute("UPDATE t SET a = 2")
        assert await rows(sandbox, "SELECT DISTINCT a FROM t") == [[1]]
        writer.commit()
        assert await rows(sandbox, "SELECT DISTINCT a FROM t") == [[2]]
        assert (await sandbox.schema("db")).tables[0].columns[0].examples == [2]
    assert not path.with_name("db.sqlite-wal").exists()


async def test_a_lock_that_outlasts_the_query_is_an_outage(path, open_sandbox):
    sandbox = open_sandbox(path)
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(DatabaseUnavailable, match="locked"):
            await run(sandbox, "SELECT a FROM t", timeout_s=0.1)
    assert await rows(sandbox, "SELECT a FROM t") == [[1]]


READ_WITHOUT_PRIVILEGE = """
import os, sys
from marsql_sandbox.worker import descriptions, jobs, wire  # while Python is still readable
from marsql_sandbox.databases.kind import KindReference
kind = KindReference("sqlite", "marsql_sandbox.databases.sqlite:SQLITE")
source = wire.DataSource(kind, sys.argv[1], 2**20, 2**30)
jobs.load_driver(source)
if os.getuid() == 0:
    os.setuid(65534)  # No folder is read-only to root.
schema, _ = jobs.describe(source, True, wire.AccessRules([], {}))
print(schema["tables"][0]["columns"][0]["examples"])
"""


@pytest.mark.parametrize("mode", ["", WAL])
def test_a_database_in_a_read_only_folder_opens(mode):
    with tempfile.TemporaryDirectory() as folder:
        path = create(Path(folder, "db.sqlite"), mode + ONE_ROW)
        path.chmod(0o444)
        path.parent.chmod(0o555)
        command = [sys.executable, "-c", READ_WITHOUT_PRIVILEGE, path]
        assert subprocess.check_output(command, text=True) == "[1]\n"
