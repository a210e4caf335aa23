import json
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from fastapi import FastAPI
from fastapi.responses import JSONResponse

from marsql.doctor import findings
from marsql_core.contracts.schema import Database
from marsql_core.http.auth import Authenticator
from marsql_core.settings.sections import KeySettings, Limits
from marsql_sandbox.app import create_app
from tests.databases import postgres
from tests.servers import free_port, serving

COUNT = "1 2 3 4 5 6 7 8 9 10 11 12"


def model_server(name="counter", lacks=(), key=None):
    """Counts to twelve, with all the abilities but those that it `lacks`."""
    app = FastAPI()

    @app.middleware("http")
    async def check_key(request, call_next):
        if key and (given := request.headers.get("Authorization")) != f"Bearer {key}":
            return JSONResponse({"error": f"Wrong key: {given}"}, 401)
        return await call_next(request)

    @app.get("/v1/models")
    def models():
        return {"data": [{"id": name}]}

    @app.post("/v1/chat/completions")
    def chat(body: dict):
        body = {field: value for field, value in body.items() if field not in lacks}
        text = COUNT
        if body.get("continue_final_message"):
            text = text.removeprefix(body["messages"][-1]["content"])
        for stop in body.get("stop", ()):
            text = text.partition(stop)[0]
        choice = {"message": {"content": text}}
        if body.get("logprobs"):
            top = [{"token": "Yes", "logprob": -0.1}, {"token": "No", "logprob": -3}]
            choice["logprobs"] = {"content": [{"top_logprobs": top}]}
        return {"choices": [choice], "usage": {"completion_tokens": len(text.split())}}

    return serving(app)


@pytest.fixture(scope="module")
def engine_url():
    with model_server() as url:
        yield url


@pytest.fixture
def doctor(marsql, bookshop, engine_url):
    """Examine a sound set-up, changed by these flags."""
    sound = [f"--db={bookshop}", f"--engine-url={engine_url}"]
    return lambda *flags: marsql("doctor", "--json", *sound, *flags)


def said(run, status):
    lines = [each for each in run.json["findings"] if each["status"] == status]
    return "\n".join(f"{each['subject']}: {each['message']}" for each in lines)


def nowhere():
    return f"http://127.0.0.1:{free_port()}"


def test_a_sound_set_up_has_only_ok_lines(marsql, bookshop, engine_url):
    run = marsql("doctor", "--db", bookshop, "--engine-url", engine_url, "--style", "mars")
    *lines, _, summary = run.out.splitlines()
    assert (run.status, summary) == (0, "0 failures, 0 warnings.")
    assert all(line.startswith("ok ") for line in lines)
    for ability in ("serves counter", "generates", "Yes and No", "stop strings", "continues"):
        assert ability in run.out


def test_what_was_chosen_for_the_model_is_shown_beside_what_was_set(doctor):
    assert "style guided, thinking off, grounder ranker, selector fit" in said(doctor(), "ok")
    run = doctor("--style=chat", "--selector=verifier", "--set=engines.default.thinking=true")
    chosen = (
        "chat (set), thinking on (set), thinking_tokens 4096, grounder ranker, selector verifier"
    )
    assert chosen in said(run, "ok")


def test_a_bad_setting_is_a_finding_and_a_problem_object(doctor):
    run = doctor("--set", "limits.rowz=1")
    assert (run.status, run.json["code"]) == (2, "invalid_settings")
    assert "limits.rowz: unknown name. Correct it" in said(run, "failure")


def test_a_home_that_cannot_be_written_is_a_warning(doctor, bookshop):
    run = doctor(f"--set=home={bookshop}/home")
    assert run.status == 0
    assert "Set MARSQL_HOME" in said(run, "warning")


def test_a_home_that_is_not_there_yet_is_not_made(doctor, tmp_path):
    assert doctor(f"--set=home={tmp_path}/a/b").status == 0
    assert not (tmp_path / "a").exists()


def test_each_database_is_judged_alone(doctor, tmp_path):
    with closing(sqlite3.connect(tmp_path / "bare.sqlite")) as bare:
        bare.execute("PRAGMA user_version = 1")
    run = doctor(f"--db-dir={tmp_path}", f"--db=gone={tmp_path}/x.db", "--db=odd=oracle://h/d")
    assert run.status == 2
    assert "database bookshop: It opens" in said(run, "ok")
    assert "database bare: It has no tables" in said(run, "warning")
    assert "databases.gone.url" in said(run, "failure")
    assert "not supported" in said(run, "failure")


def test_a_database_that_is_down_exits_with_3_and_keeps_its_password(doctor):
    run = doctor(f"--db=pg=postgresql://me:hunter2@127.0.0.1:{free_port()}/shop")
    assert (run.status, run.json["code"]) == (3, "database_unavailable")
    assert "hunter2" not in run.out + run.err


@pytest.mark.slow
def test_an_account_that_can_write_is_a_warning(doctor):
    with postgres() as server:
        run = doctor(f"--db=pg={server.create('shop', 'CREATE TABLE books (id int)')}")
    assert run.status == 0
    assert "database pg: Its account can write" in said(run, "warning")


def test_a_faulty_hide_rule_fails(doctor, bookshop):
    run = doctor(f"--set=databases.shop.url={bookshop}", "--set=databases.shop.hide=books.nope")
    assert run.status == 2
    assert "databases.shop.hide" in said(run, "failure")


