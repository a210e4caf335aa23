"""The store's file is deleted or replaced while it is in use."""

import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from marsql_core.contracts.errors import StoreUnavailable
from marsql_core.settings.sections import STORE_FILE, StoreSettings
from marsql_orchestrator.memory.recall import Memory
from marsql_orchestrator.store import Store
from marsql_orchestrator.store.tables import answers
from tests.history.answers import RIGHT, keep


@pytest.fixture
def file(tmp_path):
    return tmp_path / "home" / STORE_FILE


@pytest.fixture
def store(file):
    with closing(Store(StoreSettings(), file.parent)) as opened:
        yield opened


def questions_in(file):
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [text for (text,) in connection.execute("SELECT question FROM marsql_answers")]


@pytest.mark.parametrize(
    "lose",
    [
        Path.unlink,
        lambda file: shutil.rmtree(file.parent),
        lambda file: file.rename(file.with_name("moved")),
        lambda file: file.write_bytes(b""),
    ],
    ids=["deleted", "its folder deleted", "moved", "emptied"],
)
def test_a_lost_file_is_logged_and_begun_anew(store, file, lose, caplog):
    keep(store, "Before?")
    assert store.loss is None
    lose(file)
    keep(store, "After?")
    assert questions_in(file) == ["After?"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert caplog.messages == [store.loss.message]


@pytest.mark.parametrize("restore", [shutil.move, shutil.copyfile])
def test_memory_goes_on_from_a_restored_backup(store, file, tmp_path, restore):
    memory = Memory(store)
    keep(store, "How many books?", feedback=RIGHT)
    backup = shutil.copy(file, tmp_path)
    keep(store, "Name the genres.", feedback=RIGHT)
    assert memory.similar("bookshop", "List the genres.")
    restore(backup, file)
    with suppress(StoreUnavailable):
        store.check()
    assert store.loss
    keep(store, "Which shops are in Porto?", feedback=RIGHT)
    assert questions_in(file) == ["How many books?", "Which shops are in Porto?"]
    assert memory.similar("bookshop", "List the genres.") == []
    assert memory.similar("bookshop", "List the shops in Porto.")


def test_a_write_that_was_under_way_is_not_acknowledged_and_spoils_no_backup(store, file, tmp_path):
    keep(store, "Backed up?")
    backup = shutil.copy(file, tmp_path)

    def restore_during_a_write():
        with store._connector.transaction() as connection:
            connection.execute(answers.update().values(question="Lost?"))
            shutil.move(backup, file)

    with pytest.raises(StoreUnavailable, match="deleted or replaced"):
        restore_during_a_write()
    keep(store, "After?")
    assert questions_in(file) == ["Backed up?", "After?"]


def test_writers_side_by_side_lose_nothing_that_was_acknowledged(store, file):
    moved = file.with_name("moved")

    def write(number):
        if number == 20:
            file.rename(moved)
        with suppress(StoreUnavailable):
            return keep(store, f"Number {number}?").question

    with ThreadPoolExecutor(4) as threads:
        acknowledged = set(filter(None, threads.map(write, range(40))))
    assert len(acknowledged) >= 36
    assert acknowledged <= {*questions_in(moved), *questions_in(file)}
