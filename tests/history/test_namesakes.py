"""`a/data.sqlite` and `b/data.sqlite`, as users meet them."""

import shutil
from contextlib import asynccontextmanager

import pytest

import marsql as library
from marsql.assembly import Assembly
from marsql.configuration import configure, with_databases
from marsql.server import authenticator_for, create_app
from marsql_core.contracts.answers import Feedback, Question
from marsql_core.contracts.errors import InvalidCorrection
from marsql_core.contracts.ports import HistoryQuery
from tests.history.answers import ME, an_answer
from tests.servers import free_port, serving

QUESTION, COUNT = "How many books are there?", "SELECT COUNT(*) FROM books"
CORRECTION = Feedback(correct=False, sql=COUNT)


@pytest.fixture
def files(bookshop, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    return [shutil.copy(bookshop, tmp_path / folder / "data.sqlite") for folder in "ab"]


def test_two_files_of_one_name_are_taught_and_exported_apart(files, cast, tmp_path, marsql):
    def connect(file):
        choices = {"trajectories": 1, "grounder": "none", "selector": "vote"}
        return library.connect(file, settings={"home": tmp_path}, engine_url=cast.url, **choices)

    with connect(files[0]) as first, connect(files[1]) as second:
        first.feedback(taught := first.ask(QUESTION), False, sql=COUNT)
        cast.calls.clear()
        other = second.ask(QUESTION, conversation_id=taught.conversation_id)
        assert (other.source, COUNT in str(cast.calls)) == ("model", False)
        second.feedback(other, False, sql="SELECT 7")
        assert first.ask(QUESTION).sql == COUNT
        with pytest.raises(InvalidCorrection, match="from another database"):
            second.feedback(taught, False, sql="SELECT 8")

    export = ("feedback", "export", "--out", "-", "--set", f"home={tmp_path}")
    assert "give --database" in marsql(*export).err
    one = marsql(*export, "--database", files[1])
    assert ("SELECT 7" in one.out, COUNT in one.out, one.err) == (True, False, "")


async def test_an_orchestrator_notices_that_its_sandbox_has_another_file(files, tmp_path):
    port = free_port()
    settings = configure(None, {"home": tmp_path, "services.sandbox": f"http://127.0.0.1:{port}"})

    @asynccontextmanager
    async def sandbox_on(db):
        assembly = Assembly(with_databases(settings, [str(db)], None), "sandbox")
        app = create_app(assembly, "sandbox", authenticator_for("sandbox", settings, "127.0.0.1"))
        app.router.on_shutdown.append(assembly.aclose)
        with serving(app, port):
            yield

    async with Assembly(settings, "orchestrator") as orchestrator:
        history, asked = orchestrator.history, Question(database="data", question=QUESTION)
        listed = HistoryQuery(database="data")

        async def keep(answer):
            await history.keep(ME, answer, [], await history.audience("data", None, []))
            return answer

        async def recalled():
            return (await history.recall(asked, ME, await history.audience("data", None, []))).same

        async with sandbox_on(files[0]):
            answer = await keep(an_answer(QUESTION, "SELECT 1", database="data"))
            await history.feedback(ME, answer.id, CORRECTION)
        async with sandbox_on(files[1]):
            assert await recalled() is None
            assert (await history.answers(ME, listed)).items == []
        async with sandbox_on(f"data={files[0]}"):
            assert (await recalled()).sql == COUNT
        # An answer is kept though the sandbox has gone since the question began.
        late = await keep(an_answer(database="data"))
        assert (await history.answers(ME, listed)).items[0].id == late.id
