"""The chart's commands, variables and mounted files, run as processes."""

import httpx
import pytest

from marsql.sample import QUESTION
from tests.deploy.chart import POSTGRES, SECRETS, VARIANTS, render, settings
from tests.deploy.host import PORTUGAL
from tests.deploy.pods import Pods
from tests.scripted import solution
from tests.servers import answers, wait_until
from tests.stack import SERVICES

pytestmark = pytest.mark.slow

API_KEY = SECRETS["api-key"]


def ask(pods, key):
    return pods.post("/v1/ask", key, database="bookshop", question=QUESTION)


def key_named(name):
    text = f'[keys.{name}]\nsecret_file = "/etc/marsql/{name}"'
    return settings("orchestrator", text, **{name: f"the-{name}-key"})


@pytest.fixture(scope="module")
def pods(tmp_path_factory, _served_cast):
    objects = render(POSTGRES, key_named("sales"))
    with Pods(objects, tmp_path_factory.mktemp("pods")).up(_served_cast) as pods:
        yield pods


def test_a_question_is_answered_from_the_sample(pods, cast):
    cast.stage([solution(PORTUGAL)])
    answer = ask(pods, API_KEY).json()
    assert (answer.get("sql"), answer.get("warnings")) == (PORTUGAL, []), answer
    assert answer["result"]["status"] == "ok"


def test_the_audit_is_on(pods):
    sql = "SELECT 'for the audit'"
    assert pods.post("/v1/execute", API_KEY, database="bookshop", sql=sql).is_success
    url, headers = f"{pods.url('orchestrator')}/v1/audit", {"Authorization": f"Bearer {API_KEY}"}
    wait_until(lambda: sql in httpx.get(url, headers=headers).text, 10)


def test_no_other_secret_opens_the_api_and_no_service_is_open(pods):
    assert {ask(pods, SECRETS[name]).status_code for name in SECRETS if name != "api-key"} == {401}
    assert {httpx.get(f"{pods.url(name)}/v1/setup").status_code for name in SERVICES} == {401}


def test_keys_and_databases_change_when_the_kubelet_swaps_the_files(pods):
    def count(key, database):
        return pods.post("/v1/execute", key, database=database, sql=PORTUGAL).status_code

    assert (count("the-sales-key", "bookshop"), count(API_KEY, "second")) == (200, 404)
    both = "\n".join(f'[databases.{n}]\nurl = "bookshop.sqlite"' for n in ("bookshop", "second"))
    sandbox = settings("sandbox", f"{both}\n[limits]\nworkers = 8")
    pods.sync(render(POSTGRES, key_named("support"), sandbox))
    wait_until(lambda: count("the-support-key", "second") == 200)
    assert count("the-sales-key", "bookshop") == 401


def test_an_engine_of_ones_own_answers_and_its_outage_restarts_no_pod(tmp_path, cast):
    cast.stage([solution(PORTUGAL)])
    with Pods(render(VARIANTS["own-engine"]), tmp_path).up(cast, "the-own-key") as pods:
        assert ask(pods, API_KEY).json()["sql"] == PORTUGAL
        assert (tmp_path / "orchestrator/home/store.sqlite").exists()

        pods.engine.close()
        assert not answers(pods.probe("generation", "readinessProbe"))
        assert all(answers(pods.probe(name, "livenessProbe")) for name in SERVICES)
        assert ask(pods, API_KEY).status_code == 503
    assert {process.returncode for process in pods.processes.values()} == {0}
