"""Keys, databases and rules change under a running server."""

import asyncio
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from marsql import reloading
from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql.reloading import SettingsSource
from marsql.server import authenticator_for, create_app, reloader_for
from marsql_core.contracts.errors import SettingsError, UnknownDatabase
from marsql_core.http.context import request_id
from marsql_core.settings.loading import check_settings
from tests.sandbox.databases import NUMBERS, create, rows, sandbox_of
from tests.sandbox.engines.tenants import script
from tests.servers import free_port, running, wait_until
from tests.stack import MARSQL

COUNT = {"database": "db", "sql": "SELECT count(*) FROM orders"}
RULE = '[databases.db.rows]\norders = "tenant_id = :tenant"\n'


def key(name, more=""):
    return f'[keys.{name}]\nsecret = "{name}-secret"\nattributes = {{tenant = 7}}\n{more}\n'


def bearer(name):
    return {"Authorization": f"Bearer {name}-secret"}


@pytest.fixture
def write(tmp_path):
    database, file = create(tmp_path / "db.sqlite", script(7, 8)), tmp_path / "marsql.toml"

    def write(text, top=""):
        head = f'{top}\nhome = "{tmp_path}/home"\nengines.default.urls = "http://127.0.0.1:9"\n'
        file.write_text(f'{head}[databases.db]\nurl = "{database}"\nunchanging = true\n{text}')
        return file

    return write


@pytest.fixture
async def start(write):
    """Gives a client of the app, and what reloads it."""
    assemblies = []

    def start(text, top=""):
        file = write(text, top)
        assemblies.append(assembly := Assembly(configure(file)))
        auth = authenticator_for("all", assembly.settings, "127.0.0.1")
        app = create_app(assembly, "all", auth)
        reloader = reloader_for(
            assembly, "all", auth, SettingsSource(lambda: configure(file), list)
        )
        transport = httpx.ASGITransport(app)
        return httpx.AsyncClient(transport=transport, base_url="http://localhost"), reloader

    yield start
    for assembly in assemblies:
        await assembly.aclose()


async def count(client, name):
    reply = await client.post("/v1/execute", json=COUNT, headers=bearer(name))
    return reply.json()["rows"][0][0] if reply.is_success else reply.status_code


async def test_a_reload_changes_keys_and_rules_and_forgets_cached_results(start, write):
    client, reloader = start(key("old") + key("kept"))
    assert [await count(client, name) for name in ("old", "kept", "new")] == [24, 24, 401]
    write(RULE + key("new") + key("kept"))
    await reloader.reload()
    assert [await count(client, name) for name in ("old", "kept", "new")] == [401, 12, 12]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[keys", "Cannot read"),
        ("[keys.new]\nsecrte = 'x'", "secrte"),
        (RULE.replace("tenant_id", "gone") + key("new"), "gone"),
        ("[databases.more]\nurl = 'missing.sqlite'\n" + key("new"), "missing.sqlite"),
    ],
)
async def test_a_bad_file_leaves_the_old_settings_and_says_so(start, write, text, cause):
    client, reloader = start(RULE + key("old"))
    write(text)
    await reloader.reload()
    assert cause in reloader.problems[0]
    assert await count(client, "new") == 401
    write(RULE + key("old"))
    await reloader.reload()
    assert (reloader.problems, await count(client, "old")) == ([], 12)


async def test_revoking_the_last_key_lets_no_one_in(start, write):
    client, reloader = start(key("old"))
    write("")
    await reloader.reload()
    assert await count(client, "old") == 401
    assert (await client.post("/v1/execute", json=COUNT)).status_code == 401


async def test_a_reload_does_not_refill_a_keys_rate(start):
    client, reloader = start(key("slow", "rate = 1"))
    assert await count(client, "slow") == 24
    await reloader.reload()
    assert await count(client, "slow") == 429


async def test_a_revoked_key_does_not_wait_for_a_slow_database(start, write, monkeypatch):
    client, reloader = start(key("old") + key("kept"))
    monkeypatch.setattr(reloading, "REVOKE_AFTER_S", 0)
    reloader.take_databases = lambda _: asyncio.Event().wait()
    write(key("kept") + key("new"))
    reloading_now = asyncio.create_task(reloader.reload())
    async with asyncio.timeout(10):
        while await count(client, "old") != 401:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert [await count(client, name) for name in ("kept", "new")] == [24, 401]
    reloading_now.cancel()


