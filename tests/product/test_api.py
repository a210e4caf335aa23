import asyncio
import inspect
import subprocess
import sys
from typing import get_args

import pytest
from fastapi import FastAPI
from fastapi.responses import JSONResponse

import marsql
from marsql_core.contracts.answers import Feedback, Question
from marsql_core.contracts.data import Data
from marsql_core.contracts.results import Query
from tests.scripted import giving, solution
from tests.servers import free_port, running, serving
from tests.stack import MARSQL


@pytest.fixture(scope="module", params=["connect", "Client"])
def session(request, bookshop, _served_cast):
    if request.param == "connect":
        with marsql.connect(bookshop, engine_url=_served_cast.url, trajectories=2) as connection:
            yield connection
        return
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    flags = [f"--port={port}", f"--db={bookshop}", f"--engine-url={_served_cast.url}", "-n2"]
    with running([*MARSQL, "serve", *flags], f"{url}/readyz"), marsql.Client(url) as client:
        yield client


def test_the_export_list_is_small_and_real():
    assert sorted(marsql.__all__) == [
        *["Answer", "Client", "Connection", "InputError", "MarsqlError", "Progress"],
        *["Result", "Started", "Unavailable", "User", "connect"],
    ]
    assert all(hasattr(marsql, name) for name in marsql.__all__)


@pytest.mark.parametrize(
    ("method", "request_type", "others"),
    [
        ("ask", Question, {"idempotency_key", "on_progress"}),
        ("execute", Query, set()),
        ("feedback", Feedback, {"answer", "user"}),
    ],
)
def test_a_method_spells_out_the_fields_of_its_request(method, request_type, others):
    signature = inspect.signature(getattr(marsql.Client, method))
    async_form = getattr(marsql.Client, f"{method}_async")
    assert inspect.iscoroutinefunction(async_form)
    assert inspect.signature(async_form) == signature
    assert signature.parameters.keys() == {"self", *request_type.model_fields, *others}
    for name, field in request_type.model_fields.items():
        assert field.is_required() or signature.parameters[name].default == field.default


def models_within(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, Data):
        yield annotation
        parts = [field.annotation for field in annotation.model_fields.values()]
    else:
        parts = get_args(annotation)
    for part in parts:
        yield from models_within(part)


def test_every_public_name_has_a_docstring():
    exported = [getattr(marsql, name) for name in marsql.__all__]
    methods = [
        method
        for owner in exported
        for name, method in inspect.getmembers(owner, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("marsql")
    ]
    assert marsql.Client.ask_async in methods
    public = [*exported, *methods, *models_within(marsql.Answer)]
    assert [each.__qualname__ for each in public if not each.__doc__] == []


def test_a_client_leaves_the_names_of_recipes_and_selectors_to_the_server():
    app, received = FastAPI(), []

    @app.post("/v1/ask/stream")
    def refuse(body: dict):
        received.append(body)
        problem = marsql.InputError("Said the server.").problem()
        return JSONResponse(problem, 422, media_type="application/problem+json")

    with (
        serving(app) as url,
        marsql.Client(url, database="shop") as client,
        pytest.raises(marsql.InputError, match="Said the server"),
    ):
        client.ask("Which?", recipe="its-own", selector="its-own")
    assert received == [
        {"database": "shop", "question": "Which?", "recipe": "its-own", "selector": "its-own"}
    ]


def test_ask_returns_the_answer(session, cast):
    cast.stage([solution("SELECT COUNT(*) FROM shops")])
    answer = session.ask("How many shops?", evidence="A store is a shop.")
    assert (answer.result.rows, answer.usage.trajectories) == ([[5]], 2)
    assert "A store is a shop." in str(cast.calls)


async def test_the_blocking_form_works_inside_a_running_loop_as_in_a_notebook(session, cast):
    assert session.ask("Which?").sql == giving(1)
    assert session.execute("SELECT 2").rows == [[2]]
    assert len(session.schema().tables) == 4


async def test_the_async_forms_run_side_by_side(session, cast):
    answer, result, schema = await asyncio.gather(
        session.ask_async("Which?"), session.execute_async("SELECT 2"), session.schema_async()
    )
    assert (answer.sql, result.rows, schema.database) == (giving(1), [[2]], "bookshop")


@pytest.mark.parametrize("options", [{"trajectories": 0}, {"evidense": "x"}, {"database": "no"}])
def test_bad_input_raises_our_own_error(session, options):
    with pytest.raises(marsql.InputError):
        session.ask("Which?", **options)


async def test_an_unknown_argument_is_our_own_error_and_none_stands_for_the_default(session):
    with pytest.raises(marsql.InputError, match="max_row: unknown name"):
        await session.execute_async("SELECT 2", max_row=1)
    with pytest.raises(marsql.InputError, match="notes: unknown name"):
        session.feedback("abc", True, notes="Right.")
    assert session.execute("SELECT 2", explain=None, mode=None, other=None).rows == [[2]]


def test_connect_refuses_a_missing_file_and_an_unknown_choice(tmp_path, bookshop):
    with pytest.raises(marsql.InputError, match="does not exist"):
        marsql.connect(tmp_path / "absent.sqlite")
    with pytest.raises(marsql.InputError, match="trajectorys") as refused:
        marsql.connect(bookshop, trajectorys=2)
    assert refused.value.code == "invalid_settings"


def test_a_script_that_never_closes_its_connection_ends_quietly(bookshop):
    script = f"import marsql; db = marsql.connect({str(bookshop)!r}); db.execute('SELECT 1')"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def test_a_closed_connection_says_so(bookshop):
    connection = marsql.connect(bookshop)
    connection.close()
    connection.close()
    with pytest.raises(marsql.InputError, match="closed"):
        connection.execute("SELECT 1")


def test_a_server_that_is_down_is_unavailable():
    with (
        marsql.Client(f"http://127.0.0.1:{free_port()}") as client,
        pytest.raises(marsql.Unavailable),
    ):
        client.ask("Which?")
