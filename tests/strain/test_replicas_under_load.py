"""Three orchestrators on one store, while one is killed and the keys are reloaded."""

import itertools
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import httpx
import pytest

from tests.databases import postgres
from tests.servers import free_port, wait_until
from tests.stack import MARSQL, Server, scripted_engine, started

pytestmark = pytest.mark.slow

LONGEST_S = 30
ASKERS = 6
ASYNC = {"Prefer": "respond-async"}


def keys(*names):
    return "".join(f'[keys.{name}]\nsecret = "{name}"\n' for name in names)


def client(server, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(
        base_url=f"{server.url}/v1", headers=headers, timeout=LONGEST_S, verify=False
    )


def question(**fields):
    choices = {"trajectories": 2, "grounder": "none", "selector": "vote"}
    return {"database": "bookshop", "question": "What sells?"} | choices | fields


@pytest.fixture
def replicas(bookshop, tmp_path):
    (file := tmp_path / "marsql.toml").write_text(keys("app", "old"))
    with ExitStack() as stack:
        store, engine = (
            stack.enter_context(postgres()).create("store"),
            scripted_engine(tmp_path, 0.3),
        )
        flags = [f"--config={file}", f"--db={bookshop}", f"--engine-url={engine.url}"]
        flags += [
            f"--set=store.url={store}",
            "--set=audit.enabled=true",
            "--set=store.timeout_s=20",
        ]
        servers = [
            Server(
                [*MARSQL, "serve", f"--port={port}", *flags],
                port,
                "/readyz",
                tmp_path / f"{port}.log",
            )
            for port in (free_port() for _ in range(3))
        ]
        stack.enter_context(started(engine, *servers))
        yield file, servers


@dataclass
class Acknowledged:
    answers: list[str] = field(default_factory=list)
    jobs: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)


def keep_asking(servers, acknowledged, over):
    """Only a connection that is refused or cut may fail. A request that hangs raises."""
    kinds = [("/ask", {}), ("/ask", ASYNC), ("/execute", {}), ("/ask", {"Idempotency-Key": None})]
    for server, (path, headers) in zip(itertools.cycle(servers), itertools.cycle(kinds)):
        if over.is_set():
            return
        headers = {name: value or uuid.uuid4().hex for name, value in headers.items()}
        body = question() if path == "/ask" else {"database": "bookshop", "sql": "SELECT 1"}
        with client(server, "app") as http, suppress(httpx.NetworkError, httpx.RemoteProtocolError):
            reply = http.post(path, json=body, headers=headers).raise_for_status()
            acknowledged.requests.append(reply.headers["X-Request-ID"])
            if path == "/ask":
                kept = acknowledged.jobs if reply.status_code == 202 else acknowledged.answers
                kept.append(reply.json()["id"])


def ending(http, job):
    def ended():
        found = http.get(f"/jobs/{job}").raise_for_status().json()
        return found["status"] != "running" and (found["error"] or {"code": "ok"})["code"]

    return wait_until(ended, LONGEST_S)


def audit_records(http):
    query = {"limit": 200}
    while True:
        page = http.get("/audit", params=query).raise_for_status().json()
        yield from page["items"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]


def test_nothing_acknowledged_is_lost_and_no_request_hangs(replicas):
    file, servers = replicas
    doomed, *survivors = servers
    acknowledged, over = Acknowledged(), threading.Event()

    def status(server, key):
        with client(server, key) as http:
            return http.get("/me").status_code

    def wait_for_more_answers():
        enough = len(acknowledged.answers) + 2 * ASKERS
        wait_until(lambda: len(acknowledged.answers) >= enough or any(a.done() for a in askers), 90)

    with ThreadPoolExecutor(ASKERS) as threads:
        askers = [threads.submit(keep_asking, servers, acknowledged, over) for _ in range(ASKERS)]
        try:
            wait_for_more_answers()
            with client(doomed, "app") as http:
                orphan = http.post("/ask", json=question(), headers=ASYNC).json()["id"]
                doomed.kill()
            file.write_text(keys("app", "new"))
            survivors[0].process.send_signal(signal.SIGHUP)
            time.sleep(5)
            assert [status(each, key) for each in survivors for key in ("old", "new")] == [
                401,
                200,
            ] * 2
            wait_for_more_answers()
        finally:
            over.set()
            for asker in askers:
                asker.result()

    with client(survivors[1], "app") as http:
        assert ending(http, orphan) == "job_lost"
        endings = {job: ending(http, job) for job in acknowledged.jobs}
        assert {"ok"} <= set(endings.values()) <= {"ok", "job_lost"}
        for answer in acknowledged.answers + [job for job in endings if endings[job] == "ok"]:
            assert http.get(f"/answers/{answer}").json()["status"] == "answered"
        records = {record["request_id"]: record for record in audit_records(http)}
        for record in (records[request] for request in acknowledged.requests):
            if endings.get(record["answer_id"]) != "job_lost":
                assert record["outcome"] in ("answered", "ok")
                assert {query["status"] for query in record["queries"]} == {"ok"}


def test_a_replica_finishes_its_jobs_before_it_stops(replicas):
    _, (leaving, staying, _) = replicas
    with client(leaving, "app") as http:
        job = http.post("/ask", json=question(), headers=ASYNC).json()["id"]
    leaving.process.terminate()
    with client(staying, "app") as http:
        assert (ending(http, job), leaving.process.wait(LONGEST_S)) == ("ok", 0)