async def test_a_removed_database_serves_only_the_questions_that_had_begun(tmp_path):
    sandbox = sandbox_of(create(tmp_path / "db.sqlite", script(7)))
    token = request_id.set("begun")
    try:
        await sandbox.schema("db")
        await sandbox.reconfigure({})
        assert await sandbox.databases() == []
        assert await rows(sandbox, COUNT["sql"]) == [[12]]
        request_id.set("later")
        with pytest.raises(UnknownDatabase):
            await sandbox.schema("db")
    finally:
        request_id.reset(token)
        await sandbox.aclose()


@pytest.mark.parametrize("keys", ["", key("app")])
async def test_only_a_listed_origins_page_may_call(start, keys):
    ours, other = {"Origin": "https://app.example"}, {"Origin": "https://other.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "prefer"}
    allowed = "access-control-allow-origin"
    client, _ = start(keys, top='cors_origins = "HTTPS://App.example:443/"')
    assert (await client.options("/v1/ask", headers=ours | asking)).status_code == 200
    reply = await client.post("/v1/execute", json=COUNT, headers=ours | bearer("app"))
    assert (reply.status_code, reply.headers[allowed]) == (200, "https://app.example")
    reply = await client.post("/v1/execute", json=COUNT, headers=other)
    assert (reply.is_error, reply.headers.get(allowed)) == (True, None)
    client, _ = start(keys)
    assert allowed not in (await client.options("/v1/ask", headers=ours | asking)).headers


def test_an_origin_with_a_path_is_refused():
    with pytest.raises(SettingsError, match="no origin"):
        check_settings({"cors_origins": "https://app.example/page"})


@pytest.mark.slow
def test_a_real_server_follows_its_files_and_sighup_and_loses_no_query(write, tmp_path):
    (secret := tmp_path / "key").write_text("first-secret")
    (folder := tmp_path / "more").mkdir()
    create(folder / "one.sqlite", script(7))
    keys = f'[keys.filed]\nsecret_file = "{secret}"\n'
    file, url = write(keys + key("old")), f"http://127.0.0.1:{(port := free_port())}"

    def post(name, body=COUNT):
        return httpx.post(f"{url}/v1/execute", json=body, headers=bearer(name), timeout=60)

    def ready(name):
        return httpx.get(f"{url}/readyz", headers=bearer(name)).text

    command = [
        *MARSQL,
        "serve",
        "sandbox",
        f"--config={file}",
        f"--port={port}",
        f"--db-dir={folder}",
    ]
    with running(command, f"{url}/readyz") as process, ThreadPoolExecutor() as threads:
        endless = COUNT | {"sql": f"{NUMBERS} SELECT count(*) FROM n", "timeout_s": 6}
        in_flight = threads.submit(post, "old", endless)
        time.sleep(0.5)
        write(RULE + keys + key("new"))
        wait_until(lambda: post("old").status_code == 401, 5)
        assert wait_until(lambda: post("new").json().get("rows")) == [[12]]
        assert in_flight.result().json()["status"] == "timeout"
        secret.write_text("second-secret")
        wait_until(lambda: post("first").status_code == 401, 5)
        create(folder / "two.sqlite", script(7))
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: post("second", COUNT | {"database": "two"}).is_success, 5)
        write("[keys")
        wait_until(lambda: "refused" in ready("second"), 5)
        assert "refused" not in ready("new")  # a tenant is not told the cause
        assert post("new").json()["rows"] == [[12]]
        assert 'settings_refused{service="sandbox"} 1' in httpx.get(f"{url}/metrics").text


@pytest.mark.parametrize("mishap", [Path.unlink, lambda file: file.write_text("\n")])
async def test_a_file_that_is_gone_or_emptied_lifts_no_rule(write, tmp_path, mishap, caplog):
    (file := write("")).write_text(RULE)
    given = {"databases.db.url": str(tmp_path / "db.sqlite"), "home": tmp_path}

    def read():
        return configure(file if file.exists() else None, given)

    async with Assembly(read()) as assembly:
        auth = authenticator_for("sandbox", assembly.settings, "127.0.0.1")
        reloader = reloader_for(assembly, "sandbox", auth, SettingsSource(read, lambda: [file]))
        mishap(file)
        await reloader.reload()
        assert file.name in reloader.problems[0]
        assert (await assembly.sandbox.schema("db")).row_attributes == ["tenant"]
        file.write_text("# no rules any more")
        await reloader.reload()
    assert (reloader.problems, "no longer have an access rule: db.orders" in caplog.text) == (
        [],
        True,
    )