def test_a_dead_server_is_not_hidden_by_a_live_one(doctor, engine_url):
    run = doctor(f"--engine-url={engine_url},{nowhere()}")
    assert run.status == 3
    assert "engine default #1: It generates" in said(run, "ok")
    assert said(run, "failure").startswith("engine default #2")


def test_servers_of_different_models_fail(doctor, engine_url):
    with model_server("other") as other:
        run = doctor(f"--engine-url={engine_url},{other}")
    assert "different models: counter, other" in said(run, "failure")


def test_a_model_that_is_not_served_fails_with_those_that_are(doctor):
    assert "It has counter" in said(doctor("--model=absent"), "failure")


def test_a_refused_engine_key_is_named_and_not_shown(doctor):
    with model_server(key="right") as url:
        run = doctor(f"--engine-url={url}", "--set=engines.default.api_key=hunter2")
    assert "`api_key`" in said(run, "failure")
    assert "hunter2" not in run.out


@pytest.mark.parametrize(("field", "cost"), [("logprobs", "a vote"), ("stop", "time and tokens")])
def test_an_ability_that_marsql_can_do_without_is_a_warning(doctor, field, cost):
    with model_server(lacks=[field]) as url:
        run = doctor(f"--engine-url={url}")
    assert run.status == 0
    assert cost in said(run, "warning")


def test_continuing_a_message_is_required_only_by_a_style_that_does_it(doctor):
    with model_server(lacks=["continue_final_message"]) as url:
        assert doctor(f"--engine-url={url}", "--style=chat").status == 0
        assert "--style chat" in said(doctor(f"--engine-url={url}", "--style=mars"), "failure")


def test_a_hung_server_fails_when_its_time_is_up(marsql, monkeypatch):
    monkeypatch.setattr(findings, "CHECK_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        run = marsql("doctor", "--json", "--engine-url", url)
    assert (run.status, run.json["code"]) == (3, "deadline_exceeded")


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("user.jinja", "{{ question }}", ""),
        ("user.jinja", "{{ questoin }}", "uses questoin"),
        ("observation.jinja", "\n{% if %}", "line 2"),
        ("usr.jinja", "", "replaces no template"),
    ],
)
def test_a_style_is_checked_template_by_template(doctor, tmp_path, file, text, fault):
    (tmp_path / "style.toml").write_text('base = "chat"')
    (tmp_path / "generation").mkdir()
    (tmp_path / "generation" / file).write_text(text)
    run = doctor(f"--style={tmp_path}")
    assert run.status == (2 if fault else 0)
    assert fault in said(run, "failure")


def test_the_embedded_engine_reports_its_model_and_its_device_apart(marsql, tmp_path):
    pytest.importorskip("torch")
    flags = ["doctor", "--json", f"--model={tmp_path}"]
    run = marsql(*flags, "--set=engines.default.device=cpu")
    assert "no config.json" in said(run, "failure")
    assert "on cpu" in said(run, "ok")

    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama"}))
    (tmp_path / "chat_template.jinja").touch()
    (tmp_path / "model.safetensors").touch()
    run = marsql(*flags, "--set=engines.default.device=abacus")
    assert "is on this machine" in said(run, "ok")
    assert "cannot use the device abacus" in said(run, "failure")


def test_a_key_that_names_an_unknown_database_is_a_warning(doctor):
    run = doctor("--set=keys.sales.secret=hunter2", "--set=keys.sales.databases=bookshop,shpo")
    assert said(run, "warning") == "keys: No database is named shpo. Correct keys.sales.databases."


@pytest.fixture(scope="module")
def guarded_url():
    """A service that lists databases, is ready without one of them, and needs the key `right`."""

    class Limping:
        async def databases(self):
            return [Database(name="remote", dialect="sqlite")]

        async def ready(self):
            return ["Database 'other' is down."]

    with serving(
        create_app(Limping(), Limits(), Authenticator({"k": KeySettings(secret="right")}))
    ) as url:
        yield url


def test_a_server_is_asked_with_the_key(marsql, guarded_url):
    flags = ["doctor", "--json", f"--server={guarded_url}"]
    accepted, refused = marsql(*flags, "--set=api_key=right"), marsql(*flags, "--set=api_key=no")
    assert (accepted.status, said(accepted, "warning")) == (0, "server: Database 'other' is down.")
    assert refused.status == 2
    assert "Set MARSQL_API_KEY" in said(refused, "failure")


def test_services_stand_in_for_local_databases_and_engines(marsql, guarded_url):
    services = [f"sandbox={guarded_url}", f"grounding={nowhere()}", "token=right"]
    key = ["--set=keys.a.secret=hunter2", "--set=keys.a.databases=remote"]
    run = marsql("doctor", "--json", *key, *(f"--set=services.{each}" for each in services))
    assert run.status == 3
    assert "accepts services.token" in said(run, "ok")
    assert "keys: Every database" in said(run, "ok")
    assert "Check services.grounding" in said(run, "failure")
    assert not any(each["subject"].startswith("engine") for each in run.json["findings"])


def test_other_commands_do_not_import_the_checks():
    code = "import sys, marsql.cli; sys.exit('marsql.doctor' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
