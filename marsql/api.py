"""The Python API: `connect` answers in this process, and `Client` asks a server."""

import asyncio
import inspect
import os
import weakref
from collections.abc import Callable, Coroutine, Mapping
from datetime import date
from functools import partial, wraps
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast

from marsql.assembly import Assembly
from marsql.background import BackgroundLoop
from marsql.configuration import configure, with_one_database
from marsql.local_api import LocalApi
from marsql_core.contracts.answers import (
    Answer,
    ChosenReading,
    Feedback,
    GrounderName,
    KeptFeedback,
    Progress,
    Question,
    Started,
    Suggestion,
)
from marsql_core.contracts.data import Page, Request
from marsql_core.contracts.errors import InputError, SettingsError
from marsql_core.contracts.ports import HistoryQuery, Listener, PublicApi
from marsql_core.contracts.question_jobs import checked_idempotency_key
from marsql_core.contracts.results import Query, Result
from marsql_core.contracts.schema import Schema
from marsql_core.contracts.users import User
from marsql_core.http.public_client import PipelineClient
from marsql_core.settings.sections import Settings

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R", bound=Request)


def _unknown_arguments_raise(error: type[InputError]) -> Callable[[F], F]:
    """Makes a misspelt argument a `MarsqlError`, as any other bad input is, and no `TypeError`."""

    def decorate(function: F) -> F:
        names = inspect.signature(function).parameters

        @wraps(function)
        def call(*args: Any, **given: Any) -> Any:
            if unknown := [k for k, v in given.items() if k not in names and v is not None]:
                raise error("; ".join(f"{name}: unknown name" for name in unknown))
            return function(*args, **{k: v for k, v in given.items() if k in names})

        @wraps(function)
        async def call_async(*args: Any, **given: Any) -> Any:
            return await call(*args, **given)

        return cast(F, call_async if inspect.iscoroutinefunction(function) else call)

    return decorate


def _fields(kind: type[Request], arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name in kind.model_fields}


def _id(answer: Answer | str) -> str:
    if not (answer_id := answer if isinstance(answer, str) else answer.id):
        raise InputError("An answer's id cannot be empty.")
    return answer_id


def _checked(user: User | None) -> User | None:
    return None if user is None else User.checked(**dict(user))


def _ignore(_: object) -> None:
    pass


