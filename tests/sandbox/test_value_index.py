"""When an index is built, where it is kept, and what it may hold."""

import asyncio
import os
import sqlite3
import stat
import time
from contextlib import aclosing, closing

import httpx
import pytest

from marsql_core.contracts.errors import LimitExceeded, UnknownDatabase
from marsql_core.contracts.values import FoundValues, StoredValue, ValueSearch
from marsql_core.http.auth import Authenticator
from marsql_core.settings.sections import DatabaseSettings, KeySettings, Limits, Settings
from marsql_sandbox.app import create_app
from marsql_sandbox.sandbox import LocalSandbox
from marsql_sandbox.values import building, index
from marsql_sandbox.values.folder import UNUSED_S
from tests.sandbox.databases import ENDLESS, NUMBERS, create, find, rows, sandbox_of, values

TOWNS = """
CREATE TABLE towns (name TEXT, mayor TEXT);
INSERT INTO towns VALUES ('Lisbon', 'Moedas'), ('Osaka', 'Yokoyama');
"""


@pytest.fixture
def towns(tmp_path):
    return create(tmp_path / "towns.sqlite", TOWNS)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def no_rest(monkeypatch):
    monkeypatch.setattr(index, "REST_PER_SECOND_BUILT", 0)
    return {"index_rest_s": 1e-9}


def commit(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def cached(home):
    return sorted((home / "values").iterdir())


async def built(sandbox, text):
    while (found := await find(sandbox, text)).building:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return sorted(each.value for each in found.values)


async def asked_once(path, home, text="lisbon moedas", **options):
    async with aclosing(sandbox_of(path, home, **options)) as sandbox:
        return await built(sandbox, text)


async def test_the_first_question_on_a_small_database_gets_the_whole_answer(sandbox):
    in_table = StoredValue(table="t", column="x", value="pear", mention="PEAR", score=1)
    expected = FoundValues(values=[in_table, in_table.replace(table="v")])
    assert await find(sandbox, "one PEAR") == expected
    assert (await find(sandbox, "one PEAR", most=1)).values == [in_table]
    with pytest.raises(UnknownDatabase):
        await sandbox.find_values(ValueSearch(database="other", text="pear"))
    with pytest.raises(LimitExceeded):
        await find(sandbox, "pear " * 60_000)


@pytest.mark.parametrize(
    ("key", "status"),
    [({}, 200), ({"can": ["ask"]}, 403), ({"databases": ["other"]}, 403)],
)
async def test_a_key_needs_the_right_to_execute_there(open_sandbox, towns, key, status):
    auth = Authenticator({"k": KeySettings(secret="s", **key)})
    transport = httpx.ASGITransport(create_app(open_sandbox(towns), Limits(), auth))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
        body, headers = {"database": "db", "text": "lisbon"}, {"Authorization": "Bearer s"}
        reply = await http.post("/v1/values", json=body, headers=headers)
    assert (reply.status_code, "Lisbon" in reply.text) == (status, status == 200)


async def test_a_lookup_says_building_and_queries_go_on_meanwhile(open_sandbox, towns):
    commit(towns, f"CREATE VIEW slow AS {NUMBERS} SELECT CAST(max(i) AS TEXT) AS x FROM n")
    sandbox = open_sandbox(towns, index_wait_s=0.01, index_read_s=0.3, max_connections=1)
    assert await find(sandbox, "lisbon") == FoundValues(building=True)
    assert await rows(sandbox, "SELECT count(*) FROM towns") == [[2]]
    assert await built(sandbox, "lisbon") == ["Lisbon"]


@pytest.mark.parametrize(
    ("bounds", "codes", "others"),
    [
        ({}, 9, ["Lisbon", "Yokoyama"]),
        ({"index_column_values": 5}, 5, ["Lisbon", "Yokoyama"]),
        ({"index_values": 11}, 4, ["Lisbon", "Yokoyama"]),
        ({"index_value_characters": 6}, 9, ["Lisbon"]),
    ],
)
async def test_a_large_column_is_cut_before_small_ones_are(
    tmp_path, monkeypatch, bounds, codes, others
):
    monkeypatch.setattr(building, "FIRST_PASS_VALUES", 3)
    large = f"CREATE TABLE parts AS {NUMBERS} SELECT 'zx' || i AS code FROM n LIMIT 9;"
    path = create(tmp_path / "parts.sqlite", large + TOWNS)
    text = "lisbon; yokoyama; " + "; ".join(f"zx{n}" for n in range(1, 10))
    found = await asked_once(path, None, text, **bounds)
    assert found == others + [f"zx{n}" for n in range(1, codes + 1)]


async def test_odd_names_and_values_do_not_spoil_an_index(tmp_path):
    script = """CREATE TABLE "a ""b" ("order"); INSERT INTO "a ""b" VALUES
        (CAST(x'4c6973626f6eff' AS TEXT)), (x'4c6973626f6e'), (7), (NULL), (''), ('Lisbon')"""
    assert await asked_once(create(tmp_path / "a #?.sqlite", script), tmp_path / "é ?") == [
        "Lisbon"
    ]


async def test_only_the_databases_that_are_asked_are_indexed(towns, home):
    databases = {name: DatabaseSettings(url=str(towns)) for name in ("db", "b", "c")}
    async with aclosing(LocalSandbox(databases, Limits(), home)) as sandbox:
        await sandbox.verify_at_start()
        assert not home.exists()
        await find(sandbox, "lisbon")
    [file] = cached(home)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file.parent, file)] == [0o700, 0o600]


