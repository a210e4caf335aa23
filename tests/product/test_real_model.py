"""The whole product with a real model, and as a user installs it."""

import json
import subprocess
import sys
import venv

import httpx
import pytest

import marsql
from marsql_core.contracts.answers import Answer
from tests.engines.real_servers import llama_server
from tests.needs import ROOT
from tests.servers import free_port, running
from tests.stack import MARSQL, five_services

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "How many books are there?"


def check(answer):
    assert answer.status == "answered"
    assert answer.result.rows
    assert answer.candidates[0].fit is not None
    assert answer.usage.completion_tokens > 0


def test_in_float32_the_same_seed_gives_the_same_answer(bookshop, monkeypatch):
    monkeypatch.setenv("MARSQL_ENGINES__DEFAULT__DTYPE", "float32")

    def ask():
        with marsql.connect(bookshop, model=MODEL, trajectories=8, max_turns=2) as db:
            return db.ask(QUESTION, seed=3, include_trajectories=True)

    first, second = ask(), ask()
    check(first)
    assert (first.sql, first.result) == (second.sql, second.result)
    assert [t.text for t in first.trajectories] == [t.text for t in second.trajectories]


def test_five_services_answer_with_a_model_on_llama_cpp(bookshop):
    with llama_server() as engine:
        flags = (f"--db={bookshop}", f"--engine-url={engine}", "--style=guided")
        with five_services(*flags) as urls, marsql.Client(urls["orchestrator"]) as client:
            few = {"trajectories": 4, "max_turns": 2, "seed": 3, "timeout_s": 600}
            check(answer := client.ask(QUESTION, grounder="agent", selector="weighted", **few))
            assert answer.candidates[0].score is not None
            check(answer := client.ask(QUESTION, recipe="mats", selector="tournament", **few))
            assert None not in [critique.correct for critique in answer.candidates[0].critiques]
            check(client.ask(QUESTION, recipe="sql-r1", grounder="ranker", **few))


def test_marsql_serve_answers_on_llama_cpp_with_no_flag_but_its_url(bookshop):
    url = f"http://127.0.0.1:{(port := free_port())}"
    with llama_server() as engine:
        command = [*MARSQL, "serve", f"--port={port}", f"--db={bookshop}", f"--engine-url={engine}"]
        with running(command, f"{url}/readyz", 60):
            asked = {"database": "bookshop", "question": QUESTION, "trajectories": 4, "seed": 3}
            reply = httpx.post(f"{url}/v1/ask", json=asked, timeout=180)
    check(Answer.model_validate(reply.raise_for_status().json()))


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_install_in_an_empty_environment_runs_the_demo(tmp_path, source):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        location = next(tmp_path.glob("*.whl")).as_uri()
    else:
        location = f"git+file://localhost{ROOT}"  # older pips want a host
    venv.create(tmp_path / "env", with_pip=True)
    constraints = ROOT / "constraints.txt"
    run("env/bin/pip", "install", "--no-compile", "-c", constraints, f"marsql[local] @ {location}")
    answer = json.loads(run("env/bin/marsql", "demo", "--json"))
    assert (answer["result"]["rows"], answer["usage"]["trajectories"]) == ([[10]], 16)
