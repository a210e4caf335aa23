"""The Python API: `connect` answers in this process, and `Client` asks a server."""

import asyncio
import os
import weakref
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, Self

from marsql.assembly import Assembly
from marsql.background import BackgroundLoop
from marsql.configuration import configure, with_one_database
from marsql_core.contracts.answers import Answer, Feedback, KeptFeedback, Question
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.ports import Pipeline
from marsql_core.contracts.results import Query, Result
from marsql_core.contracts.schema import Schema
from marsql_core.http.clients import PipelineClient
from marsql_core.settings.sections import Settings


class _Session:
    """Every call has a blocking form and an `_async` one, and both work inside a running loop."""

    def __init__(
        self,
        pipeline: Pipeline,
        database: str | None,
        release: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self._pipeline = pipeline
        self._database = database
        self._loop = BackgroundLoop(release)
        self._stop = weakref.finalize(self, self._loop.stop)
        self._stop.atexit = False  # too late to start threads; workers end with this process anyway

    def ask(self, question: str, *, database: str | None = None, **options: Any) -> Answer:
        """Answer a question. `options` are the fields of `POST /v1/ask`, such as `evidence`."""
        return self._loop.wait(self._ask(question, database, options))

    async def ask_async(
        self, question: str, *, database: str | None = None, **options: Any
    ) -> Answer:
        return await self._loop.wait_async(self._ask(question, database, options))

    def execute(self, sql: str, *, database: str | None = None, **options: Any) -> Result:
        """Run a read-only query. `options` are `timeout_s`, `max_rows` and `explain`."""
        return self._loop.wait(self._execute(sql, database, options))

    async def execute_async(
        self, sql: str, *, database: str | None = None, **options: Any
    ) -> Result:
        return await self._loop.wait_async(self._execute(sql, database, options))

    def feedback(self, answer: Answer | str, correct: bool, **options: Any) -> KeptFeedback:
        """Judge an Answer, or the one with that id. `options` are the right `sql` and a `note`."""
        return self._loop.wait(self._feedback(answer, correct, options))

    async def feedback_async(
        self, answer: Answer | str, correct: bool, **options: Any
    ) -> KeptFeedback:
        return await self._loop.wait_async(self._feedback(answer, correct, options))

    def schema(self, *, database: str | None = None) -> Schema:
        return self._loop.wait(self._schema(database))

    async def schema_async(self, *, database: str | None = None) -> Schema:
        return await self._loop.wait_async(self._schema(database))

    def close(self) -> None:
        self._stop()
        self._loop.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    async def _ask(self, text: str, database: str | None, options: dict[str, Any]) -> Answer:
        question = Question.checked(database=await self._pick(database), question=text, **options)
        await self._prepare()
        return await self._pipeline.ask(question)

    async def _execute(self, sql: str, database: str | None, options: dict[str, Any]) -> Result:
        query = Query.checked(database=await self._pick(database), sql=sql, **options)
        return await self._pipeline.execute(query)

    async def _feedback(
        self, answer: Answer | str, correct: bool, options: dict[str, Any]
    ) -> KeptFeedback:
        given = Feedback.checked(correct=correct, **options)
        return await self._pipeline.feedback(
            answer if isinstance(answer, str) else answer.id, given
        )

    async def _schema(self, database: str | None) -> Schema:
        return await self._pipeline.schema(await self._pick(database))

    async def _prepare(self) -> None:
        """What must happen before a question's clock starts."""

    async def _pick(self, database: str | None) -> str:
        if chosen := database or self._database:
            return chosen
        names = [known.name for known in await self._pipeline.databases()]
        if len(names) != 1:
            raise InputError(f"Say which database, with database=. The server has {names}.")
        return names[0]


class Connection(_Session):
    """One database and the whole pipeline, in this process. Made by `connect`."""

    def __init__(self, settings: Settings, database: str) -> None:
        self._assembly = Assembly(settings)
        super().__init__(self._assembly.pipeline, database, self._assembly.aclose)
        try:
            self._loop.wait(self._assembly.verify_databases())
        except BaseException:
            self.close()
            raise

    async def _prepare(self) -> None:
        await self._assembly.load_models()


class Client(_Session):
    """A marsql server. `database` may be left out if it has only one, or be given to each call."""

    def __init__(
        self, url: str, *, database: str | None = None, api_key: str | None = None
    ) -> None:
        if api_key is None and (configured := configure().api_key):
            api_key = configured.get_secret_value()
        client = PipelineClient(url, api_key)
        super().__init__(client, database, client.aclose)


def connect(
    db: str | os.PathLike[str],
    *,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    **pipeline: Any,
) -> Connection:
    """Open a database: a file path, a SQLAlchemy URL or a configured name.

    `pipeline` takes the command line's choices: `model`, `engine_url`, `style`, `recipe`,
    `trajectories`, `max_turns`, `grounder`, `selector` and `seed`. `config` and `settings` are
    its `--config` and `--set`. The model is loaded at the first question.
    """
    configured = configure(Path(config) if config else None, settings, **pipeline)
    return Connection(*with_one_database(configured, os.fspath(db)))
