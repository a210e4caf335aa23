import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from marsql_core.contracts.answers import Feedback, Question
from marsql_core.contracts.errors import SettingsError, StoreTooNew, StoreUnavailable, UnknownAnswer
from marsql_core.contracts.ports import HistoryQuery
from marsql_core.contracts.results import Result
from marsql_core.settings.sections import STORE_FILE, StoreSettings
from marsql_orchestrator.memory.recall import Memory, Recalled
from marsql_orchestrator.store import Audience, Owner, Store
from marsql_orchestrator.store.owners import NO_TENANT
from marsql_orchestrator.store.tables import metadata
from tests.history.answers import ME, RIGHT, SECRET, WRONG, keep
from tests.needs import ROOT

FORMAT_1 = Path(__file__).parent / "v1"
HERE, THERE = Audience(location="file:///a/data.sqlite"), Audience(location="file:///b/data.sqlite")


def opened(url, **settings):
    return closing(Store(StoreSettings(url=url, **settings), Path()))


@contextmanager
def directly(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def everything_in(url):
    with directly(url) as connection:
        return str([connection.execute(table.select()).all() for table in metadata.sorted_tables])


def recalled(memory, origin=NO_TENANT, question="how many BOOKS?", **fields):
    return memory.recall(Question(database="bookshop", question=question, **fields), ME, origin)


def test_an_answer_comes_back_as_it_was(store):
    answer = keep(store, "Wie viele Bücher?\0 '; --")
    assert store.answers.one(ME, answer.id) == answer


def test_a_large_result_is_kept_in_part(store):
    answer = keep(store, result=Result(status="ok", rows=[["x" * 2000]] * 3000, total_rows=3000))
    result = store.answers.one(ME, answer.id).result
    assert (len(result.rows), result.truncated, result.total_rows) == (500, True, 3000)


def test_history_is_paged_newest_first(store):
    ids = [keep(store).id for _ in range(4)]
    first = store.answers.page(ME, HistoryQuery(limit=2))
    keep(store)
    second = store.answers.page(ME, HistoryQuery(limit=2, cursor=first.next_cursor))
    assert [answer.id for answer in first.items + second.items] == ids[::-1]
    assert second.next_cursor is None


@pytest.mark.parametrize("other", [Owner("other"), Owner("default", ["zoo"])])
def test_a_key_reaches_only_its_own_answers_on_its_own_databases(store, other):
    answer = keep(store)
    assert store.answers.page(other, HistoryQuery()).items == []
    for call in (
        store.answers.one,
        store.answers.delete,
        lambda *which: store.feedback.judge(*which, RIGHT),
    ):
        with pytest.raises(UnknownAnswer):
            call(other, answer.id)
    assert store.answers.one(ME, answer.id) == answer


def test_deleting_an_answer_deletes_what_every_replica_learned(store, store_url):
    answer = keep(store, feedback=RIGHT)
    with opened(store_url) as replica:
        memory = Memory(replica)
        assert memory.similar("bookshop", "Count the books.")
        store.answers.delete(ME, answer.id)
        assert memory.similar("bookshop", "Count the books.") == []
        keep(store, "How many shops?", feedback=RIGHT)
        assert memory.similar("bookshop", "Count the shops.")[0].question == "How many shops?"
    assert "How many books" not in everything_in(store_url)


def test_the_latest_feedback_on_a_question_decides(store):
    def standing():
        return [pair.sql for pair in store.feedback.pairs()]

    keep(store, sql="SELECT 1", feedback=RIGHT)
    keep(store, sql="SELECT 3", feedback=WRONG)
    assert standing() == ["SELECT 1"]
    later = keep(
        store, "how many  BOOKS?", "SELECT 1", feedback=Feedback(correct=False, sql="SELECT 2")
    )
    assert standing() == ["SELECT 2"]
    store.feedback.judge(ME, later.id, WRONG)
    assert standing() == []
    store.feedback.judge(ME, later.id, None)
    assert standing() == ["SELECT 1"]
    keep(store, sql="select  1;", feedback=WRONG)
    assert standing() == []


@pytest.mark.parametrize("verdict", [WRONG, Feedback(correct=False, sql="SELECT 2")])
def test_a_rejection_outlasts_its_answer_on_every_replica(store, store_url, verdict):
    first = keep(store, sql="SELECT 1", feedback=RIGHT)
    with opened(store_url) as replica:
        assert recalled(memory := Memory(replica)).same.sql == "SELECT 1"
        later = keep(store, "HOW many books?", "SELECT 1", feedback=verdict)
        store.answers.delete(ME, later.id)
        assert recalled(memory) == Recalled()
        assert "HOW many" not in everything_in(store_url)
        assert "SELECT 2" not in everything_in(store_url)
        store.feedback.judge(ME, first.id, RIGHT)
        assert recalled(memory).same.sql == "SELECT 1"


def test_a_rejection_outlasts_whatever_replaced_its_query(store):
    keep(store, sql="SELECT 1", feedback=RIGHT)
    keep(store, sql="select  1;", feedback=RIGHT)
    other = keep(store, sql="SELECT 2", feedback=RIGHT)
    keep(store, sql="select 1", feedback=WRONG)
    store.answers.delete(ME, other.id)
    assert store.feedback.pairs() == []


def test_withdrawing_one_rejection_leaves_another(store):
    keep(store, feedback=RIGHT)
    deleted, withdrawn = keep(store, feedback=WRONG), keep(store, feedback=WRONG)
    store.answers.delete(ME, deleted.id)
    store.feedback.judge(ME, withdrawn.id, None)
    assert store.feedback.pairs() == []


def test_a_rejection_does_not_expire(store):
    keep(store, feedback=RIGHT)
    keep(store, feedback=WRONG, created_at=datetime(2000, 1, 1, tzinfo=UTC))
    store.expire()
    assert store.feedback.pairs() == []


@pytest.mark.parametrize(
    ("taught", "asked", "shared"),
    [
        (HERE, THERE, False),
        (HERE, THERE.replace(named=True), False),
        (HERE.replace(named=True), THERE, False),
        (HERE, HERE.replace(named=True), True),
        (HERE.replace(named=True), HERE, True),
        (HERE.replace(named=True), THERE.replace(named=True), True),
    ],
)
def test_a_name_is_one_database_in_one_place_or_if_it_was_chosen(store, taught, asked, shared):
    answer, memory = keep(store, feedback=RIGHT, origin=taught), Memory(store)
    assert recalled(memory, taught).same.sql == answer.sql
    found = recalled(memory, asked)
    earlier = recalled(memory, asked, conversation_id=answer.id).earlier
    listed = store.answers.page(ME, HistoryQuery(), asked).items
    assert list(map(bool, (found.same, found.examples, earlier, listed))) == [shared] * 4


def test_feedback_on_a_namesake_changes_nothing(store):
    keep(store, sql="SELECT 1", feedback=RIGHT, origin=HERE)
    keep(store, sql="SELECT 1", feedback=Feedback(correct=False, sql="SELECT 2"), origin=THERE)
    assert recalled(Memory(store), HERE).same.sql == "SELECT 1"
    assert [pair.sql for pair in store.feedback.pairs()] == ["SELECT 1", "SELECT 2"]


def test_a_statement_may_be_repeated_on_any_of_a_servers_sessions(store, store_url):
    """A driver prepares what it runs often, and a pooler then hands it another session."""
    with opened(store_url) as replica:
        for each in (store, replica) * 8:
            keep(each, feedback=RIGHT)
    assert len(store.answers.page(ME, HistoryQuery()).items) == 16


def test_rows_and_observations_can_be_kept_out(store_url):
    with opened(store_url, keep_rows=False) as store:
        answer = store.answers.one(ME, keep(store).id)
    assert SECRET not in everything_in(store_url)
    assert answer.trajectories[0].turns[0].sql == answer.sql
    assert answer.result.truncated


@pytest.mark.parametrize(("days", "left"), [(30, 2), (0, 3)])
def test_old_answers_expire_but_not_what_was_learned(store_url, days, left):
    old = datetime.now(UTC) - timedelta(days=31)
    with opened(store_url, retention_days=days) as store:
        keep(store, created_at=old)
        learned, fresh = keep(store, created_at=old, feedback=RIGHT), keep(store)
        store.expire()
        assert len(store.answers.page(ME, HistoryQuery()).items) == left
        assert bool(store.answers.one(ME, learned.id).result.rows) == (days == 0)
        assert (store.answers.one(ME, fresh.id), len(store.feedback.pairs())) == (fresh, 1)


def test_a_backlog_expires_in_batches(store, monkeypatch):
    monkeypatch.setattr("marsql_orchestrator.store.connection.BATCH", 2)
    for feedback in (None, RIGHT) * 3:
        keep(store, created_at=datetime(2000, 1, 1, tzinfo=UTC), feedback=feedback)
    store.expire()
    left = store.answers.page(ME, HistoryQuery()).items
    assert [store.answers.one(ME, answer.id).result.rows for answer in left] == [[]] * 3


def test_a_writer_gives_up_on_a_lock_that_is_never_released(store, store_url):
    with opened(store_url, timeout_s=0.2) as replica:
        answer = keep(replica)
        with store._connector.transaction(alone=True), pytest.raises(StoreUnavailable):
            replica.feedback.judge(ME, answer.id, RIGHT)


FROZEN = """
import asyncio, contextlib, threading
from marsql_orchestrator.store.threads import AT_ONCE, Threads
async def main():
    threads = Threads(0.2)
    for call in range(AT_ONCE + 1):
        with contextlib.suppress(TimeoutError):
            await threads.call(threading.Event().wait)
    threads.timeout_s = 600
    with contextlib.suppress(TimeoutError):
        await threads.call(threading.Event().wait)
asyncio.run(main())
"""


def test_a_frozen_store_soon_delays_no_call_and_never_the_exit():
    subprocess.run([sys.executable, "-c", FROZEN], check=True, timeout=60, cwd=ROOT)


def test_a_home_may_have_any_name_and_a_corrupt_store_is_an_outage(tmp_path):
    with closing(Store(StoreSettings(), home := tmp_path / "é #?%20:")) as store:
        keep(store)
        store.close()
        (home / STORE_FILE).write_text("no database" * 500)
        with pytest.raises(StoreUnavailable, match="not a database"):
            keep(store)


def test_replicas_that_start_together_migrate_once(store_url):
    def start(_):
        with opened(store_url, timeout_s=30) as store:
            keep(store, feedback=RIGHT)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(start, range(6)))
    with directly(store_url) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "marsql_version"})
        assert compare_metadata(context, metadata) == []
        assert connection.scalar(sa.text("SELECT COUNT(*) FROM marsql_feedback")) == 6


