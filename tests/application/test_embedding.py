"""The Python API as an application uses it, and the example application."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import threading

import httpx
import pytest

import marsql as library
from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql.server import authenticator_for, create_app
from tests.application.calling import COUNT, QUESTION, TOTAL, settings
from tests.needs import ROOT
from tests.scripted import solution
from tests.servers import free_port, running, serving
from tests.stack import MARSQL

ANA, BO = (library.User(id=name, attributes={"tenant": n}) for name, n in (("a/na?", 7), ("bo", 8)))


@pytest.fixture
def server(database, cast, tmp_path):
    given = settings(database, cast) | {"home": tmp_path, "api_key": "all"}
    assembly = Assembly(configured := configure(None, given))
    app = create_app(assembly, "all", authenticator_for("all", configured, "127.0.0.1"))
    app.router.on_shutdown.append(assembly.aclose)
    with serving(app) as url:
        yield url


@pytest.fixture(params=["connect", "Client"])
def saas(request, database, cast, tmp_path):
    if request.param == "connect":
        opened = library.connect("saas", settings=settings(database, cast) | {"home": tmp_path})
    else:
        opened = library.Client(request.getfixturevalue("server"), api_key="app-secret")
    with opened:
        yield opened


def test_each_user_has_their_own_rows_and_history(saas):
    first, second = (saas.ask(QUESTION, user=ANA, idempotency_key=key) for key in "ab")
    assert saas.ask(QUESTION, user=ANA, idempotency_key="a") == first
    assert saas.execute(TOTAL, user=ANA).rows != saas.execute(TOTAL, user=BO).rows
    saas.feedback(first, False, TOTAL, user=ANA)
    page = saas.answers(user=ANA, limit=1)
    assert [answer.id for answer in page.items] == [second.id]
    assert saas.answers(user=ANA, cursor=page.next_cursor).items[0].feedback.sql == TOTAL
    assert saas.answer(second.id, user=ANA) == second
    assert saas.answers().items == saas.answers(user=BO).items == []
    saas.delete_answer(second, user=ANA)
    for who, answer in (BO, first), (BO.replace(id=ANA.id), first), (ANA, second):
        with pytest.raises(library.InputError, match="no such answer"):
            saas.answer(answer.id, user=who)


def test_progress_comes_on_the_callers_thread_which_may_call_again(saas):
    events = []

    def on_progress(event):
        events.append((event, threading.current_thread(), saas.execute("SELECT 1").ok))

    answer = saas.ask(QUESTION, user=ANA, on_progress=on_progress)
    assert events[0][0] == library.Started(id=answer.id, trajectories=1)
    assert COUNT in [event.turn.sql for event, *_ in events[1:] if event.turn]
    assert {each[1:] for each in events} == {(threading.current_thread(), True)}


async def test_progress_may_go_to_a_coroutine(saas):
    events = asyncio.Queue()
    answer = await saas.ask_async(QUESTION, user=ANA, on_progress=events.put)
    assert events.get_nowait().id == answer.id
    assert (await saas.answers_async(user=ANA)).items[0].id == answer.id
    await saas.delete_answer_async(await saas.answer_async(answer.id, user=ANA), user=ANA)
    assert (await saas.answers_async(user=ANA)).items == []


def test_the_command_line_curates_a_server(server, marsql):
    with library.Client(server, api_key="app-secret") as saas:
        saas.feedback(answer := saas.ask(QUESTION, user=ANA), False, TOTAL, user=ANA)
    flags = "--server", server, "--set=api_key=lead-secret", "--json"
    assert marsql("feedback", "list", *flags).json["id"] == answer.id
    assert marsql("feedback", "misses", *flags).json["id"] == answer.id
    assert marsql("feedback", "share", answer.id, *flags).json["shared"]
    assert not marsql("feedback", "share", answer.id, "--undo", *flags).json["shared"]
    assert marsql("feedback", "remove", answer.id, *flags[:-1]).status == 0
    assert marsql("audit", "--limit=1", *flags).json["action"] == "remove"
    assert marsql("usage", *flags).json["user"] == ANA.id


@pytest.mark.slow
def test_the_example_application_serves_two_tenants(cast, tmp_path):
    leftovers = shutil.ignore_patterns("*.sqlite*", "*.key")
    folder = shutil.copytree(ROOT / "examples/tenants", tmp_path / "shop", ignore=leftovers)
    subprocess.run([sys.executable, "prepare.py"], cwd=folder, check=True)
    api, site = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    env = os.environ | {"SHOP_MARSQL_URL": api}
    del env["MARSQL_CONFIG"]
    serve = [*MARSQL, "serve", f"--engine-url={cast.url}", f"--port={httpx.URL(api).port}"]
    app = [sys.executable, "-m", "uvicorn", "app:app", f"--port={httpx.URL(site).port}"]
    cast.stage([solution(COUNT)])

    def signed_in(account):
        browser = httpx.Client(base_url=site, follow_redirects=True, timeout=60)
        browser.post("/sign-in", data={"account": account}).raise_for_status()
        return browser

    def ask(browser, form_id):
        return browser.post("/ask", data={"question": f"<i>{QUESTION}", "form_id": form_id})

    with (
        running(serve, f"{api}/readyz", cwd=folder, env=env),
        running(app, f"{site}/sign-in", cwd=folder, env=env),
    ):
        north, colleague, south = map(
            signed_in, ("sales@north.example", "support@north.example", "sales@south.example")
        )
        page = ask(north, "1")
        assert (re.findall("<td>(.*?)</td>", page.text), "<i>" in page.text) == (["3"], False)
        assert ask(north, "1").url == page.url
        assert south.get(page.url).status_code == 404
        north.post(f"/answers/{page.url.params['answer']}/confirm").raise_for_status()
        assert "has been confirmed" in ask(colleague, "2").text
        other = ask(south, "3").text
        assert ("<td>5</td>" in other, "has been confirmed" in other) == (True, False)