class _BaseClient:
    """Every call has a blocking form and an `_async` one, and both work inside a running loop."""

    def __init__(
        self,
        api: PublicApi,
        database: str | None,
        release: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self._api = api
        self._database = database
        self._loop = BackgroundLoop(release)
        self._stop = weakref.finalize(self, self._loop.stop)
        self._stop.atexit = False  # too late to start threads; workers end with this process anyway

    @_unknown_arguments_raise(InputError)
    def ask(
        self,
        question: str,
        *,
        database: str | None = None,
        evidence: str | None = None,
        now: date | str | None = None,
        timeout_s: float | None = None,
        max_rows: int | None = None,
        include_trajectories: bool = False,
        conversation_id: str | None = None,
        follows: str | None = None,
        memory: bool = True,
        clarify: bool = False,
        summary: bool = False,
        recipe: str | None = None,
        trajectories: int | None = None,
        max_turns: int | None = None,
        grounder: GrounderName | None = None,
        selector: str | None = None,
        early_stop: bool | None = None,
        seed: int | None = None,
        state_date: bool | None = None,
        user: User | None = None,
        on_progress: Callable[[Started | Progress], object] | None = None,
        idempotency_key: str | None = None,
    ) -> Answer:
        """Answer a question with SQL that has been run and checked.

        Args:
            database: Needed only by a `Client` that was given none, of a server that has several.
            evidence: Outside knowledge that the question relies on.
            now: The date that the prompt gives as today's; ISO 8601 if it is a string.
            timeout_s: As many trajectories run as this many seconds allow.
            max_rows: The most rows in the result.
            include_trajectories: Add every trajectory to the Answer, turn by turn.
            conversation_id: That of an earlier Answer, to follow it up.
            follows: The `id` of the Answer to follow up, if that is not its conversation's latest.
            memory: Use what `feedback` has confirmed about this database.
            clarify: Where the attempts split, add a `clarification` for `choose` to settle.
            summary: Also say the result in a sentence or two.
            state_date: Whether the prompt gives today's date, where `now` does not.
            user: Who is asking: their attributes fill the row rules, and the answer is theirs.
            on_progress: Called with `Started`, and then with each `Progress`.
            idempotency_key: A later call with the same one gets this call's Answer.

        The rest are as in `connect`, for this question alone. A question that finds no answer
        does not raise: its Answer has the status `no_answer`, and a `reason`.
        """
        return self._loop.follow(partial(self._ask, locals()), on_progress or _ignore)

    @_unknown_arguments_raise(InputError)
    async def ask_async(
        self,
        question: str,
        *,
        database: str | None = None,
        evidence: str | None = None,
        now: date | str | None = None,
        timeout_s: float | None = None,
        max_rows: int | None = None,
        include_trajectories: bool = False,
        conversation_id: str | None = None,
        follows: str | None = None,
        memory: bool = True,
        clarify: bool = False,
        summary: bool = False,
        recipe: str | None = None,
        trajectories: int | None = None,
        max_turns: int | None = None,
        grounder: GrounderName | None = None,
        selector: str | None = None,
        early_stop: bool | None = None,
        seed: int | None = None,
        state_date: bool | None = None,
        user: User | None = None,
        on_progress: Callable[[Started | Progress], object] | None = None,
        idempotency_key: str | None = None,
    ) -> Answer:
        """The async form of `ask`. Cancelling it stops work that has no idempotency key."""
        return await self._loop.follow_async(partial(self._ask, locals()), on_progress or _ignore)

    @_unknown_arguments_raise(InputError)
    def execute(
        self,
        sql: str,
        *,
        database: str | None = None,
        timeout_s: float | None = None,
        max_rows: int | None = None,
        explain: bool = False,
        mode: Literal["whole", "preview"] = "whole",
        user: User | None = None,
    ) -> Result:
        """Run one read-only query. One that fails does not raise: see the Result's `status`.

        `explain` returns its plan and does not run it. The mode `preview` stops at `max_rows`,
        where `whole` reads on, to count and fingerprint all the rows.
        """
        return self._loop.wait(self._execute(locals()))

    @_unknown_arguments_raise(InputError)
    async def execute_async(
        self,
        sql: str,
        *,
        database: str | None = None,
        timeout_s: float | None = None,
        max_rows: int | None = None,
        explain: bool = False,
        mode: Literal["whole", "preview"] = "whole",
        user: User | None = None,
    ) -> Result:
        """The async form of `execute`."""
        return await self._loop.wait_async(self._execute(locals()))

    @_unknown_arguments_raise(InputError)
    def feedback(
        self,
        answer: Answer | str,
        correct: bool,
        sql: str | None = None,
        note: str | None = None,
        *,
        user: User | None = None,
    ) -> KeptFeedback:
        """Say whether an Answer, or the one with that id, is right, for later questions to use.

        `sql` is the right query where the Answer's is not, and `note` tells the model why.
        """
        return self._loop.wait(self._feedback(answer, correct, sql, note, user))

    @_unknown_arguments_raise(InputError)
    async def feedback_async(
        self,
        answer: Answer | str,
        correct: bool,
        sql: str | None = None,
        note: str | None = None,
        *,
        user: User | None = None,
    ) -> KeptFeedback:
        """The async form of `feedback`."""
        return await self._loop.wait_async(self._feedback(answer, correct, sql, note, user))

    def choose(
        self,
        answer: Answer | str,
        option: int,
        *,
        remember: bool = False,
        max_rows: int | None = None,
        user: User | None = None,
    ) -> Answer:
        """Settle an Answer's `clarification` by an option's place, from 0. No model is called.

        With `remember`, the same question gets this reading from now on.
        """
        return self._loop.wait(self._choose(locals()))

    async def choose_async(
        self,
        answer: Answer | str,
        option: int,
        *,
        remember: bool = False,
        max_rows: int | None = None,
        user: User | None = None,
    ) -> Answer:
        """The async form of `choose`."""
        return await self._loop.wait_async(self._choose(locals()))

    def suggestions(
        self, *, database: str | None = None, user: User | None = None
    ) -> list[Suggestion]:
        """A few questions to start with, each with a query that has run."""
        return self._loop.wait(self._suggestions(database, user))

    async def suggestions_async(
        self, *, database: str | None = None, user: User | None = None
    ) -> list[Suggestion]:
        """The async form of `suggestions`."""
        return await self._loop.wait_async(self._suggestions(database, user))

    def answers(
        self,
        *,
        database: str | None = None,
        conversation_id: str | None = None,
        q: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        user: User | None = None,
    ) -> Page[Answer]:
        """Past answers, newest first, without their rows. Pass `next_cursor` for the next page.

        `q` holds words that must all be in the question or the query.
        """
        return self._loop.wait(self._answers(locals()))

    async def answers_async(
        self,
        *,
        database: str | None = None,
        conversation_id: str | None = None,
        q: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        user: User | None = None,
    ) -> Page[Answer]:
        """The async form of `answers`."""
        return await self._loop.wait_async(self._answers(locals()))

    def answer(
        self, answer_id: str, *, include_trajectories: bool = False, user: User | None = None
    ) -> Answer:
        """A past answer as it was kept, with its rows and any feedback."""
        return self._loop.wait(
            self._api.answer(_id(answer_id), include_trajectories, _checked(user))
        )

    async def answer_async(
        self, answer_id: str, *, include_trajectories: bool = False, user: User | None = None
    ) -> Answer:
        """The async form of `answer`."""
        reading = self._api.answer(_id(answer_id), include_trajectories, _checked(user))
        return await self._loop.wait_async(reading)

    def delete_answer(self, answer: Answer | str, *, user: User | None = None) -> None:
        """Delete an Answer, or the one with that id, and what was learned from it."""
        self._loop.wait(self._api.delete_answer(_id(answer), _checked(user)))

    async def delete_answer_async(self, answer: Answer | str, *, user: User | None = None) -> None:
        """The async form of `delete_answer`."""
        await self._loop.wait_async(self._api.delete_answer(_id(answer), _checked(user)))

    def schema(self, *, database: str | None = None) -> Schema:
        """Describe the database: its tables, columns, keys and example values."""
        return self._loop.wait(self._schema(database))

    async def schema_async(self, *, database: str | None = None) -> Schema:
        """The async form of `schema`."""
        return await self._loop.wait_async(self._schema(database))

    def close(self) -> None:
        """Release the connections and any model, as the end of a `with` block does."""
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

    async def _request(self, kind: type[R], arguments: dict[str, Any]) -> R:
        """A request from a public method's arguments, which are named as its fields are."""
        return kind.checked(
            **_fields(kind, arguments) | {"database": await self._pick(arguments["database"])}
        )

    async def _ask(self, arguments: dict[str, Any], listener: Listener) -> Answer:
        question, key = await self._request(Question, arguments), arguments["idempotency_key"]
        key = None if key is None else checked_idempotency_key(key)
        return await self._api.ask(question, listener if arguments["on_progress"] else None, key)

    async def _execute(self, arguments: dict[str, Any]) -> Result:
        return await self._api.execute(await self._request(Query, arguments))

    async def _feedback(
        self,
        answer: Answer | str,
        correct: bool,
        sql: str | None,
        note: str | None,
        user: User | None,
    ) -> KeptFeedback:
        given = Feedback.checked(correct=correct, sql=sql, note=note)
        return await self._api.feedback(_id(answer), given, _checked(user))

    async def _choose(self, arguments: dict[str, Any]) -> Answer:
        chosen = ChosenReading.checked(**_fields(ChosenReading, arguments))
        return await self._api.choose(_id(arguments["answer"]), chosen, _checked(arguments["user"]))

    async def _suggestions(self, database: str | None, user: User | None) -> list[Suggestion]:
        return (await self._api.suggestions(await self._pick(database), _checked(user))).items

    async def _answers(self, arguments: dict[str, Any]) -> Page[Answer]:
        database = {"database": arguments["database"] or self._database}
        query = HistoryQuery.checked(**_fields(HistoryQuery, arguments) | database)
        return await self._api.answers(query, _checked(arguments["user"]))

    async def _schema(self, database: str | None) -> Schema:
        return await self._api.schema(await self._pick(database))

    async def _pick(self, database: str | None) -> str:
        if chosen := database or self._database:
            return chosen
        names = [known.name for known in await self._api.databases()]
        if len(names) != 1:
            raise InputError(f"Say which database, with database=. The server has {names}.")
        return names[0]


class Connection(_BaseClient):
    """One database and the whole pipeline, in this process. Made by `connect`."""

    def __init__(self, settings: Settings, database: str) -> None:
        self._assembly = Assembly(settings)
        super().__init__(LocalApi(self._assembly), database, self._assembly.aclose)
        try:
            self._loop.wait(self._assembly.verify_databases())
        except BaseException:
            self.close()
            raise


class Client(_BaseClient):
    """Asks the marsql server at `url`, with the same methods as a `Connection`.

    `database` may be left out if the server has only one, or be given to each call. `api_key`
    defaults to the setting of that name (`MARSQL_API_KEY`).
    """

    def __init__(
        self, url: str, *, database: str | None = None, api_key: str | None = None
    ) -> None:
        if api_key is None and (configured := configure().api_key):
            api_key = configured.get_secret_value()
        client = PipelineClient(url, api_key)
        super().__init__(client, database, client.aclose)


@_unknown_arguments_raise(SettingsError)
def connect(
    db: str | os.PathLike[str],
    *,
    model: str | None = None,
    engine_url: str | None = None,
    style: str | None = None,
    recipe: str | None = None,
    trajectories: int | None = None,
    max_turns: int | None = None,
    grounder: GrounderName | None = None,
    selector: str | None = None,
    early_stop: bool | None = None,
    min_confidence: float | None = None,
    seed: int | None = None,
    state_date: bool | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Connection:
    """Open a database, to answer questions in this process. The first one loads the model.

    Args:
        db: A file's path, a folder of data files, a SQLAlchemy URL or a configured name.
        model: A folder, a name on the Hugging Face hub, or a name that `engine_url` serves.
        engine_url: An OpenAI-compatible server. With none, the model runs in this process.
        style: How the model is prompted.
        recipe: The method: `mars`, `mats`, `sql-r1` or a plug-in's.
        trajectories: How many attempts are made at each question.
        max_turns: The most turns in one attempt.
        grounder: What narrows the schema to the tables that matter.
        selector: What picks the answer from the attempts, such as `vote`, or a plug-in's.
        early_stop: Cancel the remaining attempts once one result has a safe lead.
        min_confidence: Below this confidence, give no answer.
        seed: Makes the sampling repeatable.
        state_date: Tell the model today's date.
        config: A settings file, as `--config` takes.
        settings: Any other settings by their dotted names, as `--set` takes.

    What is left as None follows from the settings, the recipe and the model.
    """
    choices = {k: v for k, v in locals().items() if k not in ("db", "config", "settings")}
    configured = configure(Path(config) if config else None, settings, **choices)
    return Connection(*with_one_database(configured, os.fspath(db)))
