"""Keys, logs, metrics, admission and readiness, on real processes."""

import asyncio
import json
import shutil
import subprocess
from contextlib import ExitStack, aclosing
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import marsql
from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql.server import create_app
from marsql_core.contracts.answers import Question
from marsql_core.contracts.errors import DatabaseUnavailable, Overloaded, Unavailable
from marsql_core.http.auth import OPEN
from marsql_core.http.clients import SandboxClient
from tests.scripted import explore, giving, solution
from tests.servers import answers, free_port, wait_until
from tests.stack import MARSQL, SERVICES

ASK = {"database": "shop", "question": "Which secret question?", "trajectories": 2}
QUERY = {"database": "shop", "sql": "SELECT 1"}
CONFIG = """
api_key = "admin-key"
services.token = "inner-token"
keys.reader = {secret = "reader-key", databases = ["shop", "gone"], can = ["ask"]}
keys.runner = {secret = "runner-key", databases = ["shop"], can = ["execute"]}
keys.slow = {secret = "slow-key", rate = 2}
"""


@pytest.fixture(scope="module")
def stack(bookshop, _served_cast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    (folder / "marsql.toml").write_text(CONFIG)
    urls = {service: f"http://127.0.0.1:{free_port()}" for service in SERVICES}
    flags = [f"--set=services.{service}={urls[service]}" for service in SERVICES[:-1]]
    flags += [
        f"--db=shop={bookshop}",
        f"--db=payroll={bookshop}",
        f"--engine-url={_served_cast.url}",
    ]
    with ExitStack() as running:
        log = running.enter_context((folder / "log").open("a"))
        for service, url in urls.items():
            command = [*MARSQL, "serve", service, "--port", url.rpartition(":")[2], *flags]
            command.append(f"--config={folder}/marsql.toml")
            process = running.enter_context(subprocess.Popen(command, stderr=log))
            running.callback(process.terminate)
        wait_until(lambda: all(answers(f"{url}/readyz") for url in urls.values()), 90)
        yield SimpleNamespace(urls=urls, log=folder / "log")


@pytest.fixture
def call(stack, cast):
    def send(key, path, body=None, service="orchestrator", headers=()):
        headers = dict(headers) | ({"Authorization": f"Bearer {key}"} if key else {})
        url = stack.urls[service] + path
        return httpx.request("POST" if body else "GET", url, json=body, headers=headers, timeout=60)

    return send


@pytest.mark.parametrize(
    ("key", "path", "body", "status"),
    [
        (None, "/v1/ask", ASK, 401),
        ("wrong", "/v1/databases", None, 401),
        ("inner-token", "/v1/ask", ASK, 401),
        ("admin-key", "/v1/ask", ASK | {"database": "payroll"}, 200),
        ("reader-key", "/v1/ask", ASK, 200),
        ("reader-key", "/v1/ask", ASK | {"database": "payroll"}, 403),
        ("reader-key", "/v1/ask/stream", ASK | {"database": "payroll"}, 403),
        ("reader-key", "/v1/ask", ASK | {"database": "absent"}, 403),
        ("reader-key", "/v1/ask", ASK | {"database": "gone"}, 404),
        ("reader-key", "/v1/databases/payroll/schema", None, 403),
        ("reader-key", "/v1/execute", QUERY, 403),
        ("runner-key", "/v1/execute", QUERY, 200),
        ("runner-key", "/v1/ask", ASK, 403),
        ("runner-key", "/v1/setup", None, 403),
        ("admin-key", "/v1/ask", ASK | {"database": "x" * 70_000}, 422),
        ("wrong", "/readyz", None, 401),
        (None, "/readyz", None, 200),
    ],
)
def test_a_key_opens_its_own_databases_and_actions(call, key, path, body, status):
    reply = call(key, path, body)
    assert reply.status_code == status
    assert status == 200 or "payroll" not in reply.text


def test_a_key_is_shown_only_its_own_databases(call):
    assert [db["name"] for db in call("reader-key", "/v1/databases").json()["items"]] == ["shop"]


@pytest.mark.parametrize("service", ["grounding", "generation", "validation"])
def test_an_agent_takes_the_token_and_no_users_key(call, service):
    keys = (None, "reader-key", "inner-token")
    assert [call(key, "/v1/setup", service=service).status_code for key in keys] == [401, 401, 200]


@pytest.mark.parametrize("token", [None, "wrong"])
async def test_a_service_that_refuses_our_token_is_not_ready(stack, token):
    async with aclosing(SandboxClient(stack.urls["sandbox"], token)) as client:
        with pytest.raises(Unavailable, match=r"services\.token"):
            await client.ready()


def test_a_batch_is_held_to_the_keys_databases(call):
    def status(*databases):
        batch = {"queries": [QUERY | {"database": name} for name in databases]}
        return call("runner-key", "/v1/execute/batch", batch, "sandbox").status_code

    assert (status("shop"), status("shop", "payroll")) == (200, 403)


def test_past_its_rate_a_key_is_told_when_to_come_back(call):
    replies = [call("slow-key", "/v1/databases") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert replies[2].json()["code"] == "rate_limited"
    assert 1 < int(replies[2].headers["Retry-After"]) <= 30


def test_the_client_takes_its_key_from_the_environment(stack, cast, monkeypatch):
    with marsql.Client(stack.urls["orchestrator"]) as client, pytest.raises(marsql.InputError):
        client.ask("Which?")
    monkeypatch.setenv("MARSQL_API_KEY", "reader-key")
    with marsql.Client(stack.urls["orchestrator"]) as client:
        assert client.ask("Which?").database == "shop"


def test_one_request_id_runs_through_every_services_json_log(call, stack, cast):
    cast.stage([explore("SELECT title FROM books"), solution("SELECT title FROM books")])
    reply = call("reader-key", "/v1/ask", ASK, headers={"X-Request-ID": "trace-1"})
    assert reply.headers["X-Request-ID"] == "trace-1"

    def heard_from():
        lines = map(json.loads, stack.log.read_text().split("\n")[:-1])
        return {line["service"] for line in lines if line["request_id"] == "trace-1"}

    wait_until(lambda: heard_from() == set(SERVICES))
    private = ("Olympus", "secret question", "SELECT title", "reader-key", "inner-token")
    assert [text for text in private if text in stack.log.read_text()] == []


def test_metrics_count_a_question_and_take_no_label_from_a_caller(call):
    def samples():
        families = text_string_to_metric_families(call(None, "/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = samples()
    call("admin-key", "/v1/ask", ASK)
    call("admin-key", "/v1/made-up")
    call("admin-key", "/v1/databases/made-up/schema")
    rise = {key: value - before.get(key, 0) for key, value in samples().items()}
    assert rise["marsql_questions_total", "answered"] == 1
    assert rise["marsql_trajectories_total", "solution"] == 2
    assert rise["marsql_tokens_total", "prompt", "generation"] == 20
    assert "made-up" not in str(rise)


@pytest.mark.parametrize("service", ["all", "grounding"])
def test_listening_beyond_loopback_needs_a_key(marsql, bookshop, service):
    run = marsql("serve", service, "--db", bookshop, "--host", "0.0.0.0")
    assert (run.status, "allow_keyless" in run.err) == (2, True)


async def test_questions_wait_their_turn_and_past_the_queue_are_refused(bookshop, cast):
    chosen = {
        "databases.shop.url": str(bookshop),
        "limits.questions": 1,
        "limits.queued_questions": 1,
    }
    async with Assembly(configure(None, chosen, engine_url=cast.url)) as assembly:
        asks = (assembly.pipeline.ask(Question(**ASK)) for _ in range(3))
        first, second, third = await asyncio.gather(*asks, return_exceptions=True)
        assert (first.sql, second.sql, type(third)) == (giving(1), giving(1), Overloaded)
        stages = ["Is the query correct?" in messages[1].content for messages, _ in cast.calls]
        assert stages == [False, False, True] * 2
        assert (await assembly.pipeline.ask(Question(**ASK))).sql == giving(1)


async def test_a_burst_on_one_database_is_refused_before_its_requests_are_routed(bookshop, cast):
    chosen = {"databases.shop.url": str(bookshop), "limits.questions": 1}
    settings = configure(None, chosen | {"limits.queued_questions": 0}, engine_url=cast.url)
    async with Assembly(settings) as assembly:
        app = httpx.ASGITransport(create_app(assembly, "all", OPEN))
        async with httpx.AsyncClient(transport=app, base_url="http://localhost") as client:
            with assembly.pipeline.admission.arrival("shop"):
                # Neither has a question, which the route would say.
                replies = [
                    await client.post("/v1/ask", json={"database": n}) for n in ("shop", "x")
                ]
    assert [reply.status_code for reply in replies] == [429, 422]


async def test_readiness_tells_a_missing_part_from_being_unable_to_answer(bookshop, cast, tmp_path):
    files = [shutil.copy(bookshop, tmp_path / name) for name in "ab"]
    chosen = {
        **{f"databases.{file.name}.url": str(file) for file in files},
        "engines.default.urls": cast.url,
        "engines.dead.urls": f"http://127.0.0.1:{free_port()}",
        "agents.validation.engine": "dead",
    }
    async with aclosing(Assembly(configure(None, chosen))) as assembly:
        [problem] = await assembly.pipeline.ready()
        assert problem.startswith("Without validation: The engine at")
        files[0].unlink()
        assert "Database 'a' is down" in (await assembly.pipeline.ready())[0]
        files[1].unlink()
        with pytest.raises(DatabaseUnavailable):
            await assembly.pipeline.ready()
        shutil.copy(bookshop, files[1])
        assert len(await assembly.pipeline.ready()) == 2