async def test_the_next_process_reuses_the_file_unless_the_data_has_changed(towns, home):
    await asked_once(towns, home)
    [file] = cached(home)
    first = file.stat().st_ino
    assert await asked_once(towns, home) == ["Lisbon", "Moedas"]
    assert file.stat().st_ino == first
    commit(towns, "UPDATE towns SET name = 'LISBON' WHERE name = 'Lisbon'")
    assert await asked_once(towns, home) == ["LISBON", "Moedas"]
    assert cached(home) == [file]


async def test_processes_can_build_one_index_at_once(towns, home):
    found = await asyncio.gather(asked_once(towns, home), asked_once(towns, home))
    assert found == [["Lisbon", "Moedas"]] * 2
    assert len(cached(home)) == 1


async def test_a_damaged_or_lost_file_is_built_anew(open_sandbox, towns, home):
    await asked_once(towns, home)
    [file] = cached(home)
    whole = file.read_bytes()
    file.write_bytes(b"not an index")
    sandbox = open_sandbox(towns, home=home)
    assert await values(sandbox, "lisbon") == ["Lisbon"]
    for damage in (b"", whole[:9000], whole[:8192] + bytes(len(whole) - 8192)):
        file.write_bytes(damage)
        assert await values(sandbox, "lisbon") == ["Lisbon"]
    file.unlink()
    assert await values(sandbox, "lisbon") == ["Lisbon"]


async def test_a_home_that_cannot_be_written_costs_only_the_cache(towns, home, caplog):
    home.write_text("a file, where a folder should be")
    assert await asked_once(towns, home) == ["Lisbon", "Moedas"]
    assert "will not be cached" in caplog.text


async def test_files_that_nobody_uses_are_removed(towns, home):
    folder = home / "values"
    (folder / "draft-dead").mkdir(parents=True)
    (folder / "draft-live").mkdir()
    for name in ("old.sqlite", "recent.sqlite"):
        (folder / name).touch()
    for name in ("draft-dead", "old.sqlite"):
        os.utime(folder / name, (0, time.time() - 2 * UNUSED_S))
    await asked_once(towns, home)
    assert [file.name for file in cached(home) if len(file.name) < 20] == [
        "draft-live",
        "recent.sqlite",
    ]


async def test_new_data_is_indexed_while_the_old_index_serves(open_sandbox, towns, no_rest):
    sandbox = open_sandbox(towns, index_wait_s=0.01, max_connections=1, **no_rest)
    await built(sandbox, "")
    commit(towns, "UPDATE towns SET name = 'Porto' WHERE name = 'Osaka'")
    takes_the_connection = asyncio.create_task(rows(sandbox, ENDLESS))
    meanwhile = await find(sandbox, "osaka or porto")
    assert ([each.value for each in meanwhile.values], meanwhile.building) == (["Osaka"], True)
    takes_the_connection.cancel()
    assert await built(sandbox, "osaka or porto") == ["Porto"]


@pytest.mark.parametrize("settings", [{"index_rest_s": 3600}, {"unchanging": True}])
async def test_an_index_rests_between_builds(open_sandbox, towns, no_rest, settings):
    sandbox = open_sandbox(towns, **no_rest | settings)
    await built(sandbox, "")
    commit(towns, "UPDATE towns SET name = 'Porto' WHERE name = 'Osaka'")
    assert await built(sandbox, "osaka or porto") == ["Osaka"]


@pytest.mark.parametrize(
    ("rules", "left"), [({"hide": ["towns.mayor"]}, ["Lisbon"]), ({"example_values": False}, [])]
)
async def test_new_rules_take_values_out_of_the_cache(towns, home, rules, left):
    await asked_once(towns, home)
    assert await asked_once(towns, home, **rules) == left
    assert [file for file in cached(home) if b"Moedas" in file.read_bytes()] == []


async def test_no_old_index_serves_once_a_rule_covers_other_data(open_sandbox, towns):
    sandbox = open_sandbox(towns, hide=["towns.mayor"], index_rest_s=3600)
    assert await values(sandbox, "lisbon moedas") == ["Lisbon"]
    commit(towns, "ALTER TABLE towns RENAME TO old; CREATE TABLE towns (name TEXT, mayor TEXT)")
    commit(towns, "INSERT INTO towns SELECT mayor, name FROM old; DROP TABLE old")
    assert await values(sandbox, "lisbon moedas") == ["Moedas"]


def test_tests_have_a_home_of_their_own():
    assert str(Settings().home) == os.environ["MARSQL_HOME"]
