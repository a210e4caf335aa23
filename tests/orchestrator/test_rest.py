import json
import re

import httpx
import pytest

from marsql_core.contracts.errors import EngineUnavailable
from tests.scripted import solution
from tests.stack import SERVICES

ASK = {"database": "bookshop", "question": "How many books?", "trajectories": 2}


@pytest.fixture
def http(services):
    with httpx.Client(base_url=services["orchestrator"], timeout=60) as client:
        yield client


def events(reply):
    return [(n, json.loads(d)) for n, d in re.findall(r"event: (.*)\ndata: (.*)\n\n", reply.text)]


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/openapi.json"])
def test_every_service_has_probes_metrics_and_openapi(services, service, path):
    assert httpx.get(services[service] + path).status_code == 200


def test_an_answer_is_plain_json(http, cast):
    cast.stage([solution("SELECT 9007199254740993 AS n FROM books LIMIT 1")])
    answer = http.post("/v1/ask", json=ASK).json()
    assert answer["result"]["columns"] == [{"name": "n", "type": "integer"}]
    assert answer["result"]["rows"] == [[9007199254740993]]
    tokens = {"prompt_tokens", "cached_tokens", "completion_tokens"}
    assert set(answer["usage"]) == tokens | {"trajectories", "seconds"}


def test_a_stream_starts_with_the_id_and_ends_with_the_answer(http, cast):
    reply = http.post("/v1/ask/stream", json=ASK)
    first, *between, last = events(reply)
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert (first[0], {name for name, _ in between}, last[0]) == ("started", {"progress"}, "answer")
    assert first[1]["id"] == last[1]["id"]


def test_an_outage_is_503_or_in_a_stream_an_error_event(http, cast):
    cast.stage([EngineUnavailable("Broken.")])
    assert http.post("/v1/ask", json=ASK).status_code == 503
    name, problem = events(http.post("/v1/ask/stream", json=ASK))[-1]
    assert (name, problem["code"]) == ("error", "engine_unavailable")


@pytest.mark.parametrize("path", ["/v1/ask", "/v1/ask/stream"])
@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (json.dumps(ASK | {"trajectorys": 2}), 422, "invalid_request"),
        (json.dumps(ASK | {"question": "  "}), 422, "invalid_request"),
        (json.dumps(ASK | {"evidence": "\ud800"}), 422, "invalid_request"),
        (json.dumps(ASK | {"timeout_s": float("nan")}), 422, "invalid_request"),
        (json.dumps(ASK | {"database": "nope"}), 404, "unknown_database"),
        (json.dumps(ASK | {"database": ".."}), 404, "unknown_database"),
        (json.dumps(ASK | {"trajectories": 65}), 422, "limit_exceeded"),
        ("{", 422, "invalid_request"),
        pytest.param(" " * (2**20 + 1), 413, "body_too_large", id="huge"),
    ],
)
def test_a_refusal_is_a_problem_with_a_code(http, path, body, status, code):
    reply = http.post(path, content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert reply.headers["content-type"] == "application/problem+json"


def test_a_query_that_fails_is_an_observation(http):
    reply = http.post("/v1/execute", json={"database": "bookshop", "sql": "SELEC 1"})
    assert (reply.status_code, reply.json()["status"]) == (200, "error")
