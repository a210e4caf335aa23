"""A configured database keeps its rules however it is named, and marsql's own are never served."""

import json
import os
from contextlib import closing
from pathlib import Path

import pytest

import marsql as library
from marsql.configuration import configure, with_databases, with_one_database
from marsql.testbed import open_testbed
from marsql_core.contracts.errors import InputError, InvalidDatabase
from marsql_core.contracts.results import SandboxQuery
from marsql_core.settings.sections import DatabaseSettings, StoreSettings
from marsql_orchestrator.store import Store
from tests.sandbox.databases import create

STAFF = "CREATE TABLE staff (name, email, salary); INSERT INTO staff VALUES ('Ann', 'a@b', 91234)"
SHOP = {"databases.shop.url": "shop.sqlite", "databases.shop.hide": "staff.salary"}
PG = "postgresql://me:hunter2@localhost/shop"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create(tmp_path / "shop.sqlite", STAFF)
    (tmp_path / "links").mkdir()
    Path("links/soft.sqlite").symlink_to(tmp_path / "shop.sqlite")
    Path("links/hard.sqlite").hardlink_to("shop.sqlite")
    return tmp_path


def alone(given, db):
    [database] = with_one_database(configure(None, given), db)[0].databases.values()
    return database


def served(given, *specs, folder=None):
    return with_databases(configure(None, given), specs, folder and Path(folder)).databases


@pytest.mark.parametrize(
    "spelling",
    [
        "shop.sqlite",
        "./links/../shop.sqlite",
        "{}/shop.sqlite",
        "links/soft.sqlite",
        "links/hard.sqlite",
        "sqlite:///shop.sqlite",
        "sqlite+pysqlite:///{}/shop.sqlite?timeout=1",
        "sqlite:///file:shop.sqlite?mode=ro&uri=true",
    ],
)
def test_a_file_has_its_rules_in_any_spelling(folder, spelling):
    db = spelling.format(folder)
    databases = [alone(SHOP, db), *served(SHOP, db, f"other={db}").values()]
    assert {tuple(database.hide) for database in databases} == {("staff.salary",)}


def test_a_folder_has_the_rules_of_the_files_in_it():
    create(Path("links/free.sqlite"), STAFF)
    hidden = {name: bool(each.hide) for name, each in served(SHOP, folder="links").items()}
    assert hidden == {"shop": True, "soft": True, "hard": True, "free": False}


def test_the_command_line_and_python_show_nothing_hidden(marsql, folder, monkeypatch):
    config = folder / "marsql.toml"
    config.write_text("[databases.shop]\nurl = 'shop.sqlite'\nhide = ['staff.salary']")
    run = marsql("sql", "shop.sqlite", "SELECT salary FROM staff", "--config", config, "--json")
    assert run.json["error"]["code"] == "access_denied"
    monkeypatch.chdir("links")  # where the entry's relative path names no file
    with library.connect(folder / "shop.sqlite", config=config) as db:
        assert db.execute("SELECT * FROM staff").rows == [["Ann", "a@b"]]


def test_an_evaluation_shows_no_model_what_is_hidden(marsql, cast):
    question = {"question": "Who is paid most?", "sql": "SELECT name FROM staff"}
    Path("questions.jsonl").write_text(json.dumps(question | {"database": "soft"}))
    flags = [f"--set={name}={value}" for name, value in SHOP.items()]
    flags += ["--db-dir=links", "--out=run.jsonl", f"--engine-url={cast.url}", "-n1"]
    assert marsql("eval", "run", "questions.jsonl", *flags, "--grounder=none").status == 0
    assert ("email" in str(cast.calls), "salary" in str(cast.calls)) == (True, False)


async def test_a_test_suites_other_files_keep_their_own_rules():
    create(Path("links/links.sqlite"), STAFF)
    async with open_testbed(with_databases(configure(None, SHOP), [], Path())) as testbed:
        query = SandboxQuery(database="links/soft.sqlite", sql="SELECT salary FROM staff")
        assert (await testbed.sandbox.execute(query)).status == "refused"


def test_two_entries_keep_their_own_rules_and_a_path_gets_them_all():
    given = SHOP | {"databases.hr.url": "links/hard.sqlite", "databases.hr.hide": "staff.email"}
    own = {"shop": ["staff.salary"], "hr": ["staff.email"]}
    assert {name: alone(given, name).hide for name in own} == own
    for databases in (served(given, folder="."), served(given, "shop=links/soft.sqlite")):
        assert {name: each.hide for name, each in databases.items()} == own
    bare = served(given, "shop.sqlite", "third=shop.sqlite")
    for database in (alone(given, "shop.sqlite"), bare["shop"], bare["third"]):
        assert database.hide == ["staff.salary", "staff.email"]