def test_a_store_from_a_newer_release_is_refused_and_left_alone(store, store_url, marsql, bookshop):
    keep(store)
    with directly(store_url) as connection:
        connection.execute(sa.text("UPDATE marsql_version SET version_num = '99'"))
    before = everything_in(store_url)
    with pytest.raises(StoreTooNew, match="format 99, from a newer marsql"):
        keep(store)
    refused = marsql("mcp", "--db", bookshop, "--set", f"store.url={store_url}")
    assert (refused.status, "Upgrade marsql" in refused.err) == (3, True)
    assert everything_in(store_url) == before


WRITER = """
import sys
from marsql_core.settings.sections import StoreSettings
from marsql_orchestrator.store import Store
from tests.history.answers import RIGHT, keep
store = Store(StoreSettings(url=sys.argv[1]), None)
while True:
    print(keep(store, feedback=RIGHT).id, flush=True)
"""


def test_what_was_acknowledged_survives_a_kill(store, store_url):
    command = [sys.executable, "-c", WRITER, store_url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as writer:
        acknowledged = [writer.stdout.readline() for _ in range(20)]
        writer.kill()
        acknowledged += writer.stdout.readlines()
    assert all(store.answers.one(ME, line.strip()).feedback.correct for line in acknowledged)


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/d", "sqlite://", "postgresql:/oops"])
def test_a_url_of_another_kind_is_refused_without_being_shown(url):
    with pytest.raises(SettingsError, match=r"store\.url is") as refused:
        opened(url)
    assert "hunter2" not in str(refused.value)


@pytest.fixture
def format_1(store_url, tmp_path):
    """The fixtures are what release 0.1 wrote. Never regenerate them."""
    (tmp_path / "new folder").mkdir()
    with directly(store_url) as connection:
        driver = connection.connection.driver_connection
        script = (FORMAT_1 / f"{connection.dialect.name}.sql").read_text()
        getattr(driver, "executescript", driver.execute)(script)
    return store_url


def test_format_1_opens_whole(format_1):
    with opened(format_1, retention_days=0) as store:
        for stored in json.loads((FORMAT_1 / "answers.json").read_text()):
            found = store.answers.one(ME, stored["id"]).model_dump(mode="json")
            assert within(stored, found)
        asked = Question(database="bookshop", question="how many BOOKS?")
        assert Memory(store).recall(asked, ME).same.sql == "SELECT COUNT(id) FROM books"
        assert [len(pair.earlier) for pair in store.feedback.pairs()] == [0, 1]
        keep(store, feedback=RIGHT)


def test_format_1_serves_every_database_of_a_name_until_one_rejects_it(format_1):
    with opened(format_1) as store:
        memory, confirmed = Memory(store), "SELECT COUNT(id) FROM books"
        for origin in (HERE, THERE, HERE.replace(named=True)):
            assert recalled(memory, origin).same.sql == confirmed
            assert len(recalled(memory, origin, conversation_id="a").earlier) == 2
        store.answers.delete(ME, keep(store, sql=confirmed, feedback=WRONG, origin=THERE).id)
        assert (recalled(memory, HERE).same.sql, recalled(memory, THERE).same) == (confirmed, None)


def test_a_rejection_of_format_1_outlasts_its_answer(format_1):
    reject_a_on_d = """
        INSERT INTO marsql_feedback (answer, "database", identity, correct, rejected, created_at)
        SELECT 'd', "database", identity, false, confirmed, created_at
        FROM marsql_feedback WHERE answer = 'a'
    """
    with directly(format_1) as connection:
        connection.execute(sa.text(reject_a_on_d))
    with opened(format_1) as store:
        assert recalled(Memory(store)).same is None
        store.answers.delete(ME, "d")
        assert recalled(Memory(store)).same is None


def within(old, new):
    """A later release may add fields."""
    if isinstance(old, dict):
        return all(within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return all(within(*pair) for pair in zip(old, new, strict=True))
    return old == new
