"""How the HTTP adapter finds the server and its model."""

import logging

import pytest

from marsql_core.contracts.errors import EngineUnavailable, ModelUnavailable, SettingsError
from tests.engines.mock_server import ask, engine_on, listing, mock_server, mocked, refusal

NO_SUCH_MODEL = refusal(404, "The model `large` does not exist.")


@pytest.mark.parametrize(
    ("given", "base"),
    [("", "/v1"), ("/", "/v1"), ("/v1", "/v1"), ("/v1/", "/v1"), ("/api/beta/", "/api/beta")],
)
async def test_a_url_may_come_with_or_without_its_path(given, base):
    with mock_server() as server:
        async with engine_on(server.url + given) as engine:
            await ask(engine)
    paths = [request.url.path for request in server.requests]
    assert paths == [f"{base}/models", f"{base}/chat/completions"]


async def test_the_only_model_is_looked_up_once_and_not_before_it_is_needed():
    async with mocked() as (engine, server):
        assert not server.requests
        assert [(await engine.info()).name for _ in range(2)] == ["small", "small"]
    assert len(server.requests) == 1


async def test_with_several_models_one_must_be_named():
    async with mocked(models=listing("b", "a")) as (engine, _):
        with pytest.raises(ModelUnavailable, match=r"a, b.*--model"):
            await engine.info()


@pytest.mark.parametrize("served", [["small"], ["small", "tiny"]])
async def test_a_wrong_name_lists_what_is_served(served):
    async with mocked(NO_SUCH_MODEL, models=listing(*served), model="large") as (engine, _):
        with pytest.raises(ModelUnavailable, match=f"large.*{', '.join(served)}"):
            await engine.info()


@pytest.mark.parametrize(
    "models", [refusal(404), refusal(501), listing("large:latest"), listing("large-1", "large-2")]
)
async def test_a_named_model_need_not_be_listed_as_named(models):
    async with mocked(models=models, model="large") as (engine, _):
        await engine.ready()
        assert (await engine.info()).name == "large"
        assert (await ask(engine)).text == "fine"


async def test_a_server_without_a_list_needs_the_model_named():
    async with mocked(models=refusal(404)) as (engine, _):
        with pytest.raises(EngineUnavailable, match="name its `model`"):
            await engine.info()


async def test_a_server_without_a_list_may_still_refuse_the_name():
    async with mocked(NO_SUCH_MODEL, models=refusal(404), model="large") as (engine, _):
        with pytest.raises(ModelUnavailable, match="large"):
            await ask(engine)


async def test_ready_asks_the_server_each_time():
    async with mocked() as (engine, server):
        await engine.ready()
        server.models = refusal(503, "Loading model")
        with pytest.raises(EngineUnavailable, match="Loading model"):
            await engine.ready()


@pytest.mark.parametrize("status", [401, 403])
async def test_the_key_is_a_bearer_and_is_in_no_error_or_log(status, caplog):
    caplog.set_level(logging.DEBUG)
    wrong_key = refusal(status, "Incorrect key: sk-secret")
    async with mocked(wrong_key, api_key="sk-secret") as (engine, server):
        with pytest.raises(EngineUnavailable, match="`api_key`") as raised:
            await ask(engine)
    assert server.requests[-1].headers["Authorization"] == "Bearer sk-secret"
    assert "sk-secret" not in str(raised.value) + caplog.text


async def test_a_key_that_http_cannot_carry_is_refused_unquoted():
    with pytest.raises(SettingsError, match="`api_key`") as raised:
        async with mocked(api_key="sk-secret\nmore"):
            pass
    assert "sk-secret" not in str(raised.value)


async def test_secrets_in_a_url_stay_out_of_errors():
    with mock_server(refusal(500)) as server:
        url = server.url.replace("//", "//me:secret@") + "/v1?key=secret"
        async with engine_on(url) as engine:
            with pytest.raises(EngineUnavailable, match=server.url) as raised:
                await ask(engine)
    assert server.requests[-1].url.query == "key=secret"
    assert "secret" not in str(raised.value)