def test_a_url_gets_every_setting_of_one_entry_and_the_strictest_of_two():
    Path("shop.toml").touch()
    first = {"schemas": ["a", "b"], "hide": ["t"], "not_secret": ["u.key", "u.token"]}
    first |= {"example_values": False, "unchanging": True, "max_connections": 3}
    first |= {"knowledge": Path("shop.toml"), "timezone": "UTC", "url": PG}
    first |= {"rows": {"u": "id = :id"}, "max_scan_bytes": 10**9, "files": {"date_order": "dmy"}}
    assert first.keys() == DatabaseSettings.model_fields.keys()
    url = "postgres://you@127.0.0.1:5432/shop"
    one = alone({"databases.first": first}, url)
    assert one.model_dump() == DatabaseSettings(**first | {"url": url}).model_dump()

    second = {"url": PG, "schemas": ["b", "c"], "not_secret": ["u.key"]}
    both = alone({"databases.first": first, "databases.second": second}, url)
    strictest = {"schemas": ["b"], "not_secret": ["u.key"], "unchanging": False}
    assert both.model_dump() == one.model_dump() | strictest | {"knowledge": None}
    with pytest.raises(InputError, match="no `schemas` in common"):
        alone({"databases.first": first, "databases.second": second | {"schemas": "c"}}, url)


def test_a_flag_that_moves_a_name_keeps_its_rules_and_those_of_the_new_place():
    given = SHOP | {"databases.hr.url": "old.sqlite", "databases.hr.hide": "staff.email"}
    assert served(given, "hr=shop.sqlite")["hr"].hide == ["staff.email", "staff.salary"]


def test_other_entries_do_not_touch_a_database():
    given = SHOP | {"databases.odd.url": "oracle://h/d", "databases.pg.url": f"{PG}?port=x"}
    assert alone(given, str(create(Path("links/shop.sqlite"), STAFF))).hide == []


def open_store(home, url=None):
    with closing(Store(StoreSettings(url=url), Path(home))) as store:
        store.check()


def test_a_folder_is_served_without_any_store_in_it():
    open_store(".")
    open_store(".", "kept.sqlite")
    for given in ({"home": ".", "store.url": "kept.sqlite"}, {}):
        assert list(served(given, folder=".")) == ["shop"]
    open_store("home")
    with pytest.raises(InputError, match="but marsql's own files"):
        served({"home": "home"}, folder="home")


@pytest.mark.parametrize(
    ("store", "db", "what"),
    [
        (None, "home/store.sqlite", "store"),
        (None, "link.db", "store"),
        (PG, "sqlite:///home/store.sqlite", "store"),
        (None, "home/values/a-b.sqlite", "value indexes"),
        (None, "index.db", "value indexes"),
    ],
)
def test_naming_one_of_marsqls_own_is_refused(store, db, what):
    Path("home/values").mkdir(parents=True)
    os.link(create(Path("home/store.sqlite"), STAFF), "link.db")
    os.link(create(Path("home/values/a-b.sqlite"), STAFF), "index.db")
    given = {"home": "home", "store.url": store}
    for attempt in (
        lambda: alone(given, db),
        lambda: served(given, f"mine={db}"),
        lambda: served(given | {"databases.mine.url": db}),
    ):
        with pytest.raises(InvalidDatabase, match=f"marsql's own {what}") as refused:
            attempt()
        assert "hunter2" not in str(refused.value)


def test_a_database_that_holds_the_store_too_is_served_without_it():
    open_store(".", "shop.sqlite")
    given = SHOP | {"store.url": "shop.sqlite"}
    with library.connect("shop", settings=given) as db:
        assert db.execute("SELECT name FROM staff").rows == [["Ann"]]
        assert not [table for table in db.schema().tables if table.name.startswith("marsql")]
        assert db.execute("SELECT * FROM marsql_answers").status == "refused"


def test_the_stores_tables_are_hidden_on_its_server_whether_or_not_they_are_described():
    hide = alone({"store.url": PG}, "postgres://you@127.0.0.1:5432/shop").hide
    assert "marsql_answers" in hide
    with library.connect("shop", settings=SHOP | {"databases.shop.hide": hide}) as db:
        assert db.execute("SELECT name FROM staff").rows == [["Ann"]]
